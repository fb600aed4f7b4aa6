"""The one exception that bad input raises, and help with its messages."""

from collections.abc import Collection
from itertools import islice


class InputError(ValueError):
    """A file, value or option cannot be used. The message names it and the remedy."""


def listed(items: Collection[object], most: int = 5) -> str:
    """The first few items, as in "a, b and 7 more"."""
    shown = ", ".join(map(str, islice(items, most))) or "none"
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def counted(count: int, plural: str) -> str:
    """As in "1,200 variants" and "1 variant"."""
    return f"{count:,} {plural.removesuffix('s') if count == 1 else plural}"
