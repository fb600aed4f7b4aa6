"""The simulation study of Evans et al. (2018, Nature Genetics 50:737), on any genotypes."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

import heritas
from heritas.arrays import Mask, PathLike
from heritas.errors import InputError, listed
from heritas.genotypes import Genotypes, GenotypesLike, open_genotypes
from heritas.genotypes.filters import require_between
from heritas.io.frames import TableLike
from heritas.relatedness.bins import SMALLEST_BIN
from heritas.relatedness.on_disk import genotype_checksum
from heritas.runtime import using_threads
from heritas.simulation import Architecture
from heritas.simulation.architecture import MAF_CLASSES, ranks_by_ld
from heritas.simulation.groups import Groups
from heritas.study import prepare_study
from heritas.variance.solvers import model_matrices
from heritas.workflows.comparison.fitting import COMPARED, fit_replicates
from heritas.workflows.comparison.replicates import Plan, Replicates, causal_r2
from heritas.workflows.comparison.result import Comparison
from heritas.workflows.heritability import (
    USEFUL_SE,
    method_names,
    prepare_panels,
    recorded_settings,
)
from heritas.workflows.panel import Panel
from heritas.workflows.quality import chosen_limits
from heritas.workflows.settings import Settings
from heritas.workflows.size import described_grms

DEFAULT_CAUSAL, FEW_REPLICATES = 1000, 20


def compare(
    genotypes: GenotypesLike,
    *,
    method: str | Sequence[str] | None = None,
    replicates: int = 50,
    architectures: Mapping[str, Architecture] | None = None,
    causal_from: GenotypesLike | None = None,
    family_labels: TableLike | None = None,
    population_labels: TableLike | None = None,
    checkpoints: PathLike | None = None,
    threads: int | None = None,
    **options: Any,
) -> Comparison:
    """The bias, spread and coverage of `h2`'s methods, on traits simulated on these genotypes.

    Args:
        method: Those of `heritas.h2`, and "stochastic", which is "sc" by the stochastic solver.
            By default "sc", "ms" and "ldms"; in families, "sc" and "threshold".
        replicates: Traits for each architecture.
        architectures: By name, in place of those that `options` describe.
        causal_from: Denser genotypes of the same samples, from which causal variants are drawn.
        family_labels, population_labels: As in `heritas.simulate`.
        checkpoints: A folder that keeps finished fits, from which a later call resumes.
        options: The settings of `heritas.h2`, and the fields of `Architecture`. `causal` is 1,000
            by default. `causal_maf` and `causal_ld` take lists, and each pair is an architecture;
            by default there is one for each class of MAF that has variants.

    >>> from heritas.simulation import simulate_genotypes
    >>> result = compare(simulate_genotypes(300, 1000), method="sc", replicates=10)
    >>> result.to_frame()["architecture"].tolist()
    ['common', 'uncommon', 'all']
    """
    names = method_names(method, COMPARED)
    require_between("--replicates", replicates, 1, np.inf)
    settings, traits = _split_options(options)
    if architectures is not None and traits:
        raise InputError(f"With `architectures`, set {listed(traits)} in each of them.")
    chosen = dict(_described(traits) if architectures is None else architectures)
    with using_threads(threads):
        given, denser = open_genotypes(genotypes), None
        if causal_from is not None:
            denser = open_genotypes(causal_from).with_autosome_num(given.autosome_num)
            if not (is_shared := given.samples.positions_in(denser.samples) >= 0).all():
                given = given.select_samples(is_shared, "not in the denser genotypes")
        # Any complete trait gives the panels that each replicate would.
        study = prepare_study(given.samples, np.linspace(0, 1, given.shape[0]))
        everyone, panel, relatives, notes = prepare_panels(given, study, settings, names)
        names = names or (["sc", "threshold"] if relatives.is_families else ["sc", "ms", "ldms"])
        if all(COMPARED[name].keeps_relatives for name in names):
            panel, relatives = everyone, replace(relatives, cutoff=None)
        record = recorded_settings(settings, names, relatives, panel)

        source = _causal_genotypes(everyone, denser)
        eligible = _eligible(source, chosen, architectures is None and "causal_maf" not in traits)
        chosen = {name: chosen[name] for name in eligible}
        groups, edges = Groups(everyone.pruned, family_labels, population_labels), _edges(panel)
        drawn = Plan(source, chosen, eligible, groups, edges, settings.seed).draw(replicates)
        identity = "" if checkpoints is None else _identity(everyone, panel, record)
        tagging = _tagging(everyone, panel, drawn, chosen, eligible)
        fits, resumed = fit_replicates(everyone, panel, names, drawn, checkpoints, identity)
    fits = drawn.table.drop(columns="prevalence").join(fits.set_index("column"), how="right")
    order = {name: place for place, name in enumerate(chosen)}
    fits = fits.sort_values("architecture", key=lambda own: own.map(order), kind="stable")
    notes += [*groups.notes, *_fit_notes(fits)]
    if replicates < FEW_REPLICATES:
        notes.append(f"With under {FEW_REPLICATES} replicates, SD and coverage are only rough.")
    if "sc" in names and (left_out := panel.genotypes.shape[1] - panel.common.shape[1]):
        notes.append(
            f"sc leaves out the {left_out:,} variants of MAF below {settings.common_maf:g}, so it "
            "cannot see what they cause."
        )
    notes += [f"{resumed:,} fits were taken from an earlier run."] * bool(resumed)
    return Comparison(
        fits.drop(columns=["components", "notes"]).reset_index(drop=True),
        _partition(fits, drawn, list(panel.bins.categories) if edges else []),
        tagging,
        chosen,
        *panel.genotypes.shape,
        record | {"replicates": replicates, "causal_from_denser": denser is not None},
        panel.genotypes.counts,
        tuple(notes),
    )


def _split_options(options: dict[str, Any]) -> tuple[Settings, dict[str, Any]]:
    """Random terms from a phenotype table, and correlations of traits, have no place here."""
    known = [
        {field.name for field in fields(kind)} - {"random", "gxe", "rg", "re"}
        for kind in (Settings, Architecture)
    ]
    if unknown := set(options).difference(*known):
        raise TypeError(f"compare() got an unexpected keyword argument {min(unknown)!r}")
    settings, traits = ({k: v for k, v in options.items() if k in own} for own in known)
    return Settings(**settings), {k: v for k, v in traits.items() if v is not None}


def _described(traits: dict[str, Any]) -> dict[str, Architecture]:
    def choices(name: str, default: Sequence[str]) -> Sequence[Any]:
        given = traits.get(name, default)
        return given.lower().replace(",", " ").split() if isinstance(given, str) else given

    described = [
        Architecture(**{"causal": DEFAULT_CAUSAL, **traits, "causal_maf": maf, "causal_ld": ld})
        for maf in choices("causal_maf", list(MAF_CLASSES))
        for ld in choices("causal_ld", ["any"])
    ]
    return {architecture.name: architecture for architecture in described}


def _causal_genotypes(everyone: Panel, denser: Genotypes | None) -> Genotypes:
    if denser is None:
        return everyone.genotypes
    view = denser.select_samples(everyone.genotypes.samples.positions_in(denser.samples))
    return view.autosomes().filter(mac=chosen_limits(everyone.settings.qc).get("mac"))


def _eligible(
    source: Genotypes, architectures: dict[str, Architecture], is_default: bool
) -> dict[str, Mask]:
    """Of the default classes, only those that are distinct and not tiny."""
    if not architectures:
        raise InputError("There must be at least one architecture.")
    needs_ld = any(own.causal_ld != "any" for own in architectures.values())
    ranks = ranks_by_ld(source) if needs_ld else None
    masks = {name: own.eligible(source, ranks) for name, own in architectures.items()}
    if not is_default:
        return masks
    overall = {name for name in masks if architectures[name].causal_maf == "all"}
    ample = {name for name, mask in masks.items() if mask.sum() >= SMALLEST_BIN} - overall
    kept = overall | ample if len(ample) > len(overall) else overall
    return {name: mask for name, mask in masks.items() if name in kept}


def _edges(panel: Panel) -> list[float]:
    """Those that the panel's MAF bins kept. The user's own bins have none."""
    settings = panel.settings
    if settings.bins is not None or settings.annotations is not None:
        return []
    upper_bins = tuple(panel.bins.categories[1:])
    edges = sorted(set(settings.maf_bins))
    return [e for e in edges if any(name.startswith(f"MAF {e:g}-") for name in upper_bins)]


def _identity(everyone: Panel, panel: Panel, record: dict[str, Any]) -> str:
    """Of everything but the trait and the method that a fit depends on."""
    settings = {name: value for name, value in record.items() if name != "method"}
    labels = heritas.__version__, settings, genotype_checksum(everyone.genotypes)
    digest, model = hashlib.sha256(repr(labels).encode()), panel.binned_model
    places = pd.util.hash_pandas_object(everyone.genotypes.variants[["chromosome", "position"]])
    for values in (
        places,
        panel.genotypes.sample_index,
        model.variant,
        model.component,
        model.weight,
    ):
        digest.update(np.asarray(values).tobytes())
    return digest.hexdigest()


def _tagging(
    everyone: Panel,
    panel: Panel,
    drawn: Replicates,
    architectures: dict[str, Architecture],
    eligible: dict[str, Mask],
) -> pd.DataFrame:
    """The markers are those of the single GRM."""
    _, part = described_grms(everyone, panel)
    among = (part.off_diagonal_sd / part.diagonal.mean()) ** 2
    task = panel.genotypes, panel.common_model, panel.bare_study
    grm = panel.common_grm if panel.is_stored else model_matrices(*task, "stochastic")[0][0]
    rows = panel.genotypes.samples.positions_in(everyone.genotypes.samples)
    r2 = pd.Series(causal_r2(grm, drawn, rows)).groupby(drawn.table["architecture"])
    means, errors = r2.mean(), r2.sem()
    return pd.DataFrame(
        {
            **{"architecture": name, "eligible": (size := int(mask.sum()))},
            "causal": min(size, architectures[name].causal or size),
            **{"causal_r2": means[name], "marker_r2": among},
            **{"ratio": means[name] / among, "ratio_se": errors[name] / among},
        }
        for name, mask in eligible.items()
    )


def _partition(fits: pd.DataFrame, drawn: Replicates, bins: list[str]) -> pd.DataFrame:
    """`fits` is indexed by the traits' columns. LD bins are summed within their MAF bin."""
    rows, fitted = [], fits[fits["fitted"]]
    for fit, truths in zip(fitted.to_dict("records"), drawn.partition.T[fitted.index], strict=True):
        sums = dict.fromkeys(bins, 0.0)
        parts = [(name.partition(", ")[0], h2) for name, h2 in fit["components"]]
        if parts and all(name in sums for name, _ in parts):
            for name, h2 in parts:
                sums[name] += h2
            for (name, h2), truth in zip(sums.items(), truths, strict=True):
                rows.append((fit["architecture"], fit["method"], name, truth, h2))
    keys = ["architecture", "method", "bin"]
    table = pd.DataFrame(rows, columns=[*keys, "truth", "h2"]).astype({"truth": float, "h2": float})
    groups = table.groupby(keys, sort=False, as_index=False)
    return groups.agg(true_h2=("truth", "mean"), mean=("h2", "mean"), sd=("h2", "std"))


def _fit_notes(fits: pd.DataFrame) -> list[str]:
    notes = []
    if (least := fits[fits["fitted"]].groupby("method")["se"].median().min()) > USEFUL_SE:
        notes.append(
            f"The sample is too small for any of these methods: the least SE is {least:.2f}. "
            "Their order is then largely chance, and bias takes many replicates to see."
        )
    for method, own in fits[~fits["method"].str.endswith(" total")].groupby("method", sort=False):
        if failed := int((~own["fitted"]).sum()):
            flags = own.loc[~own["fitted"], "flags"].str.split(",").explode().unique()
            notes.append(
                f"{method}: {failed:,} of {len(own):,} fits did not converge or did not apply, and "
                f"count in no figure. Their flags: {listed(list(filter(None, flags)), 12)}."
            )
        if len(own) > 1:  # What every fit says is about the method, not the trait.
            first, *others = own["notes"]
            notes += [f"{method}: {n}" for n in first if all(n in other for other in others)]
    return notes
