"""The certificate of a recursion: Assumptions 1 to 4 clause by clause, and what follows from them.

The results are those of "A Note on Stability in Asynchronous Stochastic Approximation without
Communication Delays": Theorems 1 to 3 and Corollary 2.
"""

from typing import Any

from robustcheck.check.certificate import require
from robustcheck.check.jobs import job
from robustcheck.check.recursions import paths
from robustcheck.check.recursions.convergence import convergence
from robustcheck.check.recursions.fields import Field
from robustcheck.check.recursions.noise import Growth
from robustcheck.check.recursions.scaling import Scaling
from robustcheck.check.recursions.stability import stability
from robustcheck.check.spelling import fields
from robustcheck.check.stochastic.clauses import Finding, conclude
from robustcheck.check.stochastic.steps import timing
from robustcheck.check.stochastic.witness import exact
from robustcheck.errors import shorten
from robustcheck.formulas.printing import to_text
from robustcheck.models.documents import Document
from robustcheck.models.recursions.recursion import Recursion

WITNESS = ("lipschitz", "not_lipschitz", "stability", "no_limit", "noise", "bias", "convergence")
MAX_FORMULA = 100_000  # characters of one component of h∞

_STABLE = {
    "signs": "its signs",
    "eigenvalues": "an exact test of its eigenvalues",
    "max-norm": "a weighted maximum norm",
    "quadratic": "a quadratic Lyapunov function",
    "piecewise-quadratic": "a piecewise quadratic Lyapunov function",
    "polar": "its rays and turns in the plane",
}
_UNSTABLE = {
    "signs": "it does not point inwards on both sides of 0",
    "eigenvalues": "an eigenvalue has a real part that is not negative",
    "quadratic": "a quadratic form that falls along the flow is negative somewhere",
    "piecewise-quadratic": "a piecewise quadratic function stays negative along a solution",
    "ray": "h∞(z) = λz with λ ≥ 0 at z = ({})",
    "enclosed-ray": "h∞(z) = λz with λ > 0 near z = ({})",
    "polar": "a turn about the origin does not shrink the state",
    "volume": "its divergence is nowhere negative",
}


def scaling_limit(field: Field) -> Field | None:
    if not field.defined():
        return None
    limits = Scaling(field.slopes.sizes).each(field.h)
    return None if limits is None else Field(field.variables, limits, field.slopes)


@job()
def derive(model: Any, question: Document, witness: Document) -> Document:
    require(isinstance(model, Recursion), "the model is not a recursion")
    fields(question, "question")
    witness = fields(witness, "witness", optional=WITNESS)
    field = Field(model.variables, model.drift)
    limit = scaling_limit(field) if "stability" in witness else None
    findings = {"1i": _lipschitz(model, field, witness), "1ii": stable_origin(model, limit, witness)}
    claims = conclude(model, findings | disturbances(model, witness) | timing(model))
    kind, box = "unproved", None
    if limit and "convergence" in witness and claims["verdict"] == "bounded":
        kind, box = convergence(field, limit, witness["convergence"])
    formulas = [to_text(h, MAX_FORMULA) for h in limit.h] if limit else [None]
    held = box and all(side.bounded for side in box.values())
    return claims | {
        "lipschitz": str(exact(witness["lipschitz"])) if "lipschitz" in witness else None,
        "scaling_limit": None if None in formulas else dict(zip(model.names, formulas, strict=True)),
        "convergence": kind,
        "limit": {x.data: list(map(str, box[x])) for x in model.variables} if box and held else None,
    }


def _lipschitz(model: Recursion, field: Field, witness: Document) -> Finding:
    if "lipschitz" in witness:
        require(field.lipschitz() <= exact(witness["lipschitz"]), "the Lipschitz constant is not proved")
        return Finding("proved", f"h is Lipschitz with constant {witness['lipschitz']} in the maximum norm")
    repair = "clip the quantity that makes it steep, as in max(-10, min(10, x))"
    if "not_lipschitz" in witness:
        return Finding("refuted", paths.not_lipschitz(model, witness["not_lipschitz"]), repair)
    what = "bounds the slopes of h" if field.defined() else "proves that h is defined everywhere"
    return Finding("undecided", f"no rule {what}, within the limit on work", repair)


def stable_origin(model: Recursion, limit: Field | None, witness: Document) -> Finding:
    if "no_limit" in witness:
        return Finding("refuted", paths.no_limit(model, witness["no_limit"]), "clip the term that causes it")
    if "stability" not in witness:
        return Finding("undecided", "no rule gives the scaling limit h∞, within the limit on work")
    require(limit is not None, "no rule gives the scaling limit")
    blocks = witness["stability"]
    answers = stability(limit, blocks) if limit else []
    for wanted in (False, None):
        if wanted in answers:
            block = blocks[answers.index(wanted)]
            names = shorten(", ".join(model.variables[k].data for k in block["components"]))
            if wanted is None:
                return Finding(
                    "undecided", f"neither a Lyapunov function nor a refutation was found for h∞ in {names}"
                )
            ray = shorten(", ".join(shorten(entry, 8) for entry in block.get("direction", ())))
            reason = f"the origin is not stable for h∞ in {names}: {_UNSTABLE[block['method']].format(ray)}"
            return Finding("refuted", reason, "add a linear pull to the origin, -k*x, to those components")
    methods = dict.fromkeys(_STABLE[block["method"]] for block in blocks)
    return Finding("proved", f"the origin is globally stable for h∞, by {' and '.join(methods)}")


def disturbances(model: Recursion, witness: Document) -> dict[str, Finding]:
    """The findings on Assumption 2."""
    growth = Growth(model.counter)
    bounded = "the noise is at most K(1 + ‖x‖)", "keep the noise below a multiple of 1 + abs(x)"
    dying = (
        "the bias is at most δ(n)(1 + ‖x‖) with δ(n) → 0",
        "write it into the drift, or let it fall with n",
    )
    found = {}
    for clause, kind, formulas, holds, (claim, repair) in (
        ("2i", "noise", model.noise, growth.linear, bounded),
        ("2ii", "bias", model.bias, growth.vanishing, dying),
    ):
        if kind in witness:
            found[clause] = Finding("refuted", paths.too_large(model, kind, witness[kind]), repair)
        elif all(map(holds, dict.fromkeys(formulas))):
            found[clause] = Finding("proved", claim if any(formulas) else f"there is no {kind}")
        else:
            found[clause] = Finding("undecided", f"no rule shows that {claim}", repair)
    return found
