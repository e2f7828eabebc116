"""`robustcheck expect`."""

import sys
from typing import Any

import click

from robustcheck.cli.options import trips_option
from robustcheck.errors import printable


@click.command("expect")
@click.argument("model")
@click.argument("expected", required=False)
@click.option("--record", is_flag=True, help="Write the results file from today's results.")
@click.option("--simulate/--no-simulate", default=True, help="Cross-check each certificate (the default).")
@trips_option
def command(model: str, expected: str | None, **options: Any) -> None:
    """Hold MODEL to the results stored in EXPECTED. Exits with 1 if they differ."""
    from robustcheck.api.expect import expect

    try:
        count = expect(model, expected, **options)
    except AssertionError as error:
        click.echo("\n".join(map(printable, str(error).split("\n"))))
        sys.exit(1)
    click.echo(f"{model}: {count} of {count} checks hold")
