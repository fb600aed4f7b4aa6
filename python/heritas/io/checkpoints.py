"""Finished pieces of a long job, each in a file that is named for what it was made from."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from heritas.arrays import PathLike
from heritas.errors import InputError
from heritas.io.output import staged_outputs, write_json


class Checkpoints:
    """A piece of another job has another key, so it is never taken for one of this job's."""

    def __init__(self, folder: PathLike) -> None:
        self._folder = Path(folder).expanduser()
        try:
            self._folder.mkdir(exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot write in {folder}: {error.strerror}.") from error

    def read(self, key: str) -> dict[str, Any] | None:
        """None for a piece that is absent or damaged, and so has to be made again."""
        try:
            return dict(json.loads((self._folder / f"{key}.json").read_bytes()))
        except (OSError, ValueError):
            return None

    def write(self, key: str, record: dict[str, Any]) -> None:
        with staged_outputs(self._folder / key) as out:
            write_json(record, out.path(".json"))


@contextmanager
def unfinished_work(folder: Path) -> Iterator[Path]:
    """A folder for checkpoints, which is kept only if the block fails with some in it."""
    try:
        yield folder
    except BaseException as error:
        if any(folder.glob("*.json")):
            error.add_note(f"Finished fits are kept in {folder}; the same command resumes.")
        else:
            shutil.rmtree(folder, ignore_errors=True)
        raise
    shutil.rmtree(folder, ignore_errors=True)
