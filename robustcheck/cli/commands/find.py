"""`robustcheck find`."""

from typing import Any

import click

from robustcheck.cli.options import emit, json_option, norm_option, output_option, takes_model


@click.command("find")
@takes_model
@norm_option
@click.option(
    "--budget", type=float, default=60, metavar="SECONDS", help="Stop searching after this (default 60)."
)
@click.option(
    "--limit", type=int, default=5000, metavar="N", help="List at most N equilibria (default 5000)."
)
@click.option("--robust-only", is_flag=True, help="Skip the search for equilibria that are not robust.")
@json_option
@output_option
def command(model: Any, as_json: bool, output: str | None, **options: Any) -> None:
    """List a game's equilibria, the robust ones completely.

    MODEL is a .toml or .nfg file, or the name of a case study.
    """
    from robustcheck.api.find import find

    emit(find(model, **options), as_json, output)
