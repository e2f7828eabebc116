"""What the reports on recursions, decision processes and learners share: the schedule and the assumptions."""

from typing import Any

from robustcheck.check.certificate import NOTE
from robustcheck.models.documents import Document
from robustcheck.reporting.decimals import outwards
from robustcheck.reporting.latex.maths import equals, formula, inline, interval, number, symbol, vector
from robustcheck.reporting.latex.parts import Sheet, stated
from robustcheck.reporting.latex.tables import table
from robustcheck.reporting.latex.text import Tex, join, prose, tex
from robustcheck.reporting.terminal.recursion import label, needed_clauses

REQUIREMENTS = {
    "1i": r"$h$ is Lipschitz",
    "1ii": r"$h(cx)/c \to h_\infty(x)$, for which $0$ is globally stable",
    "2i": r"centred noise, of variance $O(1 + \|x\|^2)$",
    "2ii": r"bias $o(1)(1 + \|x\|)$",
    "3i": r"$\sum\alpha = \infty$, $\sum\alpha^2 < \infty$, $\alpha$ falls in the end",
    "3ii": r"$\alpha_{[xn]}/\alpha_n$ is bounded",
    "3iii": r"$\sum_0^{[yn]}\alpha \big/ \sum_0^n\alpha \to 1$",
    "4i": r"each component has a share of the updates",
    "4ii": r"the components' sums of steps have limiting ratios",
    "clock": r"each component counts its own updates",
}
_SCHEDULES = {
    "all": "Every step updates every %s.",
    "round-robin": "The steps update one %s each, in turn.",
    "independent": "Each step updates one %s, drawn afresh with the probabilities",
    "markov": "Each step updates one %s, chosen by a Markov chain whose rows are",
    "behaviour": "Each step updates the %s that a path visits; state by state, it draws actions with the probabilities",
    "adaptive": "The model does not say which %s a step updates.",
}


def timing(model: Any, unit: str) -> Tex:
    """The step size, clock and update sets in words. `unit` names what is updated."""
    schedule, size = model.schedule, len(model.names)
    count = tex("that %s's own updates", unit) if model.clock == "local" else Tex("all steps")
    rows = []
    for k, row in enumerate(schedule.rows[:4]):
        weights, width = dict(row), len(model.pairs(k)) if schedule.kind == "behaviour" else size
        rows.append(inline(vector(number(weights.get(j, "0")) if j < 10 else "" for j in range(width))))
    listed = tex(" %s.", join([*rows, *[""] * len(schedule.rows[4:])], most=4)) if rows else Tex()
    first = tex(
        "The step size is $\\alpha_n = %s$, where $n = 1, 2, \\dots$ counts %s.", formula(model.step), count
    )
    return tex("%s %s%s", first, tex(_SCHEDULES[schedule.kind], unit), listed)


def _clauses(claims: Document) -> Tex:
    rows, synchronous = [], claims["theorem"] == "synchronous"
    for clause, reason in claims[NOTE]["reasons"].items():
        status = claims["assumptions"].get(clause, "refuted")
        if synchronous and status != "proved" and clause[0] in "34" and clause not in claims["failed"]:
            if clause != "3i":
                reason += "; not needed when every step updates every component"
            elif claims["verdict"] == "bounded" or claims.get("bounded"):
                reason += "; only the two sums are needed here, and they are proved"
        shown = status if status == "proved" else tex("\\textbf{%s}", status)
        rows.append((label(clause).removeprefix("the "), Tex(REQUIREMENTS[clause]), shown, prose(reason)))
    return table(("", "Requirement", "Status", "Reason"), rows)


def assumptions(claims: Document) -> Document:
    """The values for stability.tex and its kin."""
    unsettled = needed_clauses(claims, "undecided")
    repairs: dict[str, list[str]] = {}
    for clause in (*claims["failed"], *unsettled):
        if repair := claims[NOTE]["repairs"].get(clause):
            repairs.setdefault(repair, []).append(_named(clause))
    return {
        "clauses": _clauses(claims),
        "synchronous": claims["theorem"] == "synchronous",
        "failed": join(map(_named, claims["failed"]), " and "),
        "unsettled": join(map(_named, unsettled), " and "),
        "granted": join(map(_named, needed_clauses(claims, "assumed")), " and "),
        "repairs": [(join(clauses, " and "), prose(repair)) for repair, clauses in repairs.items()],
    }


def _named(clause: str) -> str:
    return "the requirement of a local clock" if clause == "clock" else f"Assumption {label(clause)}"


def limit_point(claims: Document) -> tuple[Tex, list[Sheet]]:
    """The enclosure of the limit as a list of statements, and in full if that list is cut."""
    sides = claims["limit"] or {}
    shown = (inline(_within(name, side)) if k < 6 else "" for k, (name, side) in enumerate(sides.items()))
    rows = ((name, *outwards(side, 17)) for name, side in sides.items())
    return join(shown, most=6), [Sheet("limit", ("component", "lower", "upper"), rows)] if sides else []


def _within(name: str, side: list[str]) -> Tex:
    ends = interval(side, 9)
    return equals(symbol(name), ends) if side[0] == side[1] else Tex(f"{symbol(name)} \\in {ends}")


def facts(claims: Document) -> list[tuple[str, str]]:
    rows = [stated("verdict", claims["verdict"]), stated("convergence", claims["convergence"])]
    if claims["failed"]:
        rows.append(stated("fails", ", ".join(map(label, claims["failed"]))))
    if limits := list((claims.get("scaling_limit") or {}).values()):
        rows.append(
            (
                "scaling limit",
                f"h_\\infty = {vector(formula(h) if k < 9 else '' for k, h in enumerate(limits))}",
            )
        )
    if sides := list((claims.get("limit") or {}).items()):
        shown: list[str] = [_within(name, side) for name, side in sides[:4]] + ["\\dots"] * (len(sides) > 4)
        rows.append(("limit", ",\\ ".join(shown)))
    return rows
