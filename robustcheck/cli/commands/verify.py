"""`robustcheck verify`."""

import sys

import click

from robustcheck.errors import InvalidCertificate, printable


@click.command("verify")
@click.argument("certificate")
@click.option("--time-limit", type=float, metavar="SECONDS", help="Give up after this, with status 3.")
@click.option("--model", "with_model", is_flag=True, help="Also print the model that was checked, as TOML.")
def command(certificate: str, time_limit: float | None, with_model: bool) -> None:
    """Check a certificate again, with no solver. Exits with 0 if it is valid and 1 if not."""
    from robustcheck.api.verify import verify
    from robustcheck.reporting.terminal import describe

    try:
        result = verify(certificate, time_limit=time_limit)
    except InvalidCertificate as error:
        click.echo(printable(f"INVALID: {error}"))
        sys.exit(1)
    click.echo("VALID: every claim below was derived again from the model in the certificate.")
    if with_model:
        import tomli_w

        from robustcheck.models.documents import plain

        lines = tomli_w.dumps(plain(result.model.document())).split("\n")
        click.echo("\n" + "\n".join(printable(f"  | {line}").rstrip() for line in lines[:-1]))
    else:
        click.echo("To read that model, add --model.")
    click.echo(f"\n{describe(result, label='Title (not checked): ')}")
