"""`robustcheck certify`."""

import sys
from typing import Any

import click

from robustcheck.cli.options import at_option, emit, json_option, norm_option, output_option, takes_model


@click.command("certify")
@takes_model
@at_option
@norm_option
@json_option
@output_option
def command(model: Any, at: str | None, norm: str, as_json: bool, output: str | None) -> None:
    """Decide a model's claim: a robust point, a bounded recursion, robust routing.

    MODEL is a .toml, .nfg or .tntp file, or the name of a case study.
    """
    from robustcheck.api.certify import certify

    result = certify(model, at, norm=norm)
    emit(result, as_json, output)
    sys.exit(result.exit_status)
