"""A whole simulated study, with its truth."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from heritas.arrays import Floats
from heritas.errors import InputError, listed
from heritas.genotypes import Genotypes, GenotypesLike, open_genotypes
from heritas.io.frames import TableLike
from heritas.io.output import Destination, staged_outputs
from heritas.io.plink import write_plink_files
from heritas.io.tsv import write_tsv, write_verbatim
from heritas.runtime import checked_seed, using_threads
from heritas.simulation.architecture import Architecture
from heritas.simulation.genotypes import simulate_genotypes
from heritas.simulation.groups import Groups
from heritas.simulation.platforms import ascertain_array, imputation_stand_in
from heritas.simulation.traits import Traits, draw_traits

STAND_IN = (
    "The imputed calls are a stand-in: nothing was imputed. Calls were shuffled among samples, "
    "more so in rarer variants, so their errors are independent of LD, unlike real ones."
)


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """Genotypes, the traits that they cause, and the truth behind both."""

    genotypes: Genotypes
    phenotypes: pd.DataFrame
    """FID, IID, trait1, trait2 and so on."""
    effects: pd.DataFrame
    """The causal variants, their MAF, and the effect of `allele` on each trait."""
    truth: pd.DataFrame
    """Each sample's population and family where those are known, genetic values and liabilities."""
    array: Genotypes | None
    imputed: Genotypes | None
    """A stand-in for imputed calls."""
    imputation_r2: Floats | None
    is_simulated: bool
    """Whether the genotypes are."""
    settings: Mapping[str, Any]
    notes: tuple[str, ...]

    def to_frame(self) -> pd.DataFrame:
        """For each trait, the samples that have it, and its realised h2 on the liability scale."""
        return pd.DataFrame(
            {
                "trait": name,
                "n": int(values.count()),
                **({"cases": int(values.sum())} if self.settings["prevalence"] else {}),
                "realised_h2": self.truth[f"{name}_genetic"].var()
                / self.truth[f"{name}_liability"].var(),
            }
            for name, values in self.phenotypes.iloc[:, 2:].items()
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "settings": dict(self.settings),
            "counts": [asdict(count) for count in self.genotypes.counts],
            "samples": self.genotypes.shape[0],
            "variants": self.genotypes.shape[1],
            "causal_variants": len(self.effects),
            "traits": self.to_frame().to_dict("records"),
            "notes": list(self.notes),
        }

    def write(self, prefix: Destination) -> None:
        """PREFIX.phen, .truth.tsv and .effects.tsv, and PLINK files of what was simulated."""
        own = self.genotypes if self.is_simulated else None
        with staged_outputs(prefix) as out, using_threads():
            for stem, view in ("", own), (".array", self.array), (".imputed", self.imputed):
                if view is not None:
                    blocks = map(view.calls, view.reported_blocks("Writing genotypes"))
                    write_plink_files(out, view.samples, view.variants, blocks, stem)
            if self.imputed is not None:
                quality = self.imputed.variants[["id"]].assign(r2=self.imputation_r2)
                write_tsv(quality, out.path(".imputed.tsv"))
            # IDs must stay as the genotypes spell them, which `write_tsv` does not promise.
            write_verbatim(self.phenotypes, out.path(".phen"), nine_digits=True)
            write_tsv(self.truth, out.path(".truth.tsv"))
            write_tsv(self.effects, out.path(".effects.tsv"))

    def __repr__(self) -> str:
        (samples, variants), traits = self.genotypes.shape, self.phenotypes.shape[1] - 2
        shares = (("a population shift", "shift"), ("a shared environment", "shared_environment"))
        further = [
            f" and {label} of {self.settings[key]:g}" for label, key in shares if self.settings[key]
        ]
        model = f"h2 {self.settings['h2']:g}{''.join(further)}"
        return (
            f"{traits:,} trait{'s' * (traits > 1)} with {model}, from "
            f"{len(self.effects):,} of {variants:,} variants in {samples:,} samples."
        )


