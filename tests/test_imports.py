"""What each command may load: `--help` nothing heavy, and `verify` no solver."""

import subprocess
import sys

import pytest

import robustcheck
from robustcheck.models.loading import studies

SOLVERS = {"cvxpy", "scipy", "llvmlite", "matplotlib"}


def loaded_by(*args):
    command = [sys.executable, "-X", "importtime", "-m", "robustcheck", *map(str, args)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_loads_nothing_heavy():
    modules = loaded_by("--help")
    assert "click" in modules
    assert not modules & {*SOLVERS, "flint", "sympy", "numpy", "networkx"}


@pytest.mark.parametrize("name", ["cournot", "coordination", "grid-city", "queue-admission", "skewed"])
def test_verify_loads_no_solver(name, tmp_path):
    robustcheck.certify(studies()[name]).save(tmp_path / "certificate.json")
    modules = loaded_by("verify", tmp_path / "certificate.json")
    assert "flint" in modules
    assert not modules & {*SOLVERS, "robustcheck.search"}
