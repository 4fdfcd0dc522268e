"""Methods and models put together, on a user's table."""
