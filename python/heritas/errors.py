"""The one exception that bad input raises."""


class InputError(ValueError):
    """A file, value or option cannot be used. The message names it and the remedy."""
