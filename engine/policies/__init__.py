"""Scores and costs put together: analyses, advice and saved policies. Internal: the pages use them."""
