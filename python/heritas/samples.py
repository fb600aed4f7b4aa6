"""Sample IDs, and the one place where two sets of them are matched."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from heritas.arrays import Indices, Mask


@dataclass(frozen=True, eq=False)
class Samples:
    """Family and individual IDs, always as text, and where they came from."""

    iid: NDArray[np.object_]
    fid: NDArray[np.object_] | None = None
    origin: str = "the data"

    @classmethod
    def named(cls, ids: Iterable[object], origin: str = "the data") -> Self:
        return cls(np.array([str(name) for name in ids], dtype=object), None, origin)

    def __len__(self) -> int:
        return len(self.iid)

    def __getitem__(self, chosen: Indices | Mask) -> Self:
        fid = None if self.fid is None else self.fid[chosen]
        return type(self)(self.iid[chosen], fid, self.origin)

    def to_frame(self) -> pd.DataFrame:
        """The columns FID and IID. Without family IDs, FID repeats IID."""
        return pd.DataFrame({"FID": self.iid if self.fid is None else self.fid, "IID": self.iid})

    def positions_in(self, other: Self) -> Indices:
        """Where each of these samples stands in `other`, or -1."""
        return pd.Index(other.iid).get_indexer(pd.Index(self.iid)).astype(np.int64)
