"""Outputs that appear whole or not at all."""

import dataclasses
import errno
import json
import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

import numpy as np

from heritas.arrays import PathLike
from heritas.errors import InputError

OUT_OF_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class StagedOutputs:
    """Files being written beside their final place."""

    def __init__(self, prefix: Path, staging: Path) -> None:
        self._prefix, self._staging = prefix, staging
        self._staged: dict[Path, Path] = {}
        self.written: list[Path] = []
        """The final paths, once the files have appeared."""

    @property
    def prefix(self) -> Path:
        return self._prefix

    def path(self, suffix: str) -> Path:
        """Where to write the file that will become PREFIX + `suffix`."""
        final = Path(f"{self._prefix}{suffix}")
        if final.parent != self._prefix.parent:
            raise InputError(f"Cannot write {final}: a file's name may not hold a slash.")
        if final.is_dir():
            raise InputError(f"Cannot write {final}: a folder has that name.")
        return self._staged.setdefault(final, self._staging / final.name)

    def has(self, suffix: str) -> bool:
        """Whether PREFIX + `suffix` is among the files being written."""
        return Path(f"{self._prefix}{suffix}") in self._staged

    def _publish(self) -> None:
        """Moves every file into place, or puts the earlier ones back."""
        ready = {final: staged for final, staged in self._staged.items() if staged.exists()}
        earlier = self._staging / ".earlier"
        earlier.mkdir()
        try:
            for final, staged in ready.items():
                if os.path.lexists(final):
                    final.replace(earlier / final.name)
                staged.replace(final)
        except BaseException:
            for final, staged in ready.items():
                if not staged.exists():
                    final.unlink()
                if os.path.lexists(earlier / final.name):
                    (earlier / final.name).replace(final)
            raise
        self.written = list(ready)


Destination: TypeAlias = PathLike | StagedOutputs
"""A prefix, or the outputs of a larger job that these files are to appear with."""


@contextmanager
def staged_outputs(prefix: Destination) -> Iterator[StagedOutputs]:
    """Checks that PREFIX.* can be written, and makes the files appear if the block succeeds."""
    if isinstance(prefix, StagedOutputs):
        yield prefix
        return
    place = Path(prefix).expanduser()
    if os.fspath(prefix).endswith(os.sep) or place.name in ("", ".."):
        raise InputError(f"The output prefix '{prefix}' needs a name, such as {place / 'result'}.")
    try:
        staging = TemporaryDirectory(".partial", f".{place.name}.", place.parent)
    except OSError as error:
        absent = isinstance(error, FileNotFoundError)
        cause = f"there is no folder {place.parent}" if absent else error.strerror
        raise InputError(f"Cannot write {place}.*: {cause}.") from error
    with staging as folder:
        outputs = StagedOutputs(place, Path(folder))
        try:
            yield outputs
            outputs._publish()
        except OSError as error:
            # NumPy's tofile reports a short write without an error number.
            if error.errno in OUT_OF_ROOM or " requested and " in str(error):
                cause = "the disk or your quota is full. Free some space, or write elsewhere"
            elif Path(folder).name in str(error):
                cause = error.strerror
            else:
                raise
            raise InputError(
                f"Cannot write {place}.*: {cause}. Earlier outputs are untouched."
            ) from error


def write_json(record: Mapping[str, Any], path: Path) -> None:
    """Standard JSON, in which a number that is not finite is null."""
    path.write_text(json.dumps(_as_plain(record), indent=1, ensure_ascii=False) + "\n", "utf-8")


def _as_plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    elif dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, Mapping):
        return {key: _as_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
