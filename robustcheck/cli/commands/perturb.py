"""`robustcheck perturb`."""

from typing import Any

import click

from robustcheck.cli.options import at_option, norm_option, takes_model


@click.command("perturb")
@takes_model
@click.option("--size", required=True, metavar="NUMBER", help="How far the new game may be from this one.")
@click.option("--metric", default="gradient", metavar="gradient|payoff", help="What the size bounds.")
@at_option
@norm_option
@click.option("-o", "--output", metavar="FILE", help="Write the model to FILE instead of printing it.")
def command(model: Any, size: str, metric: str, at: str | None, norm: str, output: str | None) -> None:
    """Write the nearby game that is worst for a point, as a model file."""
    import tomli_w

    from robustcheck.api.certify import certify
    from robustcheck.api.perturb import perturb
    from robustcheck.models.files import write_file

    game = perturb(model, size, metric=metric, at=at, norm=norm)
    text, verdict = tomli_w.dumps(game.document()), certify(game, norm=norm).verdict
    if output:
        write_file(output, text)
    else:
        click.echo(text, nl=False)
    click.echo(f"The point's verdict in the new game: {verdict}", err=not output)
