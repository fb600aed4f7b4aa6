"""The record of what each step of a run removed."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class FilterCount:
    """One step, such as "MAF below 0.01", with the samples or variants it removed and left."""

    step: str
    unit: Literal["samples", "variants"]
    removed: int
    remaining: int
