"""`robustcheck compare`."""

import sys
from typing import Any

import click

from robustcheck.cli.options import (
    at_option,
    emit,
    json_option,
    norm_option,
    output_option,
    read_changes,
    takes_model,
)


@click.command("compare")
@takes_model
@click.argument("other", required=False)
@click.option("--change", multiple=True, metavar="NAME=VALUE", help="Override a parameter in the other game.")
@at_option
@norm_option
@json_option
@output_option
def command(
    model: Any,
    other: str | None,
    change: tuple[str, ...],
    at: str | None,
    norm: str,
    as_json: bool,
    output: str | None,
) -> None:
    """Say whether MODEL's point survives in OTHER, and bound the games' distance.

    Without OTHER, the other game is MODEL with the parameters of --change.
    """
    from robustcheck.api.compare import compare
    from robustcheck.api.load import load
    from robustcheck.models.files import check_outputs

    if not other and not change:
        raise click.UsageError("give another model, or --change NAME=VALUE")
    check_outputs([output] if output else [], other)
    rival = load(other or model, read_changes(change, "--change"))
    result = compare(model, rival, at, norm=norm)
    emit(result, as_json, output)
    sys.exit(result.exit_status)
