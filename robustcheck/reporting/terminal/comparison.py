"""Whether a point survives in another game."""

from robustcheck.check.certificate import Certificate
from robustcheck.models.loading import from_document
from robustcheck.reporting.terminal.layout import page
from robustcheck.reporting.terminal.point import describe_claims, margin_text

HEADLINES = {
    "survives": "SURVIVES: the point is an equilibrium of the other game.",
    "destroyed": "DESTROYED: the point is no equilibrium of the other game.",
    "undecided": "UNDECIDED: the point's status in the other game was not proved.",
}


def describe(certificate: Certificate) -> str:
    claims, lines = certificate.claims, [HEADLINES[certificate.claims["verdict"]]]
    if (gap := claims["distance"]) is None:
        lines.append(
            "The action sets are not written alike, so the distance between the games is not bounded."
        )
    else:
        size = margin_text(gap | {"exact": gap["lower"] if gap["lower"] == gap["upper"] else None})
        lines.append(f"The distance between the games is {size} in the {gap['norm']}-norm.")
    if claims["original"]["verdict"] == "robust" and gap:
        margin = margin_text(claims["original"]["margin"])
        lines.append(
            f"That is below the margin {margin}, which alone proves survival."
            if claims["within_margin"]
            else f"That is not proved to be below the margin {margin}, so the point was checked directly."
        )
    other = from_document(certificate.question["other"])  # Its players and actions have names of their own.
    return page([*lines, "", "In the other game:", describe_claims(other, claims["other"])])
