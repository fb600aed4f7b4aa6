"""LD scores (Bulik-Sullivan et al. 2015): each variant's sum of r2 over its window."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from heritas import _core
from heritas.arrays import Floats, Mask
from heritas.counts import FilterCount
from heritas.display import Displayed, Parts
from heritas.errors import InputError, listed
from heritas.genotypes import GenotypesLike, open_genotypes
from heritas.io.ldscores import Annotations, read_annotations, write_ldscores
from heritas.io.output import Destination, staged_outputs
from heritas.ld.band import require_band_memory, stream, varies
from heritas.ld.regions import regional_means
from heritas.ld.windows import Track, Window
from heritas.runtime import progress, using_threads

COMMON_MAF = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class LdScores(Displayed):
    """Arrays have a row for each variant of the view. Unplaced and constant ones score NaN."""

    variants: pd.DataFrame
    scores: Floats
    """The sum over all variants in the window, the variant itself included."""
    partitioned: Floats
    """Variants x annotations: the sums weighted by each annotation."""
    annotations: pd.DataFrame
    maf: Floats
    window: Window
    adjusted: bool
    n: int
    counts: tuple[FilterCount, ...]

    @property
    def scored(self) -> Mask:
        return np.isfinite(self.scores)

    @property
    def common(self) -> Mask:
        """The scored variants with MAF above 5%, which are those that ldsc counts in h2."""
        return self.scored & (self.maf > COMMON_MAF + 1e-12)

    @property
    def m(self) -> Floats:
        """ldsc's M: each annotation's sum over the scored variants, or else their number."""
        return self._totals(self.scored)

    @property
    def m_5_50(self) -> Floats:
        """The same over variants with MAF above 5%."""
        return self._totals(self.common)

    def regional(self, region_kb: float = 200) -> Floats:
        """The mean score around each variant: GCTA's ldscore_region."""
        return regional_means(self.scores, self.variants, region_kb=region_kb)

    def to_frame(self) -> pd.DataFrame:
        """ldsc's columns: CHR, SNP, BP, then L2 or one for each annotation."""
        columns = {"chromosome": "CHR", "id": "SNP", "position": "BP"}
        names = [f"{name}L2" for name in self.annotations.columns]
        values = self.partitioned if names else self.scores
        scores = pd.DataFrame(values, columns=names if len(names) > 1 else ["L2"])
        return self.variants[list(columns)].rename(columns=columns).join(scores)

    def to_dict(self) -> dict[str, Any]:
        """The settings, counts and totals, without the scores."""
        return {
            "settings": {"window": str(self.window), "adjust": self.adjusted},
            "counts": [asdict(count) for count in self.counts],
            "samples": self.n,
            "variants": int(self.scored.sum()),
            "mean_score": float(self.scores[self.scored].mean()),
            "annotations": self.annotations.columns.tolist(),
            "m": self.m.tolist(),
            "m_5_50": self.m_5_50.tolist(),
        }

    def write(self, prefix: Destination) -> None:
        """Write ldsc's PREFIX.l2.ldscore.gz, .l2.M and .l2.M_5_50, for the scored variants."""
        with staged_outputs(prefix) as outputs:
            write_ldscores(outputs, self.to_frame()[self.scored], self.m, self.m_5_50)

    def summary(self) -> str:
        """What was scored, and the mean score."""
        return (
            f"LD scores of {self.scored.sum():,} variants within {self.window}, from {self.n:,} "
            f"samples. Their mean is {self.scores[self.scored].mean():.3f}."
        )

    def _parts(self) -> Parts:
        names = self.annotations.columns
        return [self.summary(), *[f"They are split by {listed(names)}."] * bool(len(names))]

    def _totals(self, chosen: Mask) -> Floats:
        if self.annotations.columns.empty:
            return np.array([chosen.sum()], np.float64)
        return np.asarray(chosen @ self.annotations.to_numpy())


def ldscore(
    genotypes: GenotypesLike,
    *,
    window_kb: float | None = None,
    window_cm: float | None = None,
    window_variants: int | None = None,
    annotations: Annotations | None = None,
    adjust: bool = True,
    threads: int | None = None,
) -> LdScores:
    """LD scores in an exact window to each side of every variant (default 1,000 kb).

    `adjust` takes the sampling bias, (1 - r2) / (n - 2), from each r2. Missing calls take their
    variant's mean. `annotations` is an .annot file, a table or an array, with a row for each
    variant and a column for each category; the categories may overlap or be continuous.
    """
    window = Window.chosen(window_kb, window_cm, window_variants, Window(1000, "kb"))
    genotypes = open_genotypes(genotypes)
    samples, variants = genotypes.shape
    if samples < 3:
        raise InputError(f"LD scores need at least 3 samples, but there are {samples}.")
    table = pd.DataFrame(index=range(variants))
    if annotations is not None:
        table = read_annotations(annotations, genotypes.source.variants, genotypes.variant_index)
    with using_threads(threads):
        placed = Track.of(genotypes.variants, window)
        track = placed.among(varies(genotypes))
        if not len(track):
            raise InputError("No placed variant varies in these samples, so there is no LD.")
        ends = track.ends(window)
        require_band_memory(genotypes, ends, 32 * len(track) * (1 + table.shape[1]))
        sums = np.empty((len(track), 1 + table.shape[1]))
        weights = np.ascontiguousarray(table.to_numpy(np.float64)[track.index])
        band = _core.ScoreBand(ends, adjust / (samples - 2), weights, sums)
        with progress("LD scores", len(track)) as advance:
            stream(band, genotypes, track.index, advance)
    scores = np.full((variants, sums.shape[1]), np.nan)
    scores[track.index] = sums
    counts = (
        *genotypes.counts,
        FilterCount("not on the map", "variants", variants - len(placed), len(placed)),
        FilterCount("constant", "variants", len(placed) - len(track), len(track)),
    )
    maf = genotypes.summary.maf
    return LdScores(
        genotypes.variants, scores[:, 0], scores[:, 1:], table, maf, window, adjust, samples, counts
    )
