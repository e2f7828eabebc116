"""`robustcheck breaks`."""

import sys
from typing import Any

import click

from robustcheck.cli.options import at_option, emit, json_option, output_option, takes_model


@click.command("breaks")
@takes_model
@click.option("--vary", "names", multiple=True, metavar="NAME", help="A parameter or entry (default: all).")
@at_option
@json_option
@output_option
def command(model: Any, names: tuple[str, ...], at: str | None, as_json: bool, output: str | None) -> None:
    """Give each parameter's breaking points: how far it may move, the others fixed, with the point robust."""
    from robustcheck.api.breaks import breaks

    result = breaks(model, names, at)
    emit(result, as_json, output)
    sys.exit(result.exit_status)
