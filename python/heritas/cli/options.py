"""From annotated parameters to Click's options, and their help.

Click is used directly, because Typer and its Pydantic would add 0.1 s to every start.
"""

from dataclasses import dataclass
from inspect import Parameter
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import click

from heritas.errors import listed

GENOTYPES = ("bfile", "pfile", "bgen", "vcf")
MBFILE = "List several genotype files in a text file, one to a line, and give that to --mbfile."


@dataclass(frozen=True)
class Details:
    text: str
    flags: tuple[str, ...]
    panel: str
    metavar: str | None


def option(text: str, *flags: str, panel: str = "Options", metavar: str | None = None) -> Details:
    """For `Annotated[type, option(...)]`. A comma in the metavar makes it a list."""
    return Details(text, flags, panel, metavar)


class Option(click.Option):
    def __init__(self, parameter: Parameter) -> None:
        kind, details = get_args(parameter.annotation)
        if get_origin(kind) in (Union, UnionType):
            (kind,) = set(get_args(kind)) - {NoneType}
        self.panel, default = details.panel, parameter.default
        word = parameter.name.replace("_", "-")
        flags = details.flags or (f"--{word}" + f"/--no-{word}" * (default is True),)
        self._is_list = "," in (details.metavar or "")
        is_input = details.metavar in ("FILE", "PREFIX") and word != "out"

        settings: dict[str, Any] = {"type": kind}
        if kind is bool:
            settings = {"is_flag": True}
        elif get_origin(kind) is Literal:
            settings = {"type": click.Choice(get_args(kind))}
        elif get_origin(kind) is tuple:
            settings = {"type": get_args(kind)}
        elif get_origin(kind) is list:
            settings = {"multiple": True, "callback": lambda _, __, values: list(values)}
        elif kind is str and (is_input or self._is_list):
            # Left to itself, Click would keep only the last of several, and lose data.
            settings = {"multiple": True, "callback": self._settle}
            default = (default,) if isinstance(default, str) else default
        if default is Parameter.empty:
            settings["required"] = True
        elif default is not None:
            settings |= {"default": default, "show_default": kind is not bool}
        declarations = [*flags, parameter.name]
        super().__init__(declarations, help=details.text, metavar=details.metavar, **settings)

    def _settle(self, _: click.Context, __: click.Parameter, values: tuple[str, ...]) -> str | None:
        """Comma lists are joined, and anything else must have one value."""
        if len(set(values)) > 1 and not self._is_list:
            remedy = f" {MBFILE}" * (self.name in GENOTYPES)
            raise click.UsageError(
                f"{self.opts[0]} takes one value, but was given {listed(values)}.{remedy}"
            )
        return ",".join(values if self._is_list else values[:1]) if values else None


class Command(click.Command):
    # Stray words are let through, so that the message can say what to write instead.
    allow_extra_args = True

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            names = {parameter.name for parameter in self.params}
            if error.option_name in ("--grm", "--mgrm") and "bfile" in names and "grm" not in names:
                ctx.fail(
                    f"{self.name} needs genotypes, such as --bfile, and takes no "
                    f"{error.option_name}. For heritability from stored GRMs, use heritas reml."
                )
            raise

    def invoke(self, ctx: click.Context) -> Any:
        if ctx.args:  # From a wildcard, or a list that is written with spaces.
            has_files = any(ctx.params.get(name) for name in GENOTYPES)
            ctx.fail(
                f"No option takes {listed(ctx.args)}. Write a list with commas and no spaces."
                + f" {MBFILE}" * has_files
            )
        return super().invoke(ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        panels: dict[str, list[tuple[str, str]]] = {"Options": []}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                panels.setdefault(getattr(parameter, "panel", "Options"), []).append(record)
        for title, records in panels.items():
            with formatter.section(title):
                formatter.write_dl(records, col_max=26)
