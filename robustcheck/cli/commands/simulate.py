"""`robustcheck simulate`."""

import sys
from typing import Any

import click

from robustcheck.cli.learning import learning_options
from robustcheck.cli.options import at_option, json_option, norm_option, takes_model


@click.command("simulate")
@takes_model
@at_option
@norm_option
@click.option("--runs", type=int, help="Independent runs (default 1,000 for a game, 256 for a recursion).")
@click.option(
    "--steps", type=int, help="Iterates per run (default 2,000 for a game, 100,000 for a recursion)."
)
@click.option("--seed", type=int, default=0, help="The same seed gives the same runs (default 0).")
@learning_options("default: one that the guarantee covers", "ftrl|mirror-descent|learner")
@click.option("--step", metavar="FORMULA", help="The learner's step size in n (default 1/n).")
@click.option(
    "--updates", metavar="SCHEDULE", help="Which of the learner's players updates (default uniform)."
)
@click.option("--clock", metavar="local|global", help="What the learner's n counts (default local).")
@click.option("--trajectories", type=int, default=0, metavar="N", help="Keep the paths of the first N runs.")
@click.option(
    "--every", type=int, metavar="K", help="Keep every K-th iterate of a path (default: about 1,000)."
)
@click.option("--first-run", type=int, default=0, help="The number of the first run, to split a job.")
@click.option("--threads", type=int, help="Default: one per core. It does not affect the results.")
@click.option("--scheduler", metavar="ADDRESS", help="Share the runs out on this Dask cluster.")
@click.option("--check/--no-check", default=True, help="Certify the model and cross-check it (default).")
@click.option(
    "-o", "--output", "--csv", metavar="FILE", help="Write the paths, or else the last iterates, as CSV."
)
@click.option("--plot", metavar="FILE", help="Draw the runs to a .png, .pdf or .svg file.")
@json_option
def command(
    model: Any, at: str | None, output: str | None, plot: str | None, as_json: bool, **options: Any
) -> None:
    """Run the dynamics and hold them against the certificate. Exits with 1 if they contradict it.

    MODEL is a .toml, .nfg or .tntp file, or the name of a case study.
    """
    from robustcheck.api.simulate import simulate
    from robustcheck.reporting.runs import plot_format, save_plots

    if plot:
        plot_format(plot)
    result = simulate(model, at, **options)
    click.echo(result.to_json() if as_json else f"{result}\n", nl=False)
    if output:
        result.to_csv(output)
    if plot:
        save_plots(result.runs, plot)
    sys.exit(result.exit_status)
