"""`robustcheck sweep`."""

from typing import Any

import click

from robustcheck.cli.learning import learning_options
from robustcheck.cli.options import at_option, model_options, norm_option, read_changes


@click.command("sweep")
@model_options
@click.option(
    "--grid",
    multiple=True,
    metavar="NAME=VALUES",
    help='An axis: a=10..30:21, b=0.01..10:31:log or "n=[2,5,10]". Default: the [ranges] table.',
)
@click.option("--points", type=int, default=21, help="Values on an axis that gives no count (default 21).")
@at_option
@norm_option
@click.option("-o", "--output", metavar="FILE", help="Write the CSV to FILE, and resume if interrupted.")
@click.option("--plot", metavar="FILE", help="Draw the phase diagram to a .png, .pdf or .svg file.")
@click.option("--restart", is_flag=True, help="Discard an unfinished sweep to the same FILE.")
@click.option("--time-limit", type=float, metavar="SECONDS", help="Leave a cell undecided after this.")
@click.option("--workers", type=int, help="Local processes (default: one per core).")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option("--simulate", is_flag=True, help="Also simulate each cell; the options below need it.")
@click.option("--runs", type=int, help="Runs per cell (default 64).")
@click.option("--steps", type=int, help="Iterates per run (default 2,000; 20,000 for a recursion).")
@click.option("--seed", type=int, help="The same for every cell (default 0).")
@click.option("--tolerance", type=float, help="How close counts as converged (default 0.05).")
@learning_options("default 0.1")
def command(model: str, changes: tuple[str, ...], grid: tuple[str, ...], **options: Any) -> None:
    """Map verdicts and margins over a grid of parameters, for any kind of model.

    Without -o the CSV goes to standard output, and the summary to standard error.
    """
    from robustcheck.api.sweep import sweep

    result = sweep(model, ",".join(grid) or None, parameters=read_changes(changes), **options)
    if options["output"] is None:
        click.echo(result.csv(), nl=False)
    click.echo(result, err=options["output"] is None)
