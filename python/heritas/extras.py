"""Optional dependencies."""

from importlib import import_module
from typing import Any

from heritas.errors import InputError


def import_extra(module: str, extra: str, purpose: str) -> Any:
    """Imports `module`, or says how to install the extra that holds it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs the package {module}. Install it with: pip install 'heritas[{extra}]'"
        ) from error
