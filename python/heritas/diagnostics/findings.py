"""What the tests mean, in plain words."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from heritas.diagnostics.checks import LEVEL, VERDICT_TESTS, Check, alarms_in
from heritas.diagnostics.spectrum import Spectrum
from heritas.variance import Estimate

Checks = Mapping[str, Check]

SYMPTOMS = {
    "inflation": "separate parts of the genome predict it alike, more than inheritance explains",
    "top_pc": "it varies along a leading axis of the GRM more than its h2 explains",
}


@dataclass(frozen=True)
class Finding:
    """A sign that h2 is biased. A sound trait has any at all one time in twenty."""

    tests: tuple[str, ...]
    p: float
    """The least of theirs, multiplied by the number of tests of bias that apply."""
    text: str
    advice: str


def findings_of(
    checks: Checks, with_pcs: Checks, plain: Estimate, adjusted: Estimate | None, spectrum: Spectrum
) -> Iterator[Finding]:
    alarms = alarms_in(checks)
    if names := tuple(name for name in SYMPTOMS if name in alarms):
        text = (
            "The trait looks confounded by populations, families, a batch or assortative "
            f"mating: {', and '.join(SYMPTOMS[name] for name in names)}. h2 may be too high."
        )
        if spectrum.permutation.count == 0:
            text += " But the genotypes show no structure, so it may be chance or a major locus."
        least = min(alarms[name] for name in names)
        advice = _structure_advice(with_pcs, plain, adjusted)
        if "relatives" in alarms:
            advice = "Families can cause this, so deal with the relatives first."
        yield Finding(names, least, text, advice)
    if "relatives" in alarms:
        yield Finding(
            ("relatives",),
            alarms["relatives"],
            f"The {checks['relatives'].details['pairs']:,} pairs of close relatives are more alike "
            "than the variants explain, as with a shared environment or untyped variants. h2 "
            "takes in some of that.",
            "Use heritas h2, which leaves relatives out or gives them a term of their own. If you "
            "know the households or cages, add them with --random.",
        )


def _structure_advice(with_pcs: Checks, plain: Estimate, adjusted: Estimate | None) -> str:
    if adjusted is None or not with_pcs["top_pc"].applies:
        return "Add PCs and any batch or site as covariates, and diagnose again."
    change = f"h2 goes from {plain.h2:.2f} to {adjusted.h2:.2f}"
    if SYMPTOMS.keys() & alarms_in(with_pcs):
        return (
            f"The PCs do not remove it, though {change} with them. Add batch or site as "
            "covariates, tighten quality control, or analyse each group on its own."
        )
    return f"Use the estimate with PCs. There is then no such finding, and {change}."


def remarks_on(checks: Checks, with_pcs: Checks, findings: tuple[Finding, ...]) -> Iterator[str]:
    """What is not a finding, and what the tests could not see."""
    if not any(checks[name].applies for name in VERDICT_TESTS):
        yield f"No test of bias is applicable. {checks['top_pc'].note}"
        return
    if not findings:
        yield "No test found a sign of bias. That does not show that there is none."
    found = {name for finding in findings for name in finding.tests}
    for name, check in checks.items():
        if not check.applies:
            yield f"The {name} test is not applicable. {check.note}"
        elif name in VERDICT_TESTS and name not in found and check.p <= LEVEL:
            yield (
                f"The {name} test hints at bias (p = {check.p:.2g}), but no more than chance "
                "allows among several tests."
            )
    for name, check in checks.items():
        if check.status == "low_power":
            yield (
                f"The {name} test has too little power: it could miss an effect that explains "
                f"{_percent(check.detectable)} of the variance."
            )
    heterogeneity = best_heterogeneity(checks, with_pcs)
    if heterogeneity.p <= LEVEL:
        block, z = max(heterogeneity.details["z_by_block"].items(), key=lambda item: abs(item[1]))
        yield (
            f"Heritability is uneven along the genome: the block {block} has "
            f"{'more' if z > 0 else 'less'} than its share. Loci of large effect do this, and it "
            "does not bias h2. For the parts, use heritas h2 --bins chromosome."
        )


def best_heterogeneity(checks: Checks, with_pcs: Checks) -> Check:
    """With PCs where possible, since confounding can make blocks differ too."""
    adjusted = with_pcs.get("heterogeneity")
    return adjusted if adjusted and adjusted.applies else checks["heterogeneity"]


def spectrum_remarks(spectrum: Spectrum) -> Iterator[str]:
    axes = spectrum.permutation
    if axes.count is None:
        yield (
            f"The permutation test of structure is not applicable. {axes.test.note} The "
            "Tracy-Widom count stands in for it, but LD alone raises that."
        )
    elif axes.count:
        yield (
            f"The genotypes have {'at least ' * axes.is_lower_bound}{axes.count} "
            f"ax{'e' if axes.count > 1 else 'i'}s of structure, from populations, families or "
            "batches. That biases h2 only if something besides genes differs along them."
        )
    else:
        yield "Permutation finds no axis of structure in the genotypes."
    if spectrum.effective_markers < spectrum.variants / 2:
        yield (
            f"LD or structure makes the {spectrum.variants:,} variants count as "
            f"{spectrum.effective_markers:,.0f} independent ones."
        )
    if spectrum.near_zero:
        cause = "There are fewer variants than samples"
        if spectrum.law.ratio < 1:
            cause = "Duplicated samples or strong LD do this"
        yield (
            f"The GRM is singular, with {spectrum.near_zero:,} eigenvalues at 0. {cause}. REML "
            "never inverts the GRM itself, so those do not make it unstable."
        )


def _percent(share: float) -> str:
    return f"{share:.0%}" if share < 1 else "all"
