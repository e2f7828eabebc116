import sys
from typing import Any

import click

from robustcheck.cli.options import at_option, emit, json_option, output_option, takes_model


@click.command("guarantee")
@takes_model
@at_option
@click.option("--confidence", metavar="P", help="The probability of convergence to reach (default 0.99).")
@click.option("--tolerance", metavar="DISTANCE", help="Bound the steps to come this close (default 0.001).")
@click.option("--step-size", metavar="NUMBER", help="Your step size. Left out, it is solved for.")
@click.option("--step-exponent", metavar="Q", help="Step t is step-size / t^Q (default 0).")
@click.option("--start", metavar="POINT", help="Your first action. Left out, a region is solved for.")
@click.option("--dual-start", metavar="SCORES", help="Your first scores y, in place of --start.")
@click.option("--algorithm", metavar="ftrl|mirror-descent", help="The default is ftrl.")
@click.option("--regularizer", metavar="NAME|FORMULA", help="euclidean, entropy, sqrt or a kernel in x.")
@click.option("--two-sided", is_flag=True, help="On a box, apply the kernel at both bounds.")
@click.option("--feedback", metavar="gradient|exact|payoff", help="The default is gradient.")
@click.option("--noise", metavar="NUMBER", help="The noise level (default 1, or 0 with payoff feedback).")
@click.option("--distribution", metavar="gaussian|uniform|sign", help="The default is gaussian.")
@click.option("--radius", metavar="NUMBER", help="The first sampling radius. Left out, it is solved for.")
@click.option("--radius-exponent", metavar="P", help="Radius t is radius / t^P (default 1/4).")
@click.option("--pivot", metavar="POINT", help="The inner point that sampling leans on.")
@json_option
@output_option
def command(model: Any, at: str | None, as_json: bool, output: str | None, **options: Any) -> None:
    """Prove which step size and start make learning converge, how surely and how fast.

    MODEL is a game: a .toml or .nfg file, or the name of a case study.
    """
    from robustcheck.api.guarantee import guarantee

    result = guarantee(model, at, **options)
    emit(result, as_json, output)
    sys.exit(result.exit_status)
