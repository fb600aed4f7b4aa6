"""docs/python.md lists the public names as the code has them."""

import dataclasses
import importlib
import inspect
import os
import re
import textwrap
from pathlib import Path

import heritas
from heritas.study import prepare_study
from heritas.workflows.settings import Settings

PAGE = Path(__file__).parents[2] / "docs/python.md"
MARK = "<!-- The rest is written from the code by tests/docs/test_reference.py. -->\n"
PACKAGES = ("relatedness", "ld", "variance", "multivariate", "randommatrix", "simulation")


def summary(item):
    automatic = f"{item.__name__}("  # What a dataclass without one gets.
    assert not (item.__doc__ or automatic).startswith(automatic), (
        f"{item.__name__} needs a docstring"
    )
    return " ".join(inspect.getdoc(item).split("\n\n")[0].split()).replace("|", "\\|")


def signature(item):
    whole = inspect.signature(item)
    bare = [each.replace(annotation=each.empty) for each in whole.parameters.values()]
    return f"{item.__name__}{inspect.Signature(bare)}"


def entry(item):
    """Its signature, and its docstring without the example and with the arguments as a list."""
    prose, _, arguments = inspect.getdoc(item).split("\n\n>>>")[0].partition("\n\nArgs:\n")
    arguments = re.sub(r"^    (\w[\w, ]*):", r"- `\1`:", arguments, flags=re.MULTILINE)
    called = textwrap.fill(signature(item), 100, subsequent_indent="    ")
    parts = (
        f"### {item.__name__}",
        f"```text\n{called}\n```",
        prose,
        arguments.replace(" " * 8, "  "),
    )
    return "\n\n".join(filter(None, parts))


def members(kind):
    fields = [each.name for each in dataclasses.fields(kind)]
    names = [name for name in dict.fromkeys([*fields, *dir(kind)]) if not name.startswith("_")]
    return ", ".join(f"`{n}{'()' * inspect.isfunction(getattr(kind, n, None))}`" for n in names)


def reference():
    public = [getattr(heritas, name) for name in heritas.__all__]
    parts = ["## Functions", *(entry(item) for item in public if not inspect.isclass(item))]
    parts += ["## Shared keywords", entry(prepare_study), entry(Settings), "## Classes"]
    rows = [
        f"| `{item.__name__}` | {summary(item)} | {members(item)} |"
        for item in public
        if dataclasses.is_dataclass(item)
    ]
    parts += [
        "\n".join(["| Class | Holds | Members |", "|---|---|---|", *rows]),
        "## Building blocks",
    ]
    for name in PACKAGES:
        package = importlib.import_module(f"heritas.{name}")
        rows = [
            f"| `{own}` | {summary(item)} |"
            for own in package.__all__
            if own not in heritas.__all__
            and (inspect.isfunction(item := getattr(package, own)) or inspect.isclass(item))
        ]
        parts.append("\n".join([f"| In `heritas.{name}` | |", "|---|---|", *rows]))
    return "\n" + "\n\n".join(parts) + "\n"


def test_the_reference_is_current():
    introduction = PAGE.read_text(encoding="utf-8").split(MARK)[0]
    expected = introduction + MARK + reference()
    if os.environ.get("HERITAS_REWRITE"):
        PAGE.write_text(expected, encoding="utf-8")
    remedy = "Run HERITAS_REWRITE=1 pytest tests/docs/test_reference.py"
    assert PAGE.read_text(encoding="utf-8") == expected, remedy
