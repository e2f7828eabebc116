"""Robust regions and breaking points in words."""

from typing import Any

from flint import fmpq

from robustcheck.check.certificate import Certificate
from robustcheck.formulas.reals import approximate, bounds
from robustcheck.models.documents import Document, number
from robustcheck.models.parametric.ranges import read_range
from robustcheck.reporting.terminal.layout import MOST_ROWS, columns, listing, page, show

_FAILURES = {
    "infeasible": "the point lies outside the action set of {}",
    "not-equilibrium": "{} gains by moving",
    "not-robust": "{} has a move that loses nothing to first order",
}
_CAUSES = {
    "margin": "{} loses its margin",
    "constraint": "another constraint of {} binds",
    "domain": "a kink, a pole, or an action set that changes shape",
}


def describe(certificate: Certificate) -> str:
    claims = certificate.claims
    lines = [f"Point: {_grouped(claims['point'], '=')}"]
    if claims["count"]:
        lines[0] += f"; member 0 of the family stands for all {claims['count']}"
    if certificate.question["ask"] == "region":
        lines += [f"Ranges: {_grouped(claims['ranges'], 'in')}", *_region(certificate), "", _box(claims)]
    elif claims["verdict"] == "robust":
        lines += ["", *_breaking(claims["breaking_points"])]
    else:
        lines += ["", f"Not robust at the model's values: {_failure(claims)}. It has no breaking points."]
    return page(lines)


def _grouped(entries: dict[str, str], link: str) -> str:
    """The entries, with those of one indexed name said once if they agree."""
    groups: dict[str, dict[str, str]] = {}
    for key, value in entries.items():
        groups.setdefault(key.partition("[")[0], {})[key] = value
    parts = []
    for group in groups.values():
        (first, *_, last), values = [*group] * 2, set(group.values())
        shown = {f"{first}, …, {last}": group[first]} if len(group) > 3 and len(values) == 1 else group
        parts += [f"{key} {link} {value}" for key, value in shown.items()]
    return listing(parts, MOST_ROWS)


def _block(heading: str, items: list[str]) -> list[str]:
    more = [f"… and {len(items) - MOST_ROWS:,} more (see --json)"] if len(items) > MOST_ROWS else []
    return ["", heading, *(f"  {item}" for item in items[:MOST_ROWS] + more)]


def _region(certificate: Certificate) -> list[str]:
    claims, lines = certificate.claims, []
    if claims["assumptions"] is None:
        return [
            "",
            "No formula: the provisos for one (a feasible point, smooth payoffs, convex and bounded action sets, "
            "the same binding constraints) could not be met in these ranges. A sweep decides single values.",
        ]
    if claims["assumptions"]:
        heading = "Provided that (so that the point is feasible in a valid, smooth game, and no other constraint binds)"
        lines += _block(heading, claims["assumptions"])
    scope = "where that holds" if claims["assumptions"] else "in these ranges"
    if claims["free"]:
        lines += [
            "",
            f"Never robust {scope}: a move and its opposite are both open to {listing(claims['free'])}.",
        ]
        if claims.get("stationary"):
            lines += _block("Stationary, with margin 0, exactly when", claims["stationary"])
        elif claims.get("stationary") == []:
            lines += ["The point is stationary throughout, with margin 0."]
        return lines
    if claims["region"] is None:
        return [*lines, "", f"Never robust {scope}."]
    if claims["region"]:
        lines += _block("Robust exactly when", claims["region"])
    elif claims["assumptions"]:
        lines += ["", "Robust wherever that holds."]
    terms, norm = certificate.witness["terms"], certificate.question["norm"]
    if len(terms) > 1:
        return lines + _block(f"Margin in the {norm}-norm: the least of", terms)
    return lines + _block(f"Margin in the {norm}-norm", [claims["formula"]])


def _values(values: dict[str, str]) -> str:
    return _grouped({name: show(value) for name, value in values.items()}, "=")


def _failure(claims: Document) -> str:
    return _FAILURES[claims["counterexample"]["verdict"]].format(claims["counterexample"]["player"])


def _box(claims: Document) -> str:
    if claims["verdict"] == "undecided" and claims["assumptions"] and claims["region"] == []:
        return (
            "Undecided for the ranges as a whole, since the provisos are not proved on all of them. Narrow a "
            "range to where they hold, or leave out an end, as in (0, 4]."
        )
    if claims["verdict"] == "undecided":
        return (
            "Undecided for the ranges as a whole: the conditions above were neither proved on all of them "
            "nor seen to fail. Narrower ranges may settle it."
        )
    if claims["verdict"] == "not-robust":
        return f"Not robust on all of the ranges: at {_values(claims['counterexample']['at'])}, {_failure(claims)}."
    margin = claims["margin"]
    size = show(margin["exact"]) if margin["exact"] else f"{show(margin['lower'])} to {show(margin['upper'])}"
    if not margin["exact"] and margin["upper"] == "inf":
        size = f"at least {show(margin['lower'])}"
    at = claims.get("least_at", {})
    reached = all(read_range(claims["ranges"][name], name).includes(fmpq(x)) for name, x in at.items())
    where = f", {'at' if reached else 'approached towards'} {_values(at)}" if at else ""
    return f"Robust on all of the ranges. Least margin: {size}{where}."


def _end(limit: Document) -> str:
    until, broken = limit["until"], limit["broken"]
    if until == broken or "inf" in until:
        return "no limit" if "inf" in until else show(until)
    near = approximate(fmpq(until))
    return f"≈{near}" if broken is not None and near == approximate(fmpq(broken)) else f"at least to {near}"


def distance_to_break(entry: Document, side: str) -> float:
    """How far it is to where a margin is lost, relative to the parameter's size."""
    if entry[side]["cause"] != "margin":
        return float("inf")
    value = bounds(number(entry["value"], "value")).middle
    return float(min(abs(fmpq(entry[side]["until"]) - value) / (abs(value) or 1), fmpq(10) ** 300))


def _breaking(entries: dict[str, Any]) -> list[str]:
    nearer = {
        name: min(("down", "up"), key=lambda side: distance_to_break(e, side)) for name, e in entries.items()
    }
    names = sorted(entries, key=lambda name: distance_to_break(entries[name], nearer[name]))
    rows = []
    for name in names[:MOST_ROWS]:
        entry = entries[name]
        limits = (entry["down"], entry["up"])
        causes = [_CAUSES[limit["cause"]].format(limit["player"]) for limit in limits if limit["cause"]]
        rows.append([name, show(entry["value"]), *map(_end, limits), "; ".join(dict.fromkeys(causes))])
    first = [(name, entries[name][nearer[name]]) for name in names[:1]]
    until = "".join(
        f" until {name} reaches {_end(limit)}" for name, limit in first if limit["cause"] == "margin"
    )
    table = columns(["parameter", "value", "down to", "up to", "there"], rows, len(names))
    return [
        f"Robust{until}. Each parameter may move this far with the others fixed, most critical first:",
        table,
    ]
