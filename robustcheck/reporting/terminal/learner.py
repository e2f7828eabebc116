"""The asynchronous learner's certificate in plain words."""

from robustcheck.check.certificate import Certificate
from robustcheck.reporting.terminal.layout import MOST_ROWS, columns, show
from robustcheck.reporting.terminal.recursion import clauses, small_print, verdict

RULE = """Each player plays x = Πy, the action nearest to a score y, and at the n-th update of their own sets
  y += step(n) * (v(x) + noise - y + x),   with step(n) = {}."""


def describe(certificate: Certificate) -> str:
    claims = certificate.claims
    if claims["verdict"] == "converges":
        head = verdict(claims | {"verdict": "bounded"})
        head += "\nCONVERGES almost surely to the game's only equilibrium (Corollary 2):"
        head += f" -v is strongly monotone, with modulus {show(claims['modulus'])}."
    elif claims["bounded"]:
        head = "UNDECIDED: the scores are bounded almost surely, but -v is not proved strongly monotone."
    else:
        head = verdict(claims)
    parts = [RULE.format(certificate.question["step"]), head, clauses(claims)]
    if entry := claims["equilibrium"]:
        rows = [(name, show(value)) for name, value in list(entry["point"].items())[:MOST_ROWS]]
        kind = "robust" if entry["verdict"] == "robust" else "not robust, which this learner does not need"
        parts.append(
            f"The equilibrium is {kind}:\n{columns(('variable', 'value'), rows, len(entry['point']))}"
        )
    return "\n\n".join([*parts, small_print(claims, "the noise has mean zero given the past")])
