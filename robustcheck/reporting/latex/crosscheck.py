"""The simulation's part of a report."""

from functools import partial
from typing import Any

from robustcheck.models.documents import Document
from robustcheck.reporting.latex.parts import Figure, table
from robustcheck.reporting.latex.text import Tex, join, tex
from robustcheck.reporting.runs import plot_distance, plot_trajectories


def cross_check(simulation: Any) -> tuple[Document, list[Figure]]:
    """The values for report.tex, and the figures of the runs."""
    runs, job = simulation.runs, simulation.job
    settings = [
        f"{key.replace('_', ' ')} {value}"
        for key, value in simulation.settings.items()
        if isinstance(value, str | int | float) and value is not False
    ]
    summary = tex("There were %s runs of %s steps", f"{job.runs:,}", f"{job.steps:,}")
    summary = tex("%s, with %s." if settings else "%s%s.", summary, join(settings, most=16))
    if failed := int((~runs.finite).sum()):
        summary = tex("%s Of these, %s overflowed or met an undefined value.", summary, f"{failed:,}")
    rows = [(finding.claim, finding.verdict, finding.detail) for finding in simulation.findings]
    findings = table(("Claim", "Verdict", "What the runs show"), rows) if rows else Tex()
    figures = [
        Figure("trajectories", Tex("Simulated: some of the runs."), partial(plot_trajectories, runs)),
        Figure(
            "distance",
            Tex("Simulated: the distance of the runs from the target."),
            partial(plot_distance, runs),
        ),
    ]
    return {
        "verdict": simulation.cross_check,
        "summary": summary,
        "findings": findings,
        "seed": job.seed,
    }, figures
