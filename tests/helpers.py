"""Shared by the tests: running the command, and forging certificates."""

import copy
import json

import pytest
from click.testing import CliRunner

import robustcheck
from robustcheck.cli import program


def run(*args):
    """Run the command in this process. An exception that a user would see as a traceback propagates."""
    return CliRunner().invoke(program, [str(arg) for arg in args], catch_exceptions=False)


def stored(result):
    """The certificate as it comes back from a file, after a tool has sorted its keys."""
    return json.loads(json.dumps(json.loads(result.to_json()), sort_keys=True))


def forged(result, path, value):
    """The stored certificate with the field at `path`, such as "margin.lower" or "links.0", replaced."""
    certificate = node = stored(result)
    *parents, last = path.split(".")
    for key in parents:
        node = node[int(key) if isinstance(node, list) else key]
    node[int(last) if isinstance(node, list) else last] = copy.deepcopy(value)
    return certificate


def assert_rejected(certificate, match=None):
    with pytest.raises(robustcheck.InvalidCertificate, match=match):
        robustcheck.verify(certificate)
