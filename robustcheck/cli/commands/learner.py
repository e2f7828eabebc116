"""`robustcheck learner`."""

import sys
from typing import Any

import click

from robustcheck.cli.options import emit, json_option, output_option, takes_model
from robustcheck.errors import InputError


@click.command("learner")
@takes_model
@click.option("--step", metavar="FORMULA", help="The step size in n (default 1/n).")
@click.option("--updates", metavar="SCHEDULE", help='Who updates: uniform, round-robin, all or "[1/4, 3/4]".')
@click.option("--clock", metavar="local|global", help="What n counts (default local).")
@click.option("--noise", metavar="NUMBER", help="The standard deviation of the gradient's noise (default 1).")
@click.option("--recursion", metavar="FILE", help="Also write the learner to a new model file, to simulate.")
@json_option
@output_option
def command(model: Any, recursion: str | None, as_json: bool, output: str | None, **options: Any) -> None:
    """Certify asynchronous learning in a strongly monotone game.

    It converges to the equilibrium even where that is not robust. MODEL is a game.
    """
    from os.path import lexists

    import tomli_w

    from robustcheck.api.learner import learner
    from robustcheck.models.files import write_file

    if recursion and lexists(recursion):
        raise InputError(f"{recursion} exists already; choose another place")
    result = learner(model, **options)
    if recursion:
        write_file(recursion, tomli_w.dumps(result.recursion()))
    emit(result, as_json, output)
    sys.exit(result.exit_status)
