"""`robustcheck verify`."""

import sys

import click

from robustcheck.errors import InvalidCertificate, printable


@click.command("verify")
@click.argument("certificate")
def command(certificate: str) -> None:
    """Check a certificate again, with no solver. Exits with 0 if it is valid and 1 if not."""
    from robustcheck.api.verify import verify

    try:
        result = verify(certificate)
    except InvalidCertificate as error:
        click.echo(printable(f"INVALID: {error}"))
        sys.exit(1)
    click.echo(f"VALID: every claim below was derived again from the model in the certificate.\n\n{result}")
