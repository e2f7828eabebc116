"""`robustcheck report`."""

from typing import Any

import click

from robustcheck.cli.options import at_option, model_options, read_changes


@click.command("report")
@model_options
@click.option("-o", "--output", required=True, metavar="DIR", help="The folder to write into.")
@at_option
@click.option("--norm", metavar="1|2|inf", help="The norm on moves (default 2).")
@click.option("--fragment", is_flag=True, help="Write only the proposition and proof, for \\input.")
@click.option("--pdf/--no-pdf", default=True, help="Build the PDF if TeX is installed (the default).")
@click.option("--simulate/--no-simulate", default=True, help="Include the cross-check (the default).")
@click.option("--runs", type=int, help="Runs of the cross-check.")
@click.option("--steps", type=int, help="Steps of each run.")
@click.option("--seed", type=int, default=0, help="The random seed (default 0).")
def command(model: str, changes: tuple[str, ...], **options: Any) -> None:
    """Write a LaTeX report on MODEL, or on a certificate's file."""
    from robustcheck.api.report import report

    written = report(model, parameters=read_changes(changes), **options)
    if written.cross_check:
        click.echo(f"Cross-check: {written.cross_check}")
    click.echo(f"Wrote {written.tex}" + (f" and {written.pdf}" if written.pdf else ""))
    if options["pdf"] and not options["fragment"] and not written.pdf:
        click.echo(
            "No TeX engine is on the PATH, so there is no PDF; run pdflatex on report.tex, or use Overleaf.",
            err=True,
        )
