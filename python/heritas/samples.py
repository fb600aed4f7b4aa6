"""Sample IDs, and the one place where two sets of them are matched."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from heritas.arrays import Indices, Mask
from heritas.errors import InputError, listed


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

    def labels(self, separator: str = " ") -> NDArray[np.object_]:
        """FID and IID joined, or the IID where there are no families."""
        return self.iid if self.fid is None else np.asarray(self.fid + separator + self.iid)

    def distinct(self) -> Self:
        """Each sample once, in order of first appearance."""
        return self[~_index(self.labels("\t")).duplicated()]

    def require_distinct(self) -> None:
        """Raises if one person stands on two rows."""
        if _index(self.iid).is_unique:
            return
        repeated = self[_index(self.labels("\t")).duplicated()].distinct()
        if len(repeated):
            raise InputError(
                f"Repeated sample IDs in {self.origin}: {listed(repeated.labels())}. "
                "Give each sample one row."
            )

    def positions_in(
        self, other: "Samples", *, repeats: bool = False, may_be_disjoint: bool = False
    ) -> Indices:
        """Where each of these samples stands in `other`, or -1.

        Samples match on IID where it is unique on both sides, else on FID and IID. Repeated IDs
        and sets with nobody in common are errors. `repeats` lets these samples, though not those
        of `other`, be repeated records.
        """
        people = self.distinct() if repeats else self
        shared_iids = [side for side in (people, other) if not _index(side.iid).is_unique]
        for side in shared_iids:
            side.require_distinct()
        if not shared_iids:
            pairings = [(self.iid, other.iid)]
        elif self.fid is not None and other.fid is not None:
            pairings = [(self.labels("\t"), other.labels("\t"))]
        else:
            pairings = []

        for ours, theirs in pairings:
            positions = _index(theirs).get_indexer(_index(ours)).astype(np.int64)
            if (positions >= 0).any():
                self._refuse_respelled(other, positions)
                return positions
        if (positions := self._positions_by_joined_ids(other)).max(initial=-1) >= 0:
            return positions
        if not pairings:
            lacking = self if self.fid is None else other
            raise InputError(
                f"Families in {shared_iids[0].origin} reuse the same IIDs, so {lacking.origin} "
                "needs an FID column as well."
            )
        if may_be_disjoint:
            return positions
        raise InputError(
            f"No sample is in both {self.origin} and {other.origin}. "
            f"IDs in the first: {listed(self.labels())}. In the second: {listed(other.labels())}. "
            "IDs are compared as text, so 007 is not 7."
        )

    def _positions_by_joined_ids(self, other: "Samples") -> Indices:
        """PLINK names the samples of a VCF or BGEN file FID_IID."""
        pairings = [] if self.fid is None else [(self.labels("_"), other.iid)]
        pairings += [] if other.fid is None else [(self.iid, other.labels("_"))]
        for ours, theirs in pairings:
            if (index := _index(theirs)).is_unique:
                positions = index.get_indexer(_index(ours)).astype(np.int64)
                if (positions >= 0).any():
                    return positions
        return np.full(len(self), -1)

    def _refuse_respelled(self, other: "Samples", positions: Indices) -> None:
        """A spreadsheet turns 001...120 into 1...120, and only the last 21 would still match."""
        unmatched = np.ones(len(other), dtype=bool)
        unmatched[positions[positions >= 0]] = False
        ours, theirs = self.iid[positions < 0], other.iid[unmatched]
        if min(len(ours), len(theirs)) < 3:
            return
        spellings = {name.lstrip("0").lower(): name for name in theirs}
        pairs = [
            f"{name} and {twin}"
            for name in ours
            if (twin := spellings.get(name.lstrip("0").lower(), name)) != name
        ]
        if len(pairs) >= max(3, min(len(ours), len(theirs)) / 2):
            raise InputError(
                f"IDs in {self.origin} and {other.origin} differ only in leading zeros or letter "
                f"case: {listed(pairs, 3)}. IDs are compared as text, so spell them alike."
            )


def _index(ids: NDArray[np.object_]) -> pd.Index:
    return pd.Index(ids, dtype=object, copy=False)
