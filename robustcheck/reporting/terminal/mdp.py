"""A decision process's certificate in plain words."""

from robustcheck.check.certificate import Certificate
from robustcheck.reporting.terminal.layout import listing, show
from robustcheck.reporting.terminal.recursion import clauses, outcome, small_print, verdict


def describe(certificate: Certificate) -> str:
    claims, model = certificate.claims, certificate.model
    timed = model.holding_floor is not None
    algorithm = "RVI" if model.algorithm == "rvi" else "Differential"
    process = f"{'semi-Markov' if timed else 'Markov'} decision process"
    size = f"{len(model.states):,} state(s) and {len(model.rewards):,} state-action pair(s)"
    parts = [f"{algorithm} Q-learning on a {process} with {size}.", verdict(claims), clauses(claims)]
    if (other := "eta" if model.algorithm == "rvi" else "reference") in model.document()["mdp"]:
        parts[0] += f"\nThe key {other} belongs to the other algorithm, and is not used."
    if claims["gain_bounds"]:
        low, high = claims["gain_bounds"]
        if claims["gain"] is None:
            text = f"The optimal gain lies in [{show(low)}, {show(high)}]; the process is too large to solve exactly."
        else:
            text = f"Optimal gain: {show(low)} per {'unit of time' if timed else 'step'}"
            text += " (exact in --json)." if show(low).startswith("≈") else "."
            text += f"\nOptimal action in each state: {listing(map(str, claims['policy']), 30)}."
        if claims["verdict"] == "bounded":
            estimate = "f(Q)" if model.algorithm == "rvi" else "The reward estimate"
            text += f"\n{estimate} converges to that gain almost surely."
        parts.append(text)
    parts += outcome(
        claims, len(model.rewards), "the solutions Q of the optimality equation with f(Q) = gain"
    )
    drawn = "next states and holding times" if timed else "next states"
    return "\n\n".join([*parts, small_print(claims, f"{drawn} are drawn afresh at every update")])
