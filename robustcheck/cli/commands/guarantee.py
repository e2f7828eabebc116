"""`robustcheck guarantee`."""

import sys
from typing import Any

import click

from robustcheck.cli.learning import learning_options
from robustcheck.cli.options import at_option, emit, json_option, output_option, takes_model


@click.command("guarantee")
@takes_model
@at_option
@click.option("--confidence", metavar="P", help="The probability of convergence to reach (default 0.99).")
@click.option("--tolerance", metavar="DISTANCE", help="Bound the steps to come this close (default 0.001).")
@learning_options("left out, it is solved for")
@json_option
@output_option
def command(model: Any, at: str | None, as_json: bool, output: str | None, **options: Any) -> None:
    """Prove which step size and start make learning converge, how surely and how fast.

    MODEL is a game: a .toml or .nfg file, or the name of a case study. A step size, start or radius that is
    left out is solved for.
    """
    from robustcheck.api.guarantee import guarantee

    result = guarantee(model, at, **options)
    emit(result, as_json, output)
    sys.exit(result.exit_status)
