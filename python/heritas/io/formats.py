"""From a path or a prefix to the reader of its format."""

from functools import lru_cache
from pathlib import Path
from typing import Literal, TypeAlias

from heritas.arrays import PathLike
from heritas.errors import InputError, listed
from heritas.io.bgen import BgenSource
from heritas.io.pgen import PgenSource
from heritas.io.plink import BedSource
from heritas.io.source import Source
from heritas.io.vcf import VcfSource

Format: TypeAlias = Literal["bed", "pgen", "bgen", "vcf"]

SUFFIXES: dict[Format, tuple[str, ...]] = {
    "bed": (".bed", ".bim", ".fam"),
    "pgen": (".pgen", ".pvar", ".pvar.zst", ".psam"),
    "bgen": (".bgen",),
    "vcf": (".vcf", ".vcf.gz", ".vcf.bgz", ".bcf"),
}
FILE_SETS = ("bed", "pgen")
KEPT_OPEN = 64


def locate(path: PathLike, format: Format | None) -> tuple[Format, Path]:
    """The format, and the file or the file set's prefix. A prefix tries each format in turn."""
    if format is not None and format not in SUFFIXES:
        raise InputError(f"The format must be one of {listed(SUFFIXES)}, not {format}.")
    given = Path(path).expanduser()
    candidates = list(SUFFIXES) if format is None else [format]
    for candidate in candidates:
        for suffix in SUFFIXES[candidate]:
            if given.name.endswith(suffix) and given.exists():
                is_set = candidate in FILE_SETS
                return candidate, Path(str(given).removesuffix(suffix)) if is_set else given
    if format is not None and format not in FILE_SETS and given.exists():
        return format, given
    for candidate in candidates:
        if candidate in FILE_SETS and Path(f"{given}.{candidate}").exists():
            return candidate, given
        for suffix in () if candidate in FILE_SETS else SUFFIXES[candidate]:
            if Path(f"{given}{suffix}").exists():
                return candidate, Path(f"{given}{suffix}")
    raise InputError(_not_found(given, format))


def open_source(format: Format, path: Path, sample_file: PathLike | None, files: int) -> Source:
    """One of so many `files`."""
    source = _open(format, path, sample_file, files)
    samples = None if sample_file is None else Path(sample_file).absolute()
    place = format, path.absolute(), samples, files
    source.reopening = _reopen, (*place, _stamp(format, path))
    return source


@lru_cache(maxsize=KEPT_OPEN)
def _reopen(
    format: Format, path: Path, sample_file: Path | None, files: int, stamp: tuple[int, ...]
) -> Source:
    """Opening can mean decoding the whole file, so a worker does it once for all its tasks."""
    source = _open(format, path, sample_file, files)
    if _stamp(format, path) != stamp:
        raise InputError(f"{path} is not the file that was opened: its size or time differs.")
    return source


def _stamp(format: Format, path: Path) -> tuple[int, ...]:
    status = Path(f"{path}.{format}" if format in FILE_SETS else path).stat()
    return status.st_size, status.st_mtime_ns


def _open(format: Format, path: Path, sample_file: PathLike | None, files: int) -> Source:
    if format == "bgen":
        return BgenSource(path, sample_file, files)
    if sample_file is not None:
        raise InputError(f"--sample goes with BGEN files, and {path} is not one.")
    if format == "vcf":
        return VcfSource(path)
    return BedSource(path) if format == "bed" else PgenSource(path)


def _not_found(given: Path, format: Format | None) -> str:
    if "*" in str(given):
        return (
            f"There is no file {given}, and wildcards are not expanded. Give --mbfile a list of "
            "the files, or in Python pass a list."
        )
    if format is None:
        return f"There are no genotypes at {given}: no .bed, .pgen, .bgen, .vcf or .bcf file."
    is_named = given.name.endswith(SUFFIXES[format]) or format not in FILE_SETS
    message = f"There is no file {given}{'' if is_named else '.' + format}."
    try:
        other, place = locate(given, None)
    except InputError:
        return message + f" If {given} lists genotype files, give it to --mbfile." * given.is_file()
    option = {"bed": "bfile", "pgen": "pfile"}.get(other, other)
    return f"{message} Did you mean --{option} {place}?"
