"""Exact certificates for robust equilibria, learning in games and stochastic approximation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from robustcheck.errors import InputError, InvalidCertificate, Undecided

if TYPE_CHECKING:
    from robustcheck.api.breaks import breaks
    from robustcheck.api.certify import certify
    from robustcheck.api.compare import compare
    from robustcheck.api.congestion import congestion
    from robustcheck.api.examples import examples
    from robustcheck.api.expect import expect
    from robustcheck.api.find import find
    from robustcheck.api.game import game
    from robustcheck.api.guarantee import guarantee
    from robustcheck.api.learner import learner
    from robustcheck.api.load import load
    from robustcheck.api.mdp import mdp
    from robustcheck.api.network import network
    from robustcheck.api.perturb import perturb
    from robustcheck.api.recursion import recursion
    from robustcheck.api.region import region
    from robustcheck.api.report import report
    from robustcheck.api.simulate import simulate
    from robustcheck.api.sweep import sweep
    from robustcheck.api.tables import tables
    from robustcheck.api.verify import verify

__all__ = [
    "InputError",
    "InvalidCertificate",
    "Undecided",
    "breaks",
    "certify",
    "compare",
    "congestion",
    "examples",
    "expect",
    "find",
    "game",
    "guarantee",
    "learner",
    "load",
    "mdp",
    "network",
    "perturb",
    "recursion",
    "region",
    "report",
    "simulate",
    "sweep",
    "tables",
    "verify",
]


def __getattr__(name: str) -> Any:
    """Import each public function when it is first used, so that a command loads only what it needs."""
    if name not in __all__:
        raise AttributeError(f"module 'robustcheck' has no attribute '{name}'")
    return getattr(import_module(f"robustcheck.api.{name}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
