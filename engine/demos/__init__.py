"""Demo tables and simulated people. Internal: the pages use them."""
