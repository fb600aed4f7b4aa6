"""VCF and BCF, by cyvcf2. The alternate allele is counted."""

from collections.abc import Iterator
from contextlib import closing
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from heritas.arrays import Float32s, Indices, Mask, PackedCalls, PathLike
from heritas.errors import InputError
from heritas.extras import import_extra
from heritas.io.files import decoding, reading
from heritas.io.rows import rows_per_block
from heritas.io.source import QUALITY_KEYS, Source, multiallelic_counts, polyploid, variant_table
from heritas.io.spool import Spool
from heritas.runtime import progress
from heritas.samples import Samples

BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
NO_SECOND_ALLELE = -2
ROUNDING = 0.01
"""How far past their limits values printed to a few decimals may lie."""


class VcfSource(Source):
    """Read once, into a spool. Each call is its DS if it has one, else from its GP, else its GT."""

    def __init__(self, path: PathLike) -> None:
        self._path = Path(path)
        cyvcf2 = import_extra("cyvcf2", "vcf", f"Reading {path}")
        _check_end(self._path)
        cyvcf2.cyvcf2.set_htslib_log_level(0)
        with decoding(path):
            # An absolute path is never taken for a URL.
            file = cyvcf2.VCF(str(self._path.absolute()))
        with closing(file):
            with decoding(path):
                self.samples = Samples.named(file.samples, str(path))
            if not len(self.samples):
                raise InputError(f"{path} has no samples: it lists sites only.")
            self._spool = Spool(self._blocks(file), len(self.samples), path)
        self.has_dosages = self._spool.has_dosages

    def calls(self, variants: Indices, samples: Indices | None) -> PackedCalls:
        return self._spool.calls(variants, samples)

    def dosages(self, variants: Indices, samples: Indices | None) -> Float32s:
        return self._spool.dosages(variants, samples)

    def _blocks(self, file: Any) -> Iterator[Float32s]:
        """Also fills in the table of variants, when the last block has been taken."""
        block = np.empty((rows_per_block(len(self.samples)), len(self.samples)), dtype=np.float32)
        rows: list[tuple[object, ...]] = []
        scores, records = [], 0

        def place() -> str:
            return f", after {rows[-1][0]}:{rows[-1][3]}" if rows else ""

        with progress(f"Reading {self._path.name}") as advance, decoding(self._path, place):
            for variant in file:
                records += 1
                if len(alternates := variant.ALT) > 1:
                    continue
                block[len(rows) % len(block)] = _dosages(variant, self._path)
                allele = alternates[0] if alternates else "."
                rows.append(
                    (variant.CHROM, variant.ID or ".", 0.0, variant.POS, allele, variant.REF)
                )
                scores.append(_score(variant.INFO))
                if len(rows) % len(block) == 0:
                    yield block
                    advance(len(block))
                    block = np.empty_like(block)
        if rest := len(rows) % len(block):
            yield block[:rest]
        self.counts = multiallelic_counts(records, len(rows), self._path)
        self.variants = variant_table(rows)
        self.quality = None if np.isnan(scores).all() else np.array(scores)


def _check_end(path: Path) -> None:
    """htslib only warns of a compressed file that was cut between two of its blocks."""
    if path.is_fifo():
        return
    with reading(path), path.open("rb") as file:
        start = file.read(len(BGZF_END))
        file.seek(-len(start), 2)
        if start[:4] == BGZF_END[:4] and start[12:14] == b"BC" and file.read() != BGZF_END:
            raise InputError(f"{path} is cut short: it lacks the block that ends a bgzip file.")


def _site(variant: Any) -> str:
    return f"{variant.CHROM}:{variant.POS}"


def _score(info: Any) -> float:
    for key in QUALITY_KEYS:
        if (score := info.get(key)) is not None:
            try:
                return round(float(score), 6)  # In single precision 0.9 is below 0.9.
            except (TypeError, ValueError):
                continue
    return np.nan


def _dosages(variant: Any, path: Path) -> Float32s:
    """On the diploid scale, as PLINK has them."""
    fields = variant.FORMAT
    estimates = []
    is_haploid: Mask | bool = False
    if "GT" in fields:
        calls, is_haploid = _from_calls(variant, path)
        estimates.append(calls)
    if "DS" in fields:
        estimates.append(_from_dosage(variant, is_haploid, path))
    if "GP" in fields and ("DS" not in fields or np.isnan(estimates[-1]).any()):
        estimates.insert(int("GT" in fields), _from_probabilities(variant, path))
    if not estimates:
        raise InputError(f"{path} has no GT, DS or GP field at {_site(variant)}.")
    return reduce(lambda worse, better: np.where(np.isnan(better), worse, better), estimates)


def _from_calls(variant: Any, path: Path) -> tuple[Float32s, Mask]:
    """Also which samples have a haploid call."""
    *alleles, _phase = variant.genotype.array().T.copy()
    if len(alleles) > 2:
        raise polyploid(path, _site(variant))
    first, second = alleles[0], alleles[-1]
    is_haploid = (first >= 0) & ((second == NO_SECOND_ALLELE) | (len(alleles) == 1))
    second = np.where(is_haploid, first, second)
    if max(first.max(), second.max()) > 1:
        raise InputError(f"{path} calls an allele that the site lacks at {_site(variant)}.")
    calls = (first + second).astype(np.float32)
    calls[(first | second) < 0] = np.nan
    return calls, is_haploid


def _from_dosage(variant: Any, is_haploid: Mask | bool, path: Path) -> Float32s:
    dosages = _numbers(variant, "DS", path)[:, 0]
    dosages[is_haploid] *= 2
    if (np.abs(dosages - 1) > 1 + ROUNDING).any():
        raise InputError(f"{path} has a DS outside 0 to 2 (0 to 1 if haploid) at {_site(variant)}.")
    return dosages.clip(0, 2)


def _from_probabilities(variant: Any, path: Path) -> Float32s:
    given = _numbers(variant, "GP", path)
    if (given > 1 + ROUNDING).any():  # Phred-scaled, as VCF had them before version 4.3.
        given = np.power(10, given / -10, dtype=np.float32)
    padded = np.full((3, len(given)), np.nan, dtype=np.float32)
    padded[: given.shape[1]] = given.T
    none, one, two = padded
    is_haploid = np.isnan(two)
    total = none + one + np.where(is_haploid, 0, two)
    copies = np.where(is_haploid, 2 * one, one + 2 * two)
    return np.asarray(copies / np.where(total > 0, total, np.nan)).clip(0, 2)


def _numbers(variant: Any, field: str, path: Path) -> Float32s:
    """Samples x values, with NaN for missing."""
    values = variant.format(field)
    if values.dtype.kind == "i":
        return np.where(values < 0, np.nan, values).astype(np.float32)
    if values.dtype.kind != "f":
        raise InputError(f"The header of {path} must declare the field {field} with Type=Float.")
    # htslib marks missing values with signalling NaNs, which NumPy would warn of.
    return np.where(np.isnan(values), np.float32(np.nan), values)
