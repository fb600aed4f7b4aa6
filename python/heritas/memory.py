"""How much memory a job may take, and the refusal of one that cannot fit."""

import math
import os
import re
import resource
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from heritas.errors import InputError

CGROUPS = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")
INTERPRETER_BYTES = 150 << 20
"""Python, NumPy, pandas and the tables of an ordinary run."""
UNITS = {"K": 1 << 10, "M": 1 << 20, "G": 1 << 30, "T": 1 << 40}

_limit: ContextVar[int | None] = ContextVar("memory", default=None)
_aside: ContextVar[int] = ContextVar("memory set aside", default=0)


@contextmanager
def using_memory(limit: float | str | None = None) -> Iterator[None]:
    """Limit the enclosed work. `None` keeps an enclosing limit.

    A number is in bytes. Text is a size such as "8G"; without a unit it is in MB, as in PLINK.
    """
    size = _parse_size(limit) if isinstance(limit, str) else limit
    if size is not None and not 1 <= size < math.inf:
        raise InputError(f"The memory limit must be above 0, not {limit}.")
    token = _limit.set(_limit.get() if size is None else int(size))
    try:
        yield
    finally:
        _limit.reset(token)


@contextmanager
def setting_aside(size: int) -> Iterator[None]:
    """The enclosed work must leave room for `size` bytes of which it knows nothing."""
    token = _aside.set(_aside.get() + size)
    try:
        yield
    finally:
        _aside.reset(token)


def given_limit() -> int | None:
    """The limit that the user has set, if any."""
    return _limit.get()


def table_bytes(rows: int) -> int:
    """For the IDs and figures of so many samples and variants."""
    return 400 * rows


def memory_budget() -> int:
    """The bytes that a job may take: the least of the user's, the job's and the machine's limit."""
    return min(_limits())[0] - _aside.get()


def require_memory(size: float, job: str, remedy: str) -> None:
    """Refuses `job` (such as "A GRM of 90,000 samples") if its `size` bytes cannot fit."""
    budget, holder = min(_limits())
    if (size := size + _aside.get()) > budget:
        raise InputError(
            f"{job} needs about {format_size(size)} of memory, but {holder} is "
            f"{format_size(budget)}. {remedy}"
        )


def format_size(size: float) -> str:
    unit = next((unit for unit in "TGM" if size >= UNITS[unit]), "K")
    return f"{size / UNITS[unit]:,.1f} {unit}B"


def _parse_size(text: str) -> int:
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) *(?:([KMGT])(?:I?B)?)?", text.strip().upper())
    if not match:
        raise InputError(f"Give the memory limit as a size such as 8G or 500M, not {text!r}.")
    return int(float(match[1]) * UNITS[match[2] or "M"])


def _limits() -> Iterator[tuple[int, str]]:
    if limit := _limit.get():
        yield limit, "the limit set by --memory"
    yield os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), "this machine's memory"
    if (address_space := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        yield address_space, "the limit set by ulimit -v"
    for size in _cgroup_limits():
        yield size, "the limit of this job or container"
    per_cpu = _slurm_number("SLURM_MEM_PER_CPU") * _slurm_number("SLURM_CPUS_ON_NODE")
    if megabytes := _slurm_number("SLURM_MEM_PER_NODE") or per_cpu:
        yield megabytes << 20, "the limit of this SLURM job"


def _slurm_number(name: str) -> int:
    value = os.environ.get(name, "")
    return int(value) if value.isdecimal() else 0


def _cgroup_limits() -> Iterator[int]:
    """The limits of this process's control group and of those above it, in versions 1 and 2."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []:
        _, controllers, group = line.split(":", 2)
        if controllers in ("", "memory"):
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            own = Path(group.lstrip("/"))
            for folder in own, *own.parents:
                with suppress(OSError, ValueError):  # Hidden from this process, or "max".
                    yield int((CGROUPS / controllers / folder / name).read_text())
