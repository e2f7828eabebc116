"""`robustcheck tables`."""

from typing import Any

import click

from robustcheck.cli.options import takes_model


@click.command("tables")
@takes_model
@click.option("-o", "--output", metavar="DIR", required=True, help="The folder to write to.")
@click.option("--nodes", metavar="FILE", help="A TNTP _node file with coordinates for the picture.")
def command(model: Any, output: str, nodes: str | None) -> None:
    """Certify a network, and write its links and pairs as CSV, a picture and the certificate."""
    from robustcheck.api.tables import tables

    click.echo("\n".join(f"Wrote {path}" for path in tables(model, output, positions=nodes)))
