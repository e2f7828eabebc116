"""The certificate of average-reward Q-learning on a Markov or semi-Markov decision process.

h(Q) = (r + P max Q - Q)/τ - f(Q) is piecewise linear, and h∞ is h without r. The origin is globally stable
for h∞ exactly when the process is weakly communicating, and then Corollary 2 applies as well.
"""

from functools import partial
from typing import Any

from flint import fmpq

from robustcheck.check.certificate import require
from robustcheck.check.jobs import job
from robustcheck.check.mdps.bellman import Bellman, equation_of
from robustcheck.check.spelling import fields
from robustcheck.check.stochastic.clauses import Finding, conclude
from robustcheck.check.stochastic.graphs import strong_classes
from robustcheck.check.stochastic.steps import timing
from robustcheck.check.stochastic.witness import stated
from robustcheck.errors import Undecided, shorten
from robustcheck.formulas import expression as ex
from robustcheck.formulas.expression import Expr
from robustcheck.formulas.intervals import Interval
from robustcheck.formulas.printing import to_text
from robustcheck.models.documents import Document
from robustcheck.models.recursions.mdp import MDP

MAX_FORMULAS = 100  # pairs, for writing out h∞
MAX_LIMIT = 2000  # pairs, for writing out the limit


def drift(model: MDP, rewards: bool = True) -> list[Expr]:
    """h, or h∞ when the rewards are left out, in variables named like the model's components."""
    q, f = list(map(ex.variable, model.names)), model.reference
    best = [ex.extremum("max", [q[k] for k in model.pairs(state)]) for state in model.states]
    level = q[f.pair] if f.kind == "entry" else ex.total(q) if f.kind == "sum" else ex.extremum(f.kind, q)
    return [
        (ex.linear(((p, best[t]) for t, p in row), reward * int(rewards)) - own) / time - f.weight * level
        for row, reward, time, own in zip(
            model.transitions, model.rewards, model.holding_times, q, strict=True
        )
    ]


@job()
def derive(model: Any, question: Document, witness: Document) -> Document:
    require(isinstance(model, MDP), "the model is not a decision process")
    fields(question, "question")
    witness = fields(witness, "witness", optional=("ranks", "closed", "avoiding", "policy", "values"))
    f = model.reference
    lipschitz = 2 / min(model.holding_times) + f.weight * (len(model.rewards) if f.kind == "sum" else 1)
    findings = {
        "1i": Finding("proved", f"h is Lipschitz with constant {shorten(lipschitz)} in the maximum norm"),
        "1ii": _communicating(model, witness["ranks"]) if "ranks" in witness else _divided(model, witness),
        "2i": Finding("proved", "sampling the next state adds noise of at most K(1 + ‖Q‖)"),
        "2ii": _holding(model),
    }
    claims = conclude(model, findings | timing(model))
    printed = partial(to_text, known={})
    formulas = map(printed, drift(model, rewards=False)) if len(model.rewards) <= MAX_FORMULAS else None
    claims |= {
        "lipschitz": str(lipschitz),
        "scaling_limit": formulas and dict(zip(model.names, formulas, strict=True)),
        "convergence": "set" if claims["verdict"] == "bounded" else "unproved",
    } | dict.fromkeys(("limit", "gain", "gain_bounds", "policy"))
    return claims | _optimum(model, witness, claims["verdict"] == "bounded") if "ranks" in witness else claims


def _communicating(model: MDP, ranks: Any) -> Finding:
    """The states of rank 0 are closed and strongly connected; elsewhere every action may lower the rank."""
    whole = isinstance(ranks, list) and all(type(rank) is int and rank >= 0 for rank in ranks)
    require(whole and len(ranks) == len(model.states), "the ranks are not one whole number per state")
    for state, rank in enumerate(ranks):
        for pair in model.pairs(state):
            reached = [ranks[target] for target, _ in model.transitions[pair]]
            require(min(reached) < rank or not max(reached), f"an action in state {state} does not descend")
    inner = {state: model.targets(model.pairs(state)) for state in model.states if ranks[state] == 0}
    require(len(strong_classes(inner)) == 1, "the closed class is not strongly connected")
    others = len(ranks) - len(inner)
    rest = f", and every policy leaves the other {others}" if others else ""
    return Finding(
        "proved", f"the process is weakly communicating: {len(inner)} state(s) reach one another{rest}"
    )


def _divided(model: MDP, witness: Document) -> Finding:
    """No action leaves `closed`, and some policy never leaves `avoiding`."""
    closed, avoiding = set(witness["closed"]), set(witness["avoiding"])
    states = all(type(s) is int and s in model.states for s in closed | avoiding)
    require(states and closed and avoiding and not closed & avoiding, "expected two disjoint sets of states")
    for kept, actions in ((closed, all), (avoiding, any)):
        stays = (actions(model.targets([k]) <= kept for k in model.pairs(s)) for s in kept)
        require(all(stays), "a set of states can be left")
    return Finding(
        "refuted",
        f"the process is not weakly communicating: state {min(closed)} never leads to state {min(avoiding)}, "
        "from which a policy can stay away for ever, so h∞ has rest points other than 0",
        "restart from terminal states, or drop the states that cannot be reached",
    )


def _holding(model: MDP) -> Finding:
    """The bias is (1/T - 1/τ) times the temporal difference, and the estimate T tends to max(τ, floor)."""
    if model.holding_floor is None:
        return Finding("proved", "there is no bias")
    for state in model.states:
        for pair in model.pairs(state):
            idle = len(model.pairs(state)) == 1 and model.transitions[pair] == ((state, fmpq(1)),)
            if model.holding_times[pair] < model.holding_floor and (model.rewards[pair] or not idle):
                reason = (
                    f"the floor keeps the estimated holding time of {model.names[pair]} above the true one"
                )
                return Finding("refuted", reason, f"set holding_floor to {min(model.holding_times)} or less")
    return Finding("proved", "the estimated holding times converge, and their floor is positive")


def _optimum(model: MDP, witness: Document, bounded: bool) -> Document:
    equation = equation_of(model, witness)
    gain = equation.gain
    claims: Document = {"gain_bounds": list(map(str, stated(gain)))}
    if gain.low == gain.high:
        claims["gain"] = str(gain.low)
        claims["policy"] = [pairs[0] - model.first[s] for s, pairs in enumerate(equation.tight)]
        if bounded and equation.unique():
            claims["convergence"] = "point"
            claims["limit"] = _limit(equation) if len(model.rewards) <= MAX_LIMIT else None
    return claims


def _limit(equation: Bellman) -> Document | None:
    try:
        sides = [list(map(str, stated(Interval(q, q)))) for q in equation.solution()]
    except Undecided:
        return None
    return dict(zip(equation.model.names, sides, strict=True))
