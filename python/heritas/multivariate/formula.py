"""The little notation in which random and fixed terms are named."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import chain, combinations
from typing import NamedTuple, TypeAlias

from heritas.errors import InputError

Names: TypeAlias = str | Sequence[str]
"""A list of names, or one text with commas between them."""


class Fixed(NamedTuple):
    column: str
    is_factor: bool
    """Whether it is one even if its levels are numbers."""
    trait: str | None
    """The only trait that has it, if not all do."""


def names_in(names: Names | None) -> list[str]:
    items = names.split(",") if isinstance(names, str) else [] if names is None else names
    return list(dict.fromkeys(name for item in items if (name := str(item).strip())))


def random_terms(random: Names | None, columns: Collection[str]) -> list[tuple[str, ...]]:
    """Each term's columns: a:b is their combinations, a/b is a and a:b, a+b is a and b, and a*b is
    all three, as in R. The name of one of the table's `columns` is never taken apart."""
    terms: list[tuple[str, ...]] = []
    for item in names_in(random):
        for part in [item] if item in columns else item.split("+"):
            terms += [(part,)] if part in columns else _expand(part)
    return list(dict.fromkeys(terms))


def mentioned_columns(random: Names | None) -> list[str]:
    """Every name that could be a column, before the table is read."""
    return [name for item in names_in(random) for name in (item, *_split(item, "/*:+"))]


def fixed_terms(fixed: Names | Mapping[str, Names] | None, columns: Collection[str]) -> list[Fixed]:
    """From such as "sex", "factor(block)" and "age@weight", or from each trait's own list."""
    if isinstance(fixed, Mapping):
        owned = [(trait, fixed_terms(own, columns)) for trait, own in fixed.items()]
        return [term._replace(trait=trait) for trait, terms in owned for term in terms]
    terms = []
    for item in names_in(fixed):
        column, _, trait = (item, "", "") if item in columns else item.partition("@")
        wrapped = None if column in columns else re.fullmatch(r"factor\((.+)\)", column)
        terms.append(Fixed(wrapped[1] if wrapped else column, bool(wrapped), trait or None))
    return terms


def _expand(part: str) -> list[tuple[str, ...]]:
    if "/" in part and "*" in part:
        raise InputError(f"{part} has both / and *. Write out its terms, such as a,a:b,a:c,a:b:c.")
    factors = [_split(factor, ":") for factor in _split(part, "/*")]
    sizes = range(1, len(factors) + 1)
    if "/" in part:
        return [tuple(chain(*factors[:size])) for size in sizes]
    return [tuple(chain(*some)) for size in sizes for some in combinations(factors, size)]


def _split(item: str, operators: str) -> list[str]:
    return [name.strip() for name in re.split(f"[{operators}]", item)]
