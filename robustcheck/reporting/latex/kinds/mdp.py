"""The report on average-reward Q-learning: communication, the optimality equation, and the gain."""

from functools import partial
from typing import Any

from flint import fmpq, fmpz

from robustcheck.check.certificate import Certificate
from robustcheck.check.mdps.bellman import equation_of
from robustcheck.check.mdps.rule import drift
from robustcheck.formulas.expression import variable
from robustcheck.formulas.reals import approximate
from robustcheck.models.documents import Document
from robustcheck.models.recursions.mdp import MDP
from robustcheck.reporting.figures.flows import draw_flow
from robustcheck.reporting.latex import stability
from robustcheck.reporting.latex.maths import equals, inline, interval, number, symbol, vector
from robustcheck.reporting.latex.models import named_values
from robustcheck.reporting.latex.parts import Content, Figure, Sheet
from robustcheck.reporting.latex.tables import MOST_ROWS, table
from robustcheck.reporting.latex.text import Tex, join, tex


def _pairs(model: MDP) -> tuple[Tex, Sheet]:
    places = [(s, a, k) for s in model.states for a, k in enumerate(model.pairs(s))]
    rows = []
    for s, a, k in places[:MOST_ROWS]:
        moves = model.transitions[k]
        targets = (tex("%s ($%s$)", t, number(p)) if j < 5 else "" for j, (t, p) in enumerate(moves))
        rows.append(
            (
                s,
                a,
                inline(number(model.rewards[k])),
                inline(number(model.holding_times[k])),
                join(targets, most=5),
            )
        )
    header = ("State", "Action", Tex("Reward $r$"), Tex("Time $\\tau$"), Tex("Next states ($P$)"))
    full = (
        (s, a, model.rewards[k], model.holding_times[k], t, p)
        for s, a, k in places
        for t, p in model.transitions[k]
    )
    names = ("state", "action", "reward", "holding_time", "next_state", "probability")
    return table(header, rows, len(places)), Sheet("transitions", names, full)


def _reference(model: MDP) -> Tex:
    f = model.reference
    level = symbol(model.names[f.pair]) if f.kind == "entry" else f"\\{f.kind}_{{s,a}} Q_{{s,a}}"
    return Tex(level if f.weight == 1 else f"{number(f.weight)}\\,{level}")


def _decimal(numerator: fmpz, denominator: fmpz) -> str:
    """A long fraction, without the cost of reducing it."""
    spare = max(0, min(numerator.bit_length(), denominator.bit_length()) - 128)
    return approximate(fmpq(numerator >> spare, denominator >> spare), 12)


def _values(model: MDP, witness: Document) -> tuple[Tex, Sheet]:
    """Each state's relative value, and what each action earns against it."""
    equation = equation_of(model, witness)
    scale, ranks = equation.denominator, witness["ranks"]
    rows = [
        (
            s,
            ranks[s],
            inline(number(fmpq(equation.numerators[s], scale))),
            join((inline(number(equation.rate(s, k) / scale)) for k in model.pairs(s)), most=4),
            equation.tight[s][0] - model.first[s],
        )
        for s in model.states[:MOST_ROWS]
    ]
    header = ("State", "Rank", Tex("$v(s)$"), Tex("$g(s, a)$ for $a = 0, 1, \\dots$"), "Best")
    full = (
        (
            s,
            ranks[s],
            _decimal(equation.numerators[s], scale),
            k - model.first[s],
            _decimal(rate.p, rate.q * scale),
        )
        for s, (k, *_) in enumerate(equation.tight)
        for rate in [equation.rate(s, k)]
    )
    return table(header, rows, len(ranks)), Sheet(
        "states", ("state", "rank", "value", "best_action", "rate"), full
    )


def _draw(model: MDP, ax: Any) -> None:
    draw_flow(list(map(variable, model.names)), drift(model, rewards=False), None, "$h_\\infty$", ax)


def content(certificate: Certificate) -> Content:
    model, claims, witness = certificate.model, certificate.claims, certificate.witness
    (pairs, sheet), (point, sheets) = _pairs(model), stability.limit_point(claims)
    states, more = _values(model, witness) if "ranks" in witness else (None, None)
    gain = claims["gain_bounds"] and (
        equals("g", number(claims["gain"]))
        if claims["gain"]
        else Tex(f"g \\in {interval(claims['gain_bounds'], 9)}")
    )
    values = stability.assumptions(claims) | {
        "model": model,
        "pairs": pairs,
        "names": named_values({"parameters": model.document().get("parameters", {})}),
        "timing": stability.timing(model, "pair"),
        "reference": _reference(model),
        "states": states,
        "transient": any(witness.get("ranks", ())),
        "sets": [join(sorted(witness.get(key, ())), most=12) for key in ("closed", "avoiding")],
        "gain": gain,
        "policy": claims["policy"] and vector(map(str, claims["policy"])),
        "point": point,
    }
    facts = stability.facts(claims | {"scaling_limit": None}) + ([("gain", gain)] if gain else [])
    caption = "The flow of $h_\\infty$" + " in the first two entries of $Q$, with the others at $0$" * (
        len(model.rewards) > 2
    )
    figure = Figure("flow", Tex(f"{caption}."), partial(_draw, model), per_row=2)
    return Content(values, facts, [figure], [sheet, *([more] if more else []), *sheets])
