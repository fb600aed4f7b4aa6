"""Results that are tables and paragraphs, at a prompt and in a notebook."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from html import escape
from typing import TypeAlias

import pandas as pd

Parts: TypeAlias = Iterable[str | pd.DataFrame]


class Displayed(ABC):
    """A dataclass needs `repr=False`, or its own repr replaces this one."""

    @abstractmethod
    def _parts(self) -> Parts: ...

    def __repr__(self) -> str:
        return "\n\n".join(
            p if isinstance(p, str) else p.to_string(index=False) for p in self._parts()
        )

    def _repr_html_(self) -> str:
        return "".join(
            f"<p>{escape(p)}</p>" if isinstance(p, str) else p.to_html(index=False)
            for p in self._parts()
        )
