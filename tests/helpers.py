"""Shared by the tests: running the command, capping a job, and forging certificates."""

import copy
import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

import robustcheck
from robustcheck.cli import program

CAPPED = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
import robustcheck
function, args, options = json.load(sys.stdin)
try:
    print(getattr(robustcheck, function)(*args, **options))
except (robustcheck.InputError, robustcheck.InvalidCertificate, robustcheck.Undecided) as error:
    print(f"{type(error).__name__}: {error}")
"""


def capped(function, *args, **options):
    """What `robustcheck.<function>` prints or raises, in a process with 1 GB and 30 s of CPU time."""
    if sys.platform != "linux":
        pytest.skip("the cap on memory needs Linux")
    request = json.dumps([function, args, options])
    done = subprocess.run([sys.executable, "-c", CAPPED], input=request, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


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
