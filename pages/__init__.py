"""The app's pages. They read widgets, call the engine and draw."""
