"""The options of a learning setup, for every command that takes one. An option left out is None."""

from collections.abc import Callable

import click

from robustcheck.cli.options import Command


def learning_options(open_step: str, algorithms: str = "ftrl|mirror-descent") -> Callable[[Command], Command]:
    """`open_step` says what the command does without a step size."""
    options = (
        click.option("--algorithm", metavar=algorithms, help="The update (default ftrl)."),
        click.option(
            "--regularizer", metavar="euclidean|entropy|sqrt", help="Or a kernel, as a formula in x."
        ),
        click.option(
            "--two-sided", is_flag=True, default=None, help="On a box, apply the kernel at both bounds."
        ),
        click.option("--step-size", metavar="NUMBER", help=f"γ ({open_step})."),
        click.option("--step-exponent", metavar="Q", help="Vanishing steps γ/t^Q (default 0)."),
        click.option("--start", metavar="POINT", help="The first action."),
        click.option("--dual-start", metavar="SCORES", help="The first scores y, in place of --start."),
        click.option(
            "--feedback", metavar="gradient|exact|payoff", help="What is observed (default gradient)."
        ),
        click.option(
            "--noise", metavar="NUMBER", help="The size of the noise (default 1; 0 for payoff feedback)."
        ),
        click.option("--distribution", metavar="gaussian|uniform|sign", help="Its shape (default gaussian)."),
        click.option("--radius", metavar="NUMBER", help="The first sampling radius of payoff feedback."),
        click.option("--radius-exponent", metavar="P", help="The radius falls like 1/t^P (default 1/4)."),
        click.option("--pivot", metavar="POINT", help="The inner point towards which samples are pulled."),
    )

    def decorate(function: Command) -> Command:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate
