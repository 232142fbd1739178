"""The error for anything that a user can put right."""


class BadInput(ValueError):
    """A file, name or option cannot be used. The message says why, and what would settle it."""
