"""Results in, Plotly and Graphviz objects out. Internal: the pages use them."""
