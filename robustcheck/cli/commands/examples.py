"""`robustcheck examples`."""

import click


@click.command("examples")
@click.argument("name", required=False)
@click.option("-o", "--output", metavar="PATH", help="The file or folder to copy to (default: here).")
def command(name: str | None, output: str | None) -> None:
    """List the bundled case studies, or copy the model of NAME out to start from."""
    from robustcheck.api.examples import examples

    found = examples(name, output)
    if isinstance(found, dict):
        width = max(map(len, found))
        click.echo("\n".join(f"{study:{width}}  {title}" for study, title in found.items()))
    else:
        click.echo(f"Wrote {found}")
