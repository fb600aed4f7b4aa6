"""The table that blocks of tests fill, in either kind of scan."""

from collections.abc import Sequence

import numpy as np

from heritas import _core
from heritas.arrays import Floats, Indices
from heritas.genotypes import Genotypes
from heritas.genotypes.view import BLOCK_BYTES
from heritas.memory import INTERPRETER_BYTES, require_memory
from heritas.runtime import Advance
from heritas.variance.solution import Problem

FIGURES = ("beta", "se", "log10_p", "frequency", "called")
BLOCK_TESTS = 1 << 18


class Table:
    """Each of `FIGURES`, for each trait and variant."""

    def __init__(self, traits: Sequence[str], variants: int) -> None:
        self.bytes = 8 * len(FIGURES) * len(traits) * variants
        require_memory(
            self.bytes + INTERPRETER_BYTES,
            f"A scan of {len(traits):,} traits at {variants:,} variants",
            "Take the traits (--pheno-name) or the chromosomes (--chr) a few at a time.",
        )
        values = np.full((len(traits), len(FIGURES), variants), np.nan)
        self.values: dict[str, Floats] = dict(zip(traits, values, strict=True))

    def fill(
        self,
        scan: _core.LinearScan | _core.MixedScan,
        problems: Sequence[Problem],
        view: Genotypes,
        places: Indices | None,
        advance: Advance,
    ) -> None:
        """Tests the variants of `view`, which stand at `places` if they are not all there are."""
        row_bytes = 4 * view.shape[0] if view.has_dosages else view.shape[0] // 4 + 1
        wanted = row_bytes * max(BLOCK_TESTS // len(problems), 2048)
        for block in view.block_ranges(min(wanted, BLOCK_BYTES)):
            if view.has_dosages:
                tests = scan.test_dosages(view.dosages(block))
            else:
                tests = scan.test_calls(view.calls(block))
            columns = block if places is None else places[block]
            for figure, name in enumerate(FIGURES):
                for problem, values in zip(problems, getattr(tests, name), strict=True):
                    unit = problem.unit if name in ("beta", "se") else 1
                    self.values[problem.design.trait][figure, columns] = unit * values
            advance((block.stop - block.start) * len(problems))
