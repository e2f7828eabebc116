"""The simulation's part of a report."""

from functools import partial
from typing import NamedTuple

from robustcheck.check.certificate import Certificate
from robustcheck.models.documents import Document
from robustcheck.models.learning.setup import Setup
from robustcheck.reporting.figures import evidence as plots
from robustcheck.reporting.latex.maths import equals, number
from robustcheck.reporting.latex.parts import Figure
from robustcheck.reporting.latex.tables import table
from robustcheck.reporting.latex.text import Tex, prose, tex
from robustcheck.reporting.terminal.learning import setup_text
from robustcheck.simulation.runs import Job, Outcome

_LAWS = {
    "geometric": " The dashed line has the proved limiting slope; its height is fitted.",
    "power": " The dashed line is the proved limiting power law.",
    "finite-time": " Arrival in finitely many steps is proved.",
}


class Evidence(NamedTuple):
    """Runs and their findings. Those of a game have a `setup`, and may test a learning certificate."""

    outcome: Outcome
    job: Job
    setup: Setup | None = None
    guarantee: Certificate | None = None


def _summary(evidence: Evidence, kind: str) -> Tex:
    outcome, job, setup, _ = evidence
    summary = tex("There were %s runs of %s steps", f"{job.runs:,}", f"{job.steps:,}")
    if setup:
        where = " at the model's own parameter values" * (kind == "parametric")
        step = equals("\\gamma", number(setup.step_size or "0"))
        summary = tex("%s%s, of %s, at the step size $%s$.", summary, where, prose(setup_text(setup)), step)
    else:
        drawn = outcome.settings.get("distribution")
        summary = tex(
            "%s of the algorithm above%s.", summary, prose(f", with {drawn} noise") if drawn else ""
        )
    if pairs := outcome.settings.get("learning_pairs"):
        summary = tex("%s Pairs that learnt their route shares: %s.", summary, f"{pairs:,}")
    if failed := int((~outcome.runs.finite).sum()):
        summary = tex("%s Of these, %s overflowed or met an undefined value.", summary, f"{failed:,}")
    return summary


def _figures(evidence: Evidence, kind: str) -> list[Figure]:
    runs, claims = evidence.outcome.runs, evidence.guarantee.claims if evidence.guarantee else {}
    caption = "Simulated: a few of the runs" + ", with the certified point dashed" * (runs.target is not None)
    if kind == "network":
        caption = "Simulated: in a few of the runs, the shares of the routes that change most"
    names = evidence.outcome.settings.get("routes", {})
    draw = partial(plots.draw_paths, runs, names, kind in ("network", "recursion", "mdp", "learner"))
    found = [Figure("trajectories", Tex(f"{caption}."), draw)]
    if "rays" in claims and evidence.setup and runs.finite.all():
        caption = "Simulated distance from $x^*$." + _LAWS.get(claims["rate"]["law"], "")
        draw = partial(plots.draw_rate, runs, claims, float(evidence.setup.step_exponent))
        found.append(Figure("distance", Tex(caption), draw))
        if runs.exit_step is not None and runs.exit_step.size:
            caption = "the runs that have left the region of the guarantee"
            draw = partial(plots.draw_exits, runs, claims)
        else:
            caption = "the runs that will still stray past the tolerance"
            draw = partial(plots.draw_stragglers, runs, claims["envelope"])
        found.append(Figure("exits", Tex(f"Simulated: {caption}, against the proved bound."), draw))
    elif kind != "network":
        what = "the size of the iterates" if runs.target is None else "the distance from the certified point"
        draw = partial(plots.draw_distance, runs)
        found.append(Figure("distance", Tex(f"Simulated: {what}. No rate is claimed."), draw))
    return [figure._replace(per_row=max(2, len(found))) for figure in found]


def cross_check(evidence: Evidence, kind: str) -> Document:
    """The values for report.tex. `kind` is that of the certificate under report."""
    rows = [(prose(found.claim), found.verdict, prose(found.detail)) for found in evidence.outcome.findings]
    return {
        "verdict": evidence.outcome.cross_check,
        "summary": _summary(evidence, kind),
        "findings": table(("Claim", "Verdict", "What the runs show"), rows) if rows else Tex(),
        "figures": _figures(evidence, kind),
        "seed": evidence.job.seed,
    }
