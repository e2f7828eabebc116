"""Options and output that several commands share. Nothing heavy is imported until a command runs."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from robustcheck.api.result import Result

Command = Callable[..., None]

at_option = click.option("--at", metavar="POINT", help='The point, as in "x=1,y=1/2" or "q=[4,4,0]".')
norm_option = click.option("--norm", default="2", metavar="1|2|inf", help="The norm on moves (default 2).")
trips_option = click.option("--trips", metavar="FILE", help="The demand of a TNTP network.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")
output_option = click.option("-o", "--output", metavar="FILE", help="Also write the certificate to FILE.")


def model_options(function: Command) -> Command:
    """Add the MODEL argument, and the options that say how to read it."""
    for option in (
        click.option("--length-weight", metavar="NUMBER", help="Cost per unit of length in a TNTP network."),
        click.option("--toll-weight", metavar="NUMBER", help="Cost per unit of toll in a TNTP network."),
        trips_option,
        click.option("--set", "changes", multiple=True, metavar="NAME=VALUE", help="Override a parameter."),
        click.argument("model"),
    ):
        function = option(function)
    return function


def read_changes(changes: tuple[str, ...], option: str = "--set") -> dict[str, str] | None:
    from robustcheck.models.documents import assignments

    return assignments(",".join(changes), option) if changes else None


def takes_model(function: Command) -> Command:
    """`model_options`, passing the loaded model as the first argument in their place."""

    @model_options
    @wraps(function)
    def loaded(model: str, changes: tuple[str, ...], **options: Any) -> None:
        from robustcheck.api.load import load, take_tntp
        from robustcheck.models.files import check_outputs

        tntp = take_tntp(options)
        files = [option.name for option in click.get_current_context().command.params if _is_output(option)]
        check_outputs(
            [options[name] for name in files if name and options[name] is not None], model, tntp["trips"]
        )
        function(load(model, read_changes(changes), **tntp), **options)

    return loaded


def _is_output(option: click.Parameter) -> bool:
    return option.name in ("output", "plot", "recursion") and option.metavar != "DIR"


def emit(result: "Result", as_json: bool, output: str | None) -> None:
    """Save and print a result."""
    if output:
        result.save(output)
    click.echo(result.to_json() if as_json else f"{result}\n", nl=False)
