"""How work runs: its threads, and who is told of its progress."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TypeAlias, TypeVar

from threadpoolctl import threadpool_limits

from heritas import _core
from heritas.errors import InputError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
Advance: TypeAlias = Callable[[float], None]
Reporter: TypeAlias = Callable[[str, float | None], AbstractContextManager[Advance]]

_threads: ContextVar[int | None] = ContextVar("threads", default=None)
_reporter: ContextVar[Reporter | None] = ContextVar("reporter", default=None)


def available_cpus() -> int:
    """The CPUs that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def using_threads(threads: int | None = None) -> Iterator[int]:
    """Limit the core and every BLAS pool. `None` keeps an enclosing limit, else takes all CPUs."""
    if threads is not None and threads < 1:
        raise InputError(f"The number of threads must be at least 1, not {threads}.")
    enclosing = _threads.get()
    count = threads or enclosing or available_cpus()
    if count == enclosing:
        yield count
        return
    token, before = _threads.set(count), _core.thread_count()
    _core.set_thread_count(count)
    try:
        # NumPy only does small products here, and its idle threads would spin against the core's.
        with threadpool_limits(1):
            yield count
    finally:
        _core.set_thread_count(before)
        _threads.reset(token)


@contextmanager
def reporting_to(reporter: Reporter) -> Iterator[None]:
    """Send the progress of the enclosed work to `reporter`."""
    token = _reporter.set(reporter)
    try:
        yield
    finally:
        _reporter.reset(token)


def progress(description: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """A step of long work. It yields a function to call with each amount that is done."""
    reporter = _reporter.get()
    return reporter(description, total) if reporter else nullcontext(lambda _: None)


def checked_seed(seed: int) -> int:
    if not 0 <= seed < 2**63:
        raise InputError(f"The seed must be a whole number from 0 to 2^63 - 1, not {seed}.")
    return seed


def in_parallel(work: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
    """`work` on each item, a thread to each at a time. It pays only if `work` releases the GIL."""
    from concurrent.futures import ThreadPoolExecutor

    with using_threads() as threads:
        pool = ThreadPoolExecutor(threads)
        try:
            return list(pool.map(work, items))
        finally:
            pool.shutdown(cancel_futures=True)
