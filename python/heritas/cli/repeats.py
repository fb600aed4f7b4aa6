"""Options that are given twice. Left to itself, the parser would keep only the last."""

from inspect import Parameter
from typing import Annotated, Any, get_args

from heritas.errors import InputError, listed

GENOTYPES = ("bfile", "pfile", "bgen", "vcf")
MBFILE = "List several genotype files in a text file, one to a line, and give that to --mbfile."


def is_collected(parameter: Parameter) -> bool:
    """Whether it is a comma list or an input, of which a repeat would lose part of the data."""
    kind, details = get_args(parameter.annotation)
    is_input = details.metavar in ("FILE", "PREFIX") and parameter.name != "out"
    return kind in (str, str | None) and (is_input or _is_list(parameter))


def collecting(parameter: Parameter) -> Parameter:
    """The option, made to keep every value that it is given."""
    _, details = get_args(parameter.annotation)
    default = [parameter.default] if isinstance(parameter.default, str) else parameter.default
    return parameter.replace(annotation=Annotated[list[str] | None, details], default=default)


def settle(parameter: Parameter, given: list[str] | None) -> Any:
    """Comma lists are joined, and anything else must have one value."""
    values = given or []
    if len(set(values)) > 1 and not _is_list(parameter):
        flag = f"--{parameter.name.replace('_', '-')}"
        remedy = f" {MBFILE}" * (parameter.name in GENOTYPES)
        raise InputError(f"{flag} takes one value, but was given {listed(values)}.{remedy}")
    return ",".join(values if _is_list(parameter) else values[:1]) if values else None


def refuse_stray(words: list[str], values: dict[str, Any]) -> None:
    """They come from a wildcard, or from a list that is written with spaces."""
    if words:
        has_files = any(values.get(name) for name in GENOTYPES)
        raise InputError(
            f"No option takes {listed(words)}. Write a list with commas and no spaces."
            + f" {MBFILE}" * has_files
        )


def _is_list(parameter: Parameter) -> bool:
    return "," in (get_args(parameter.annotation)[1].metavar or "")
