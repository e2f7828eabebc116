"""A simulation and its cross-check, in words."""

import textwrap

from robustcheck.errors import printable, shorten
from robustcheck.formulas.reals import approximate
from robustcheck.formulas.syntax import literal
from robustcheck.reporting.terminal.layout import MOST_ROWS, columns
from robustcheck.simulation.runs import CONSISTENT, CONTRADICTS, INCONCLUSIVE, Job, Outcome

_HEADLINES = {
    CONSISTENT: "the runs agree with the certificate. That is evidence, not proof.",
    CONTRADICTS: "the runs disagree with the certificate.",
    INCONCLUSIVE: "these runs neither bear out a claim nor rule one out.",
}


def _wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(
        text, 100, initial_indent=indent, subsequent_indent=indent + "  ", break_on_hyphens=False
    )


def _setting(value: object) -> str:
    exact = literal(value) if isinstance(value, str) else None
    return shorten(value, 40) if exact is None else approximate(exact)


def describe(outcome: Outcome, job: Job, title: str) -> str:
    runs, parts = outcome.runs, [title] if title else []
    settings = (
        key.replace("_", " ") + ("" if value is True else f" {_setting(value)}")
        for key, value in outcome.settings.items()
        if value is not False and isinstance(value, str | int | float)
    )
    size = f"{job.runs:,} run{'s' * (job.runs > 1)} of {job.steps:,} step{'s' * (job.steps > 1)}"
    parts.append(_wrapped(f"{size} with seed {job.seed}: {', '.join(settings)}."))
    if len(failed := runs.failed_at[~runs.finite]):
        rest = " The means leave them out." if runs.finite.any() else ""
        parts.append(
            f"{len(failed):,} of the runs overflowed or became undefined, the first at step {failed.min():,}.{rest}"
        )
    if runs.finite.any():
        means, deviations = runs.final_mean, runs.final_deviation
        rows = [[name, f"{means[name]:.6g}", f"{deviations[name]:.3g}"] for name in runs.names[:MOST_ROWS]]
        parts.append("Last iterates:\n" + columns(["variable", "mean", "deviation"], rows, len(runs.names)))
    if outcome.findings:
        lines = [f"Cross-check: {outcome.cross_check}; {_HEADLINES[outcome.cross_check]}"]
        lines += [_wrapped(f"{each.claim}: {each.verdict}. {each.detail}", "  ") for each in outcome.findings]
        parts.append("\n".join(lines))
    return "\n".join(map(printable, "\n\n".join(parts).split("\n")))
