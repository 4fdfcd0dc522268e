"""The one way that a table enters the app: choose it, see what was understood, correct it."""
