"""Writing a scan in the GWAS Catalog's format, GWAS-SSF."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd

from heritas import _core
from heritas._core import Notation
from heritas.arrays import Floats
from heritas.io.tsv import as_inert_text
from heritas.runtime import in_parallel

ROWS_AT_ONCE = 1 << 13
COLUMNS = (
    *("chromosome", "base_pair_location", "effect_allele", "other_allele", "beta"),
    *("standard_error", "effect_allele_frequency", "p_value", "variant_id", "rsid", "n"),
)


class Tested(Protocol):
    """A trait's figures, with a value for each variant."""

    @property
    def beta(self) -> Floats: ...
    @property
    def se(self) -> Floats: ...
    @property
    def frequency(self) -> Floats: ...
    @property
    def log10_p(self) -> Floats: ...
    @property
    def called(self) -> Floats: ...


def rsids(ids: Iterable[str]) -> list[str]:
    """The IDs that are dbSNP's, and NA for the others."""
    return [name if name[:2] == "rs" and name[2:].isdecimal() else "NA" for name in ids]


def file_labels(traits: Iterable[str]) -> list[str]:
    """Traits' names as parts of file names, distinct even where letter case is ignored."""
    labels: dict[str, str] = {}
    for trait in traits:
        label = stem = re.sub(r"[^\w.+-]+", "_", trait)[:60]
        number = 1
        while label.casefold() in labels:
            label = f"{stem}_{(number := number + 1)}"
        labels[label.casefold()] = label
    return list(labels.values())


def write_ssf(paths: Sequence[Path], variants: pd.DataFrame, traits: Sequence[Tested]) -> None:
    names = ("chromosome", "allele", "other_allele", "id")
    cells = [np.asarray(variants[name], object).tolist() for name in names]
    cells.append(rsids(cells[-1]))
    runs = [slice(at, at + ROWS_AT_ONCE) for at in range(0, len(variants), ROWS_AT_ONCE)]
    texts = [[_lines(column[run]) for column in cells] for run in runs]
    positions = variants["position"].to_numpy(np.float64)

    def write(place: int) -> None:
        trait = traits[place]
        with paths[place].open("wb") as file:
            file.write("\t".join(COLUMNS).encode() + b"\n")
            for run, (chromosome, *alleles, name, rsid) in zip(runs, texts, strict=True):
                figures = trait.beta, trait.se, trait.frequency
                columns: list[bytes | tuple[Floats, Notation]] = [
                    chromosome,
                    (positions[run], Notation.whole),
                    *alleles,
                    *((values[run], Notation.significant) for values in figures),
                    (trait.log10_p[run], Notation.power_of_ten),
                    name,
                    rsid,
                    (trait.called[run], Notation.whole),
                ]
                file.write(_core.format_rows(columns, len(positions[run])))

    in_parallel(write, range(len(traits)))


def _lines(cells: list[str]) -> bytes:
    text = "\n".join(cells)
    if any(sign in text for sign in "=+-@"):
        text = "\n".join(str(as_inert_text(cell)) for cell in cells)
    return text.encode()
