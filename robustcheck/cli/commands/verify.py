"""`robustcheck verify`."""

import sys

import click

from robustcheck.errors import InvalidCertificate, printable


@click.command("verify")
@click.argument("certificate")
@click.option("--time-limit", type=float, metavar="SECONDS", help="Give up after this, with status 3.")
def command(certificate: str, time_limit: float | None) -> None:
    """Check a certificate again, with no solver. Exits with 0 if it is valid and 1 if not."""
    from robustcheck.api.verify import verify

    try:
        result = verify(certificate, time_limit=time_limit)
    except InvalidCertificate as error:
        click.echo(printable(f"INVALID: {error}"))
        sys.exit(1)
    click.echo(f"VALID: every claim below was derived again from the model in the certificate.\n\n{result}")
