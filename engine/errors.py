"""What the engine raises. Every message names the cause and the remedy, and is fit to show to a user."""

__all__ = ["InputError", "InputWarning", "StorageError"]


class InputError(ValueError):
    """The input cannot be used as it is. Nothing was changed."""


class InputWarning(UserWarning):
    """The input was used, but a part of it was left out or needs a look."""


class StorageError(RuntimeError):
    """The database could not be read or written. Nothing was saved."""
