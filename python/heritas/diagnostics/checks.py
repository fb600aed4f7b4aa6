"""The outcome of one test."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

LEVEL = 0.05
VERDICT_TESTS = ("inflation", "top_pc", "relatives")
"""Heterogeneity describes a trait's architecture, and does not bias h2."""


@dataclass(frozen=True)
class Check:
    statistic: float = math.nan
    p: float = math.nan
    status: Literal["tested", "low_power", "not_applicable"] = "tested"
    detectable: float = math.nan
    """The share of the trait's variance that the test would find four times in five."""
    note: str = ""
    """Why it does not apply, or how it was done."""
    details: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def not_applicable(cls, reason: str) -> Self:
        return cls(status="not_applicable", note=reason)

    @property
    def applies(self) -> bool:
        return self.status != "not_applicable"


def alarms_in(checks: Mapping[str, Check]) -> dict[str, float]:
    """The tests of bias that reject, and their p-values times the number of those that apply."""
    names = [name for name in VERDICT_TESTS if name in checks and checks[name].applies]
    return {name: p for name in names if (p := len(names) * checks[name].p) <= LEVEL}
