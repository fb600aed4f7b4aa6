"""The record of what each step of a run removed."""

from dataclasses import dataclass
from typing import Literal

from heritas.errors import counted


@dataclass(frozen=True)
class FilterCount:
    """One step, such as "MAF below 0.01", with the samples or variants it removed and left."""

    step: str
    unit: Literal["samples", "variants"]
    removed: int
    remaining: int

    def __str__(self) -> str:
        return f"{counted(self.removed, self.unit)} ({self.step})"
