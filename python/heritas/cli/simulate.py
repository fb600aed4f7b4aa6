"""heritas simulate"""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from heritas.cli.command import Run, comma_list
from heritas.cli.inputs import GenotypeOptions, SeedOption
from heritas.cli.options import option
from heritas.errors import InputError

cohort = partial(option, panel="Simulated genotypes")
trait = partial(option, panel="Simulated traits")

# With more traits than this, their table is in the files only.
MOST_SHOWN = 10
PLINK_SUFFIXES = ".bed", ".bim", ".fam"


@dataclass
class CohortOptions:
    samples: Annotated[int | None, cohort("How many to simulate.")] = None
    variants: Annotated[int | None, cohort("How many to simulate.")] = None
    chromosomes: Annotated[int | None, cohort("By default 22.")] = None
    spectrum: Annotated[
        str | None,
        cohort("Edges of equally full ranges of MAF. By default 0.01,0.5.", metavar="A,B"),
    ] = None
    ld: Annotated[
        float | None, cohort("Chance of no recombination: 0 is unlinked. By default 0.9.")
    ] = None
    coalescent: Annotated[
        bool, cohort("The LD and frequencies of sequence data, by msprime.", "--coalescent")
    ] = False
    missing: Annotated[float | None, cohort("Share of calls to blank.")] = None
    populations: Annotated[int | None, cohort("How many, of equal size.")] = None
    fst: Annotated[float | None, cohort("Between any two populations.")] = None
    families: Annotated[int | None, cohort("Sibships. Other samples are unrelated.")] = None
    sibs: Annotated[int | None, cohort("In each family. By default 2.")] = None
    inbred: Annotated[bool, cohort("Homozygous lines.", "--inbred")] = False

    def settings(self) -> dict[str, Any]:
        values = {k: v for k, v in vars(self).items() if v is not None and v is not False}
        if "spectrum" in values:
            try:
                values["maf"] = list(map(float, comma_list(values.pop("spectrum")) or ()))
            except ValueError:
                raise InputError(f"--spectrum takes numbers, not {self.spectrum}.") from None
        return values


@dataclass
class TraitOptions:
    """Those that `simulate` and `compare` share."""

    h2: Annotated[float, trait("The share of variance that is genetic.")] = 0.5
    causal_power: Annotated[
        float, trait("Effects have a variance in proportion to (2p(1-p)) to this power.")
    ] = -1.0
    shared_environment: Annotated[float, trait("The share that families have in common.")] = 0.0
    family_labels: Annotated[
        str | None, trait("IDs and families. By default FIDs, or else relatives.", metavar="FILE")
    ] = None
    shift: Annotated[float, trait("The share from non-genetic differences of populations.")] = 0.0
    population_labels: Annotated[
        str | None, trait("IDs and populations. By default, the first PC.", metavar="FILE")
    ] = None
    prevalence: Annotated[float | None, trait("Make cases of this share.", metavar="K")] = None
    case_fraction: Annotated[
        float | None, trait("Leave samples out until this share are cases.")
    ] = None


def simulate(
    run: Run,
    simulated: CohortOptions,
    architecture: TraitOptions,
    genotypes: GenotypeOptions,
    traits: Annotated[int, trait("How many. They share their causal variants.")] = 1,
    causal: Annotated[int | None, trait("Causal variants. By default, all in the class.")] = None,
    causal_maf: Annotated[
        str, trait("common, uncommon, rare, very-rare, all, or a range such as 0.1-0.5.")
    ] = "all",
    causal_ld: Annotated[str, trait("any, or the low or high quarter of LD scores.")] = "any",
    rg: Annotated[float, trait("The traits' genetic correlation.")] = 0.0,
    re: Annotated[float, trait("The traits' environmental correlation.")] = 0.0,
    array: Annotated[
        int | None, cohort("Also write an array of so many ascertained variants.")
    ] = None,
    imputation: Annotated[
        float | None,
        cohort("Also write a stand-in for imputed calls, with r2 0.5 at this MAF.", metavar="MAF"),
    ] = None,
    seed: SeedOption = 0,
) -> None:
    """Simulate genotypes, or take yours, and traits on them with a known truth."""
    import heritas
    from heritas.cli.terminal import counts_text

    if not genotypes.is_given and any(value is not None for value in vars(genotypes).values()):
        raise InputError(
            "Filters apply to genotypes that you give. --spectrum sets the MAF of simulated ones."
        )
    if simulated.sibs is not None and not simulated.families:
        raise InputError("--sibs needs --families.")
    is_written = {"": not genotypes.is_given, ".array": array, ".imputed": imputation}
    stems = [stem for stem in is_written if is_written[stem]]
    with sparing_real_data(run, stems):
        result = heritas.simulate(
            genotypes.open() if genotypes.is_given else None,
            traits=traits,
            causal=causal,
            causal_maf=causal_maf,
            causal_ld=causal_ld,
            rg=rg,
            re=re,
            array=array,
            imputation=imputation,
            seed=seed,
            **vars(architecture),
            **simulated.settings(),
        )
        result.write(run.out)
    table = [result.to_frame().round(4)] * (traits <= MOST_SHOWN)
    counts = counts_text(result.genotypes.counts)
    run.report(result.to_dict(), counts, repr(result), *table, *result.notes)


@contextmanager
def sparing_real_data(run: Run, stems: list[str]) -> Iterator[None]:
    """Encloses the writing of OUT.phen, and of PLINK files with these stems.

    Users give those names to their own data, so a file is replaced only if the record of an earlier
    simulation has its checksum.
    """
    prefix, own = run.out.prefix, dict[str, int]()
    for name in "simulate", "demo":
        with suppress(OSError, ValueError, KeyError):
            earlier = json.loads(Path(f"{prefix}.{name}.json").read_bytes())["checksums"]
            own |= {s: c for s, c in earlier.items() if c == _checksum(Path(f"{prefix}{s}"))}
    suffixes = [*(stem + suffix for stem in stems for suffix in PLINK_SUFFIXES), ".phen"]
    for suffix in suffixes:
        if suffix not in own and Path(f"{prefix}{suffix}").exists():
            raise InputError(
                f"{prefix}{suffix} exists, and is not from an earlier simulation. Choose another "
                "--out, or delete it."
            )
    yield
    run.report({"checksums": own | {s: _checksum(run.out.path(s)) for s in suffixes}})


def _checksum(path: Path) -> int | None:
    """Of the first MiB, which is enough to tell a simulation from other data."""
    with suppress(OSError), path.open("rb") as file:
        return zlib.crc32(file.read(1 << 20))
    return None
