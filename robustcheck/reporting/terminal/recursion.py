"""A recursion's certificate in plain words. Decision processes and learners share most of it."""

import textwrap

from flint import fmpq

from robustcheck.check.certificate import NOTE, Certificate
from robustcheck.errors import shorten
from robustcheck.formulas.reals import approximate
from robustcheck.models.documents import Document
from robustcheck.reporting.terminal.layout import MOST_ROWS, columns, listing, show

WIDTH = 110


def label(clause: str) -> str:
    return f"{clause[0]}({clause[1:]})" if clause[0].isdigit() else f"the {clause}"


def needed_clauses(claims: Document, status: str) -> list[str]:
    """The clauses with this status that the certificate's theorem needs."""
    synchronous = claims["theorem"] == "synchronous"
    found = [clause for clause, own in claims["assumptions"].items() if own == status]
    return [clause for clause in found if not synchronous or clause[0] in "12" or clause == "3i"]


def verdict(claims: Document) -> str:
    statuses, synchronous = claims["assumptions"], claims["theorem"] == "synchronous"
    if claims["verdict"] == "hypothesis-fails":
        return (
            f"HYPOTHESIS FAILS: {listing(map(label, claims['failed']))}. "
            "The theorem is silent; this does not show that the iterates diverge."
        )
    if claims["verdict"] == "undecided":
        needed = needed_clauses(claims, "undecided")
        return f"UNDECIDED: {listing(map(label, needed))} could be neither proved nor refuted."
    assumed = [label(clause) for clause, status in statuses.items() if status == "assumed"]
    source = "the synchronous Borkar–Meyn theorem" if synchronous else "Theorem 1 (asynchronous updates)"
    return f"BOUNDED almost surely, by {source}{f', if you grant {listing(assumed)}' if assumed else ''}."


def clauses(claims: Document) -> str:
    note, lines = claims[NOTE], []
    for clause, reason in note["reasons"].items():
        status = claims["assumptions"].get(clause, "refuted")
        if (
            status in ("refuted", "undecided")
            and claims["theorem"] == "synchronous"
            and clause in ("3ii", "3iii")
        ):
            reason = "not needed when every step updates every component"
        elif status != "proved" and claims["verdict"] == "bounded" and clause == "3i":
            reason += "; the synchronous theorem needs only its two sums, which are proved"
        elif clause in note["repairs"]:
            reason += f". Repair: {note['repairs'][clause]}"
        head = f"  {label(clause).removeprefix('the '):7} {status:10}"
        lines.append(textwrap.fill(reason, WIDTH, initial_indent=head, subsequent_indent=" " * len(head)))
    return "\n".join(["Assumptions", *lines])


def enclosures(sides: Document) -> str:
    def value(low: str, high: str) -> str:
        if low == high or "inf" in low + high:
            return show(low) if low == high else "not enclosed"
        centre, radius = (fmpq(high) + fmpq(low)) / 2, (fmpq(high) - fmpq(low)) / 2
        return f"≈{approximate(centre, 10)} (enclosed to ±{approximate(radius, 2)})"

    rows = [(name, value(*side)) for name, side in list(sides.items())[:MOST_ROWS]]
    return columns(("component", "limit"), rows, len(sides))


def outcome(claims: Document, size: int, zeros: str = "the zeros of h") -> list[str]:
    """What Theorems 2 and 3 and Corollary 2 add to boundedness."""
    if claims["verdict"] != "bounded":
        return []
    if claims["convergence"] == "point":
        text = "The iterates converge almost surely to one point (Corollary 2)"
        text += f":\n{enclosures(claims['limit'])}" if claims["limit"] else "."
    elif claims["convergence"] == "set":
        text = f"The iterates converge almost surely to a compact set, {zeros} (Corollary 2)."
        text += "\nIt may hold more than one point."
    else:
        text = (
            "Convergence to a zero of h is not proved. The iterates approach a compact, connected, internally\n"
            "chain transitive invariant set of dx/dt = h(x), which may be a cycle (Theorem 2)."
        )
    field = f"h(x)/{size}" if size > 1 else "h(x)"
    return [text, f"In the time Σα over all updates, the iterates track dx/dt = {field} (Theorem 3)."]


def small_print(claims: Document, assumed: str) -> str:
    lines = [f"Taken from the model, not checked: {assumed}."]
    if count := claims["rounded_rows"]["as_fractions"]:
        lines.append(
            f"{count:,} row(s) summed to 1 only up to rounding; read as simple fractions, such as 1/3."
        )
    if count := claims["rounded_rows"]["rescaled"]:
        lines.append(f"{count:,} row(s) summed to 1 only up to rounding; each was divided by its sum.")
    return "\n".join(lines)


def describe(certificate: Certificate) -> str:
    claims = certificate.claims
    parts = [verdict(claims), clauses(claims)]
    if limit := claims["scaling_limit"]:
        rows = [(name, shorten(formula, 90)) for name, formula in limit.items()]
        parts.append(columns(("component", "scaling limit h∞"), rows))
    parts += outcome(claims, len(certificate.model.variables))
    return "\n\n".join([*parts, small_print(claims, "the noise has mean zero given the past")])
