"""The list of commands."""

from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

import heritas
from heritas.cli.command import as_command

COMMANDS = (
    *("demo", "h2", "diagnose", "grm", "reml", "gmatrix", "gwas", "ldsc", "ldscore"),
    *("prune", "thin", "weights", "rhe", "pca", "simulate", "compare"),
)
"""Each is the function of that name, in the module of that name unless it has another home."""
HOMES = dict.fromkeys(("prune", "thin", "weights"), "ldscore")


def application(words: Sequence[str] = ()) -> typer.Typer:
    """With only the command that `words` begin with, if they do: the rest would slow its start."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(context_settings={"help_option_names": ["-h", "--help"]})(_overview)
    for name in [name for name in COMMANDS if name in words[:1]] or COMMANDS:
        function = getattr(import_module(f"heritas.cli.{HOMES.get(name, name)}"), name)
        # Stray words are let through, so that the command can say what to write instead.
        lenient = {"allow_extra_args": True}
        app.command(no_args_is_help=name != "demo", context_settings=lenient)(as_command(function))
    return app


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"heritas {heritas.__version__}")
        raise typer.Exit


def _overview(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    """SNP heritability and genetic covariance matrices. Try `heritas demo` first."""
