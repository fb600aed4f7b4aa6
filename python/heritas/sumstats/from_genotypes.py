"""LD score regression when the genotypes are at hand, for comparison with other methods."""

from dataclasses import replace

import numpy as np
import pandas as pd

from heritas.association import scan_study
from heritas.counts import FilterCount
from heritas.genotypes import Genotypes
from heritas.ld import LdScores, ldscore
from heritas.relatedness import VariantModel
from heritas.runtime import using_threads
from heritas.study import Study
from heritas.sumstats.estimators import Settings, heritability
from heritas.sumstats.matching import Matched
from heritas.sumstats.reference import reference_of
from heritas.sumstats.results import LdscEstimate
from heritas.variance import Estimate
from heritas.variance.shares import blank_estimate, flagged

LEAST_MAF = 0.01
# With fewer copies of the minor allele, a statistic is far from normal.
LEAST_COPIES = 10


def model_scores(genotypes: Genotypes, model: VariantModel | None, window_kb: float) -> LdScores:
    """The LD scores that `fit_ldsc` takes. A model's components are their annotations."""
    if model is None:
        return ldscore(genotypes, window_kb=window_kb)
    values = np.zeros((genotypes.shape[1], len(model.names)))
    for column, (_, variants, shares) in enumerate(model.components(genotypes.summary.frequency)):
        values[variants, column] = shares
    scores = ldscore(genotypes, window_kb=window_kb, annotations=pd.DataFrame(values))
    return replace(scores, annotations=scores.annotations.set_axis(model.names, axis=1))


def fit_ldsc(
    genotypes: Genotypes, study: Study, scores: LdScores, *, method: str = "ldsc"
) -> tuple[Estimate, ...]:
    """An estimate for each trait, from its linear scan and these genotypes' own LD scores.

    "ldsc" follows ldsc's defaults: the slope is fitted to variants with a MAF of at least 1%, and
    h2 is that of those above 5%. The slope comes mostly from these, whose LD scores are the
    largest, so to apply it to the many rarer variants of sequence data would inflate h2. In
    "ldsc-ms" each annotation has its own slope, and all count in h2.
    """
    with using_threads():
        summary = genotypes.summary
        if method == "ldsc":
            is_counted, rarity = scores.common, f"MAF below {LEAST_MAF:g}"
            is_fitted = summary.maf >= LEAST_MAF
        else:
            is_counted, rarity = scores.scored, f"fewer than {LEAST_COPIES} minor alleles"
            is_fitted = 2 * summary.maf * summary.called >= LEAST_COPIES - 1e-6
        reference, rows = reference_of(scores, is_counted)
        blanks = [LdscEstimate(**vars(blank_estimate(design, method))) for design in study.designs]
        if not is_counted.any():
            note = "ldsc counts only variants with MAF above 5%, and there are none. Use ldsc-ms."
            return tuple(flagged(blank, "not_applicable", note) for blank in blanks)
        notes = reference.on_rare_variants("ldsc-ms")
        fitted = int(is_fitted[rows].sum())
        steps = (
            FilterCount("no LD score", "variants", genotypes.shape[1] - len(rows), len(rows)),
            FilterCount(rarity, "variants", len(rows) - fitted, fitted),
        )
        counts = tuple(step for step in steps if step.removed)
        settings = Settings(blocks=min(Settings.blocks, max(fitted // 50, 10)))

        estimates = []
        for blank, own in zip(blanks, scan_study(genotypes, study), strict=True):
            if not own.tested:
                estimates.append(flagged(blank, "untestable", own.notes[-1]))
                continue
            z = (own.beta / own.se)[rows]
            is_known = np.isfinite(z) & is_fitted[rows]
            sizes = own.called[rows] * is_known
            trait = Matched(own.trait, np.where(is_known, z, 0), sizes, counts=counts, notes=notes)
            estimates.append(heritability(blank, trait, reference, settings))
    return tuple(estimates)
