"""Random access to a format that lacks it, through anonymous temporary files."""

import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np

from heritas import _core
from heritas.arrays import Float32s, Indices, PackedCalls, PathLike
from heritas.errors import InputError
from heritas.io.rows import MappedRows, calls_of_samples, dosages_of_samples, row_bytes
from heritas.io.source import unpack_dosages


class Spool:
    """Blocks of variants x `samples` dosages, at 2 bits a call until the first fractional one.

    A block may still be being written when the next is asked for, so each must be its own array.
    """

    def __init__(self, blocks: Iterable[Float32s], samples: int, origin: PathLike) -> None:
        self._samples = samples
        self._hard_rows, self.has_dosages = 0, False
        try:
            with ExitStack() as stack:
                calls, dosages = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(2))
                # Writing dosages takes as long as decoding them, so the two overlap.
                writer = stack.enter_context(ThreadPoolExecutor(1))
                writing = writer.submit(int)
                for block in blocks:
                    if not self.has_dosages and (packed := _core.pack(block)) is not None:
                        calls.write(packed.data)
                        self._hard_rows += len(block)
                    else:
                        writing.result()
                        writing = writer.submit(dosages.write, block.data)
                        self.has_dosages = True
                writing.result()
                calls.flush()
                dosages.flush()
                if self._hard_rows:
                    self._calls = MappedRows(calls, np.uint8, row_bytes(samples))
                if self.has_dosages:
                    self._dosages = MappedRows(dosages, np.float32, samples)
        except OSError as error:
            raise InputError(
                f"Cannot keep a working copy of {origin} in {tempfile.gettempdir()}: "
                f"{error.strerror}. Set TMPDIR to a folder with more room, or convert it to .pgen."
            ) from error

    def calls(self, variants: Indices, samples: Indices | None) -> PackedCalls:
        return calls_of_samples(self._calls[variants], self._samples, samples)

    def dosages(self, variants: Indices, samples: Indices | None) -> Float32s:
        is_hard = variants < self._hard_rows
        if self.has_dosages and not is_hard.any():
            return dosages_of_samples(self._dosages[variants - self._hard_rows], samples)
        count = self._samples if samples is None else len(samples)
        hard = unpack_dosages(self.calls(variants[is_hard], samples), count)
        if is_hard.all():
            return hard
        block = np.empty((len(variants), count), dtype=np.float32)
        block[is_hard], block[~is_hard] = hard, self.dosages(variants[~is_hard], samples)
        return block
