"""Samples and variants that are ready to analyse, and the work that methods share on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from heritas.ancestry import Pca, pca
from heritas.ancestry.result import pc_names
from heritas.arrays import Floats, Mask
from heritas.errors import InputError
from heritas.genotypes import Genotypes
from heritas.io.grm import packed_size
from heritas.io.ldscores import read_annotations
from heritas.io.variant_values import read_labels
from heritas.ld import is_placed, ldak_weights, ldscore, prune
from heritas.relatedness import Grm, VariantModel, grm, group_matrix, interaction_grm
from heritas.relatedness.bins import SMALLEST_BIN, maf_bins
from heritas.study import Study
from heritas.variance.solvers import model_workload
from heritas.variance.terms import require_few_components
from heritas.workflows.quality import apply_qc
from heritas.workflows.settings import Settings

Built = TypeVar("Built")

PRUNING_MAF = 0.05


@dataclass(frozen=True, eq=False)
class Panel:
    """Each property is computed when a method first needs it."""

    given: Genotypes
    """What the user passed, to which their labels and annotations refer."""
    genotypes: Genotypes
    """Autosomal, and past quality control."""
    bare_study: Study
    settings: Settings
    pcs: int = 0
    wider: "Panel | None" = None
    """The panel from which relatives were taken to make this one."""
    kept: dict[str, Any] | None = None
    """If given, methods leave their matrices here, for further traits on the same samples."""

    @cached_property
    def is_stored(self) -> bool:
        """Whether the sample is small enough for its GRM to be built as a matter of course."""
        if self.wider is not None:
            return self.wider.is_stored
        workload = model_workload(self.genotypes, self.common_model, self.bare_study)
        return workload.choose(self.settings.solver).solver == "exact"

    @property
    def held_bytes(self) -> int:
        """Of the GRMs that have been built and are being kept."""
        built = vars(self)
        grms = ("common_grm" in built) + len(built.get("other_terms", ()))
        wider = 0 if self.wider is None else self.wider.held_bytes
        return 4 * grms * packed_size(self.genotypes.shape[0]) + wider

    @cached_property
    def common_grm(self) -> Grm:
        if self.wider is None or not self.is_stored:
            return grm(self.common).without_counts()
        return self.wider.common_grm.select_samples(
            self.genotypes.samples.positions_in(self.wider.genotypes.samples)
        )

    @cached_property
    def common(self) -> Genotypes:
        return _above(self.genotypes, self.settings.common_maf)

    @property
    def common_model(self) -> VariantModel:
        model = VariantModel.single(self.common.shape[1])
        return replace(model, variant=self.common.variant_positions_in(self.genotypes))

    @cached_property
    def pruned(self) -> Genotypes:
        if self.wider is not None:
            is_kept = np.isin(self.genotypes.variant_index, self.wider.pruned.variant_index)
            return self.genotypes.select_variants(is_kept)
        candidates = _above(self.genotypes, PRUNING_MAF)
        # Unplaced variants cannot be pruned, so a few of them would dominate the rest.
        if (placed := is_placed(candidates.variants)).mean() > 0.5:
            candidates = candidates.select_variants(placed)
        return candidates.select_variants(prune(candidates))

    @cached_property
    def axes(self) -> Pca | None:
        count = min(self.pcs, self.pruned.shape[1]) if self.pcs else 0
        return pca(self.pruned, pcs=count) if count else None

    @cached_property
    def study(self) -> Study:
        """With the PCs among its covariates."""
        if self.axes is None:
            return self.bare_study
        vectors = self.axes.eigenvectors
        return self.bare_study.with_covariates(pc_names(vectors.shape[1]), vectors)

    @cached_property
    def bins(self) -> pd.Categorical:
        """The user's bins, or else MAF bins."""
        choice = self.settings.bins
        if choice is None:
            return maf_bins(self.genotypes.summary.maf, self.settings.maf_bins)
        if isinstance(choice, str) and choice == "chromosome":
            labels = "chr " + self.genotypes.variants.chromosome.str.removeprefix("chr")
        else:
            labels = read_labels(choice, self.given.variants, "bins")
            labels = labels.iloc[self.genotypes.variant_positions_in(self.given)]
        if labels.isna().all():
            raise InputError("No variant that passed quality control has a bin.")
        require_few_components(names := labels.dropna().unique())
        return pd.Categorical(labels, names)

    @cached_property
    def binned_model(self) -> VariantModel:
        if self.settings.annotations is None:
            return VariantModel.from_labels(self.bins)
        chosen = self.genotypes.variant_positions_in(self.given)
        table = read_annotations(self.settings.annotations, self.given.variants, chosen)
        return VariantModel.from_annotations(table)

    @cached_property
    def ld_scores(self) -> Floats:
        """NaN for a variant without a position."""
        if not is_placed(self.genotypes.variants).any():
            return np.full(self.genotypes.shape[1], np.nan)
        return ldscore(self.genotypes, window_kb=self.settings.ld_window_kb).scores

    @cached_property
    def ldak_weights(self) -> Floats:
        return ldak_weights(self.genotypes)

    @cached_property
    def on_x(self) -> tuple[Genotypes, list[str]]:
        """The common variants of X that pass quality control, and notes on that."""
        rows, qc = self.genotypes.samples.positions_in(self.given.samples), self.settings.qc
        view = every = self.given.select_samples(rows).x_chromosome()
        notes: list[str] = []
        if qc is not False:
            # The autosomes have settled the samples, and one sex may be absent or have one copy.
            changes = {**({} if qc is True else qc), "mind": None, "hwe": None}
            view, notes = apply_qc(every, changes)
        view = _above(view, self.settings.common_maf)
        if view.shape[1] < every.shape[1]:
            notes.append(
                f"{view.shape[1]:,} of {every.shape[1]:,} variants are common and pass the filters."
            )
        return view, [f"On X: {note}" for note in notes]

    @cached_property
    def other_terms(self) -> Sequence[Grm]:
        """The random terms that every model gets besides its own."""
        settings, study, terms = self.settings, self.bare_study, []
        if settings.x_chromosome:
            terms.append(grm(self.on_x[0], coding="x").without_counts())
        if settings.dominance:
            terms.append(grm(self.common, coding="dominance").without_counts())
        for name, labels in study.environments.items():
            terms.append(interaction_grm(self.common_grm, labels, f"G x {name}"))
        for name, labels in study.groups.items():
            terms.append(group_matrix(study.samples, labels, name))
        return terms

    def with_pcs(self, pcs: int) -> "Panel":
        """The panel with so many PCs as covariates, keeping the work that does not use them."""
        return self._changed(("axes", "study"), pcs=pcs)

    def with_traits(self, study: Study, **changes: Any) -> "Panel":
        """The panel for another study on the same samples, keeping all the work on genotypes."""
        return self._changed(("study",), bare_study=study, **changes)

    def once(self, name: str, build: Callable[[], Built]) -> Built:
        """What `build` returns, which is built only once if the panel keeps such things."""
        kept = {} if self.kept is None else self.kept
        if name not in kept:
            kept[name] = build()
        return cast(Built, kept[name])

    def without_relatives(self, kept: Mask, step: str, mac: float | None) -> "Panel":
        genotypes = varying(self.genotypes.select_samples(kept, step).filter(mac=mac))
        study = self.bare_study.select_samples(kept)
        return Panel(self.given, genotypes, study, self.settings, self.pcs, self)

    def _changed(self, stale: Sequence[str], **changes: Any) -> "Panel":
        """A copy with every cached property but the `stale` ones."""
        panel = replace(self, **changes)
        for name in vars(self).keys() - vars(panel).keys() - set(stale):
            vars(panel)[name] = vars(self)[name]
        return panel


def varying(genotypes: Genotypes) -> Genotypes:
    varies = genotypes.summary.variance > 0
    if not varies.any():
        raise InputError("No variant is left that varies among the samples.")
    return genotypes.select_variants(varies, None if varies.all() else "constant")


def _above(genotypes: Genotypes, maf: float) -> Genotypes:
    """The variants of at least that MAF, or all if they are too few."""
    is_common = genotypes.summary.maf >= maf
    return genotypes.select_variants(is_common) if is_common.sum() >= SMALLEST_BIN else genotypes
