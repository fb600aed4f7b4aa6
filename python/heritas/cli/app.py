"""The list of commands."""

from typing import Annotated

import typer

import heritas
from heritas.cli.command import as_command
from heritas.cli.compare import compare
from heritas.cli.demo import demo
from heritas.cli.diagnose import diagnose
from heritas.cli.gmatrix import gmatrix
from heritas.cli.grm import grm
from heritas.cli.gwas import gwas
from heritas.cli.h2 import h2
from heritas.cli.ldsc import ldsc
from heritas.cli.ldscore import ldscore, prune, thin, weights
from heritas.cli.pca import pca
from heritas.cli.reml import reml
from heritas.cli.rhe import rhe
from heritas.cli.simulate import simulate

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

for command in (
    demo,
    h2,
    diagnose,
    grm,
    reml,
    gmatrix,
    gwas,
    ldsc,
    ldscore,
    prune,
    thin,
    weights,
    rhe,
    pca,
    simulate,
    compare,
):
    app.command(no_args_is_help=command is not demo)(as_command(command))


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"heritas {heritas.__version__}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"]})
def _overview(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    """SNP heritability and genetic covariance matrices. Try `heritas demo` first."""
