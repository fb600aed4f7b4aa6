"""Tables, notes and progress bars in a terminal."""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import pandas as pd

from heritas.counts import FilterCount
from heritas.runtime import Advance, reporting_to


def show(*items: str | pd.DataFrame) -> None:
    """Paragraphs and tables, as plain text, so that logs keep them and users' names stay whole."""
    width = min(shutil.get_terminal_size((100, 24)).columns, 100)
    blocks = [
        item.to_string(index=False)
        if isinstance(item, pd.DataFrame)
        else "\n".join(
            textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False)
            for line in item.splitlines()
        )
        for item in items
        if len(item)
    ]
    print("\n\n".join(blocks))


def counts_text(counts: Iterable[FilterCount]) -> str:
    return "\n".join(
        f"Left out {count}, leaving {count.remaining:,}." for count in counts if count.removed
    )


@contextmanager
def progress_bars(is_wanted: bool) -> Iterator[None]:
    if not (is_wanted and sys.stderr.isatty()):
        yield
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    bars = progress.Progress(*columns, console=Console(stderr=True), transient=True)

    @contextmanager
    def step(description: str, total: float | None) -> Iterator[Advance]:
        task = bars.add_task(description, total=total)
        try:
            yield lambda amount: bars.advance(task, amount)
        finally:
            bars.remove_task(task)

    with bars, reporting_to(step):
        yield
