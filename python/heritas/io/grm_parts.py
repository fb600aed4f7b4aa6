"""GRM files that are written a band at a time, and the parts that a job array leaves."""

import fcntl
import glob
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from heritas.arrays import Float32s, PathLike
from heritas.errors import InputError, listed
from heritas.io.files import reading
from heritas.io.grm import packed_size, write_entries
from heritas.io.output import StagedOutputs
from heritas.memory import format_size

TRIANGLES = (".grm.bin", ".grm.N.bin")
LEDGER = ".grm.rows"


@dataclass(frozen=True)
class Ledger:
    """Which rows of which GRM some files hold, and what is known of their entries."""

    identity: dict[str, str]
    """A digest of each thing that the entries depend on."""
    name: str
    samples: int
    variants: int
    first: int
    last: int
    trace: float = 0
    uncalled: int = 0
    """Pairs that have no variant called in both."""
    uncalled_example: int = 0
    """The place of one in the whole triangle."""

    @property
    def file_bytes(self) -> int:
        return 4 * (packed_size(self.last) - packed_size(self.first))

    def differences(self, other: "Ledger") -> str:
        return " and ".join(k for k, v in self.identity.items() if other.identity.get(k) != v)

    def write(self, path: Path) -> None:
        with path.open("w", encoding="utf-8") as file:
            json.dump(asdict(self), file, indent=1)
            file.flush()
            os.fsync(file.fileno())

    @classmethod
    def read(cls, path: Path) -> "Ledger":
        try:
            with reading(path):
                return cls(**json.loads(path.read_bytes()))
        except (ValueError, TypeError) as error:
            raise InputError(
                f"{path} is damaged. Delete it, and build those rows again."
            ) from error


class UnfinishedGrm:
    """A folder of growing files. Its ledger never names a row that is not safely on disk."""

    def __init__(self, folder: Path, empty: Ledger) -> None:
        self.folder, self.ledger = folder, empty
        self._files = [folder / f"rows{suffix}" for suffix in TRIANGLES]
        if (path := folder / f"rows{LEDGER}").exists():
            found = Ledger.read(path)
            if differences := empty.differences(found):
                raise InputError(
                    f"{folder} holds an unfinished GRM whose {differences} differ from this one's. "
                    "Run the command that began it, delete that folder, or choose another --out."
                )
            if all(f.exists() and f.stat().st_size >= found.file_bytes for f in self._files):
                self.ledger = found
        for file in self._files:
            file.touch()
            os.truncate(file, self.ledger.file_bytes)

    def append(self, values: Float32s, counts: Float32s, ledger: Ledger) -> None:
        for path, entries in zip(self._files, (values, counts), strict=True):
            with path.open("ab") as file:
                write_entries(file, entries)
                file.flush()
                os.fsync(file.fileno())
        ledger.write(self.folder / "next")
        (self.folder / "next").replace(self.folder / f"rows{LEDGER}")
        self.ledger = ledger

    def move_to(self, out: StagedOutputs, stem: str) -> None:
        targets = [out.path(stem + suffix) for suffix in TRIANGLES]
        for file, target in zip(self._files, targets, strict=True):
            file.replace(target)


def unfinished_folder(prefix: Path, stem: str = "") -> Path:
    return Path(f"{prefix}{stem}.grm.unfinished")


@contextmanager
def unfinished_grm(folder: Path, empty: Ledger) -> Iterator[UnfinishedGrm]:
    """Takes up the folder, or makes it. It is kept only if the block fails with rows in it."""
    try:
        folder.mkdir(exist_ok=True)
        lock = (folder / "lock").open("w")
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror}.") from error
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"Another process is building this GRM, in {folder}.") from None
        except OSError:
            pass  # Cluster file systems are often mounted without locks.
        files = UnfinishedGrm(folder, empty)
        try:
            yield files
        except BaseException as error:
            if done := files.ledger.last - empty.first:
                error.add_note(f"{done:,} rows are kept in {folder}; the same command resumes.")
                raise
            shutil.rmtree(folder, ignore_errors=True)
            raise
    shutil.rmtree(folder, ignore_errors=True)


def require_disk(prefix: Path, size: int) -> None:
    if size > (free := shutil.disk_usage(prefix.parent).free):
        raise InputError(
            f"The GRM needs {format_size(size)} more of disk, but {prefix.parent.absolute()} has "
            f"{format_size(free)} free. Write elsewhere, or fit from the genotypes, with no GRM."
        )


def part_stem(number: int, parts: int) -> str:
    """As GCTA names its parts, so that they sort in order."""
    return f".part_{parts}_{number:0{len(str(parts))}}"


def read_parts(prefix: PathLike) -> dict[str, Ledger]:
    """Each part's prefix and ledger, in order, once they prove to be the whole of one GRM."""
    start = f"{Path(prefix).expanduser()}.part_"
    found = Path(start).parent.glob(f"{glob.escape(Path(start).name)}*_*{LEDGER}")
    totals = {path.name.rsplit("_", 2)[1] for path in found}
    sizes = sorted(int(total) for total in totals if total.isdecimal())
    if not sizes:
        raise InputError(f"There are no parts {start}N_I{LEDGER} to join. Make them with --part.")
    if len(sizes) > 1:
        raise InputError(
            f"{start}* mixes splits into {listed(sizes)} parts. Delete all but one split."
        )
    names = [start.removesuffix(".part_") + part_stem(i + 1, sizes[0]) for i in range(sizes[0])]
    if absent := [str(i + 1) for i, name in enumerate(names) if not Path(name + LEDGER).exists()]:
        raise InputError(
            f"Of the {sizes[0]} parts of {prefix}, these are not finished: {listed(absent, 20)}."
        )
    parts = {name: Ledger.read(Path(name + LEDGER)) for name in names}
    row = 0
    for name, ledger in parts.items():
        if differences := ledger.differences(parts[names[0]]):
            raise InputError(f"{name} and {names[0]} were built with other {differences}.")
        if ledger.first != row or not _is_whole(name, ledger):
            raise InputError(f"The files {name}.grm.* are cut short or renamed. Build them again.")
        row = ledger.last
    return parts


def concatenate_parts(names: list[str], out: StagedOutputs) -> None:
    for suffix in *TRIANGLES, ".grm.id":
        with out.path(suffix).open("wb") as whole:
            for name in names:
                with Path(name + suffix).open("rb") as part:
                    shutil.copyfileobj(part, whole, 1 << 22)


def _is_whole(name: str, ledger: Ledger) -> bool:
    with suppress(OSError):
        sizes = {Path(name + suffix).stat().st_size for suffix in TRIANGLES}
        lines = Path(f"{name}.grm.id").read_bytes().count(b"\n")
        return sizes == {ledger.file_bytes} and lines == ledger.last - ledger.first
    return False
