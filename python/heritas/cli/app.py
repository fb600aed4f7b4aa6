"""The list of commands."""

from importlib import import_module

import click

from heritas.cli.command import as_command

COMMANDS = (
    *("demo", "h2", "diagnose", "grm", "reml", "gmatrix", "gwas", "ldsc", "ldscore"),
    *("prune", "thin", "weights", "rhe", "pca", "simulate", "compare"),
)
"""Each is the function of that name, in the module of that name unless it has another home."""
HOMES = dict.fromkeys(("prune", "thin", "weights"), "ldscore")


class Commands(click.Group):
    """A command is loaded only when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            ctx.fail(f"There is no command {cmd_name}. Choose from {', '.join(COMMANDS)}.")
        module = import_module(f"heritas.cli.{HOMES.get(cmd_name, cmd_name)}")
        command = as_command(getattr(module, cmd_name))
        command.no_args_is_help = cmd_name != "demo"
        return command


@click.group(
    "heritas",
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="heritas", message="heritas %(version)s")
def app() -> None:
    """SNP heritability and genetic covariance matrices. Try `heritas demo` first."""