def simulate(
    genotypes: GenotypesLike | None = None,
    *,
    traits: int = 1,
    array: int | None = None,
    imputation: float | None = None,
    family_labels: TableLike | None = None,
    population_labels: TableLike | None = None,
    seed: int = 0,
    threads: int | None = None,
    **options: Any,
) -> Simulation:
    """Traits with a known truth, on your genotypes or on simulated ones (Evans et al. 2018).

    Each trait's genetic values are scaled to have the variance h2 in the sample.

    Args:
        array: Also ascertain an array of so many variants.
        imputation: Also make a stand-in for imputed calls, whose r2 falls to 0.5 at this MAF.
        family_labels, population_labels: A label for each sample, for `shared_environment` and
            `shift`. By default, families are FIDs or else groups of relatives, and populations are
            the simulated ones or else the first PC.
        options: The fields of `heritas.simulation.Architecture`, such as `h2` and `causal`; and
            without `genotypes`, `samples`, `variants` and the keywords of `simulate_genotypes`.

    >>> simulate(samples=200, variants=1000, h2=0.4, causal=50, traits=2, rg=0.5)
    2 traits with h2 0.4, from 50 of 1,000 variants in 200 samples.
    """
    own = {f.name: options.pop(f.name) for f in fields(Architecture) if f.name in options}
    architecture = Architecture(**own)
    trait_rng, array_rng, error_rng = np.random.default_rng(checked_seed(seed)).spawn(3)
    with using_threads(threads):
        view = _genotypes(genotypes, options, seed)
        if view.has_dosages and (array, imputation) != (None, None):
            raise InputError("--array and --imputation need hard calls, but these are dosages.")
        groups = Groups(view, family_labels, population_labels)
        drawn = draw_traits(
            view, architecture, architecture.eligible(view), groups, traits, trait_rng
        )
        on_array = None if array is None else ascertain_array(view, array, groups, array_rng)
        imputed, quality = None, None
        if imputation is not None:
            imputed, quality = imputation_stand_in(view, on_array, imputation, error_rng)
    notes = [*groups.notes, *[STAND_IN] * (imputed is not None)]
    if len(drawn.causal) < (architecture.causal or 0):
        notes.append(f"The causal class has only {len(drawn.causal):,} variants; all were used.")
    causal = view.variants.iloc[drawn.causal][["id", "chromosome", "position", "allele"]]
    causal = causal.assign(maf=view.summary.maf[drawn.causal]).reset_index(drop=True)
    platforms = {"traits": traits, "array": array, "imputation": imputation, "seed": seed}
    return Simulation(
        view,
        view.samples.to_frame().join(pd.DataFrame(drawn.values, columns=drawn.names)),
        causal.join(pd.DataFrame(drawn.effects, columns=drawn.names)),
        _truth(view, drawn, groups, architecture),
        on_array,
        imputed,
        quality,
        genotypes is None,
        {**options, **asdict(architecture), **platforms},
        tuple(notes),
    )


def _genotypes(given: GenotypesLike | None, options: dict[str, Any], seed: int) -> Genotypes:
    if given is not None:
        if options:
            flags = ["--spectrum" if name == "maf" else f"--{name}" for name in options]
            raise InputError(f"With your own genotypes, leave out {listed(flags, 12)}.")
        return open_genotypes(given).autosomes()
    if "samples" not in options or "variants" not in options:
        raise InputError("Give genotypes, such as --bfile, or else --samples and --variants.")
    if 22 < options.get("chromosomes", 22) <= 26:
        raise InputError("PLINK files take chromosomes 23 to 26 for X, Y, XY and MT. Ask for 22.")
    return simulate_genotypes(**options, seed=seed)


def _truth(
    genotypes: Genotypes, drawn: Traits, groups: Groups, architecture: Architecture
) -> pd.DataFrame:
    table = genotypes.samples.to_frame()
    if groups.population is not None:
        table["population"] = groups.population + 1
    if architecture.shared_environment:
        table["family"] = groups.family + 1
    if architecture.shift:
        table["shift"] = np.sqrt(architecture.shift) * groups.gradient
    parts = (
        pd.DataFrame(values, columns=drawn.names).add_suffix(suffix)
        for suffix, values in (("_genetic", drawn.genetic), ("_liability", drawn.liability))
    )
    return pd.concat([table, *parts], axis=1)
