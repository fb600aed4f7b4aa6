"""Results that are tables and paragraphs, at a prompt and in a notebook."""

from collections.abc import Iterable
from html import escape

import pandas as pd


def as_plain_text(parts: Iterable[str | pd.DataFrame], gap: str = "\n") -> str:
    return gap.join(p if isinstance(p, str) else p.to_string(index=False) for p in parts)


def as_html(parts: Iterable[str | pd.DataFrame]) -> str:
    return "".join(
        f"<p>{escape(p)}</p>" if isinstance(p, str) else p.to_html(index=False) for p in parts
    )
