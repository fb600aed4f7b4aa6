"""What chromosome labels mean."""

import re
from collections.abc import Iterable
from enum import IntEnum

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from heritas.arrays import Indices, Mask
from heritas.errors import InputError
from heritas.io.source import FEMALE, MALE

HUMAN_AUTOSOMES = 22


class Kind(IntEnum):
    """X to MT are in the order in which PLINK numbers them after the last autosome."""

    AUTOSOME = 0
    X = 1
    Y = 2
    XY = 3
    MT = 4
    OTHER = 5


NAMED_KINDS = {
    **{kind.name: kind for kind in (Kind.X, Kind.Y, Kind.XY, Kind.MT)},
    **{"Z": Kind.X, "W": Kind.Y, "PAR1": Kind.XY, "PAR2": Kind.XY, "M": Kind.MT, "0": Kind.OTHER},
}


def plain_label(label: object) -> str:
    """The same text for chr1, Chr01, 1.0 and 1."""
    text = str(label).strip().upper().removeprefix("CHR")
    return str(int(number)) if (number := text.removesuffix(".0")).isdecimal() else text


def chromosome_codes(labels: pd.Series) -> tuple[Indices, NDArray[np.object_]]:
    """Each variant's chromosome as a position among the plain labels, in order of appearance."""
    codes, spellings = pd.factorize(labels)
    merged, names = pd.factorize(np.array([plain_label(label) for label in spellings], object))
    return (codes if len(names) == len(spellings) else merged[codes]), names


def sex_with_one_copy(labels: pd.Series) -> int:
    """Of the chromosome of kind X that these variants lie on: males of X, but females of Z."""
    return FEMALE if "Z" in chromosome_codes(labels)[1] else MALE


def count_autosomes(labels: Iterable[object]) -> int:
    """22, unless a number too large for PLINK's human codes shows that there are more."""
    largest = max((int(text) for text in map(plain_label, labels) if text.isdecimal()), default=0)
    return largest if largest > HUMAN_AUTOSOMES + Kind.MT else HUMAN_AUTOSOMES


def kind_of(label: object, autosome_num: int) -> Kind:
    text = plain_label(label)
    if text in NAMED_KINDS:
        return NAMED_KINDS[text]
    excess = int(text) - autosome_num if text.isdecimal() else 0
    return Kind(min(max(excess, Kind.AUTOSOME), Kind.OTHER))


def kinds_of(labels: pd.Series, autosome_num: int) -> NDArray[np.int8]:
    codes, distinct = pd.factorize(labels)
    return np.array([kind_of(label, autosome_num) for label in distinct], dtype=np.int8)[codes]


def on_chromosomes(
    labels: pd.Series, wanted: str | int | Iterable[str | int], autosome_num: int
) -> Mask:
    """`wanted` holds labels and ranges, as in "1-5,7,X". X also finds its number, and so on."""

    def identity(label: object) -> str:
        kind = kind_of(label, autosome_num)
        return plain_label(label) if kind in (Kind.AUTOSOME, Kind.OTHER) else kind.name

    codes, distinct = chromosome_codes(labels)
    found = np.zeros(len(distinct), dtype=bool)
    text = str(wanted) if isinstance(wanted, str | int | np.integer) else ",".join(map(str, wanted))
    for item in text.replace(",", " ").split():
        if span := re.fullmatch(r"(\d+)-(?:CHR)?(\d+)", plain_label(item)):
            numbers = [int(t) if t.isdecimal() else -1 for t in distinct]
            if int(span[1]) > int(span[2]):
                raise InputError(f"The range of chromosomes {item} runs backwards.")
            found |= [int(span[1]) <= number <= int(span[2]) for number in numbers]
        else:
            found |= [identity(label) == identity(item) for label in distinct]
    return found[codes]
