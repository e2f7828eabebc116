"""`robustcheck region`."""

import sys
from typing import Any

import click

from robustcheck.cli.options import at_option, emit, json_option, norm_option, output_option, takes_model


@click.command("region")
@takes_model
@click.option(
    "--range",
    "ranges",
    multiple=True,
    metavar="NAME=RANGE",
    help='Leave a parameter symbolic, as in a=10..30 or "b=(0,inf)". Default: the [ranges] table.',
)
@at_option
@norm_option
@json_option
@output_option
def command(
    model: Any, ranges: tuple[str, ...], at: str | None, norm: str, as_json: bool, output: str | None
) -> None:
    """Give the parameters for which a point is robust, and its margin, as formulas.

    Exits with 0 when the point is robust on all of the ranges, and with 1 when it fails somewhere in them.
    """
    from robustcheck.api.region import region

    result = region(model, ",".join(ranges) or None, at, norm=norm)
    emit(result, as_json, output)
    sys.exit(result.exit_status)
