"""The examples in docstrings."""

import doctest
import importlib
import pkgutil
from pathlib import Path

import pytest

import heritas


def has_examples(module):
    spec = module.module_finder.find_spec(module.name)
    return spec.origin.endswith(".py") and ">>>" in Path(spec.origin).read_text(encoding="utf-8")


MODULES = [m.name for m in pkgutil.walk_packages(heritas.__path__, "heritas.") if has_examples(m)]


@pytest.mark.parametrize("name", MODULES)
def test_docstrings(name):
    outcome = doctest.testmod(importlib.import_module(name))
    assert outcome.attempted > outcome.failed == 0
