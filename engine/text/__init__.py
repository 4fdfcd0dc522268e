"""Results in, sentences and display tables out, with a module for each page. They are text, not Markdown."""
