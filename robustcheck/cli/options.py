"""Options and output that several commands share. Nothing heavy is imported until a command runs."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from robustcheck.errors import InputError

if TYPE_CHECKING:
    from robustcheck.api.result import Result

Command = Callable[..., None]

at_option = click.option("--at", metavar="POINT", help='The point, as in "x=1,y=1/2" or "q=[4,4,0]".')
norm_option = click.option("--norm", default="2", metavar="1|2|inf", help="The norm on moves (default 2).")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")
output_option = click.option("-o", "--output", metavar="FILE", help="Also write the certificate to FILE.")


def takes_model(function: Command) -> Command:
    """Add the MODEL argument with its options, and pass the loaded model as the first argument."""

    @click.argument("model")
    @click.option("--set", "changes", multiple=True, metavar="NAME=VALUE", help="Override a parameter.")
    @click.option("--trips", metavar="FILE", help="The demand of a TNTP network.")
    @click.option("--toll-weight", metavar="NUMBER", help="Cost per unit of toll in a TNTP network.")
    @click.option("--length-weight", metavar="NUMBER", help="Cost per unit of length in a TNTP network.")
    @wraps(function)
    def loaded(model: str, changes: tuple[str, ...], **options: Any) -> None:
        from robustcheck.api.load import load
        from robustcheck.models.documents import assignments

        tntp = {name: options.pop(name) for name in ("trips", "toll_weight", "length_weight")}
        refuse_overwriting(options.get("output"), model, tntp["trips"])
        parameters = assignments(",".join(changes), "--set") if changes else None
        function(load(model, parameters, **tntp), **options)

    return loaded


def refuse_overwriting(output: str | None, *inputs: str | None) -> None:
    from os.path import isfile, samefile

    if output and isfile(output) and any(name and isfile(name) and samefile(output, name) for name in inputs):
        raise InputError(f"{output} is an input of this command; choose another output")


def emit(result: "Result", as_json: bool, output: str | None) -> None:
    """Save and print a result."""
    if output:
        result.save(output)
    click.echo(result.to_json() if as_json else f"{result}\n", nl=False)
