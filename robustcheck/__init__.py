"""Exact certificates for robust equilibria, learning in games and stochastic approximation."""

from importlib import import_module
from typing import Any

from robustcheck.errors import InputError, InvalidCertificate

__all__ = ["InputError", "InvalidCertificate"]


def __getattr__(name: str) -> Any:
    """Import each public function when it is first used, so that a command loads only what it needs."""
    try:
        return getattr(import_module(f"robustcheck.api.{name}"), name)
    except ModuleNotFoundError as error:
        if error.name != f"robustcheck.api.{name}":
            raise
    raise AttributeError(f"module 'robustcheck' has no attribute '{name}'")
