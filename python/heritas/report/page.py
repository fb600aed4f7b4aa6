"""Reports as single HTML files, with their figures inside."""

import base64
import io
import warnings
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.figure import Figure

import heritas


def render_page(template: str, **context: Any) -> str:
    """Fills a template that extends base.html. Everything is escaped.

    In templates, `frame | table` shows a DataFrame and `figure | image("text")` a Figure.
    """
    environment = Environment(
        loader=PackageLoader("heritas.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(table=_table, image=_image, thousands="{:,}".format)
    return environment.get_template(template).render(version=heritas.__version__, **context)


def _table(frame: pd.DataFrame) -> Markup:
    with pd.option_context("display.max_colwidth", None):
        return Markup(f'<div class="scrolls">{frame.to_html(index=False, border=0)}</div>')


def _image(figure: Figure, description: str) -> Markup:
    svg = io.BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "heritas"}), warnings.catch_warnings():
        # The browser draws the text, with fonts for scripts that matplotlib's own lacks.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(svg, format="svg", dpi=150, metadata={"Date": None})
    data = base64.b64encode(svg.getvalue()).decode()
    return Markup('<img alt="{}" src="data:image/svg+xml;base64,{}">').format(description, data)
