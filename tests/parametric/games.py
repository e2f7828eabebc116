"""Small parametric games, and a reading of formulas that does not go through the parametric code."""

import operator

from robustcheck.formulas.reals import Evaluation, bounds, sign
from robustcheck.models.documents import new_scope, plain

POSITIVE = "(0, inf)"
RELATIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def cournot(payoff="q[i]*(a - b*Q) - c*q[i]", **parameters):
    firm = {
        "for": "i in range(n)",
        "variables": ["q[i]"],
        "constraints": ["0 <= q[i] <= K"],
        "payoff": payoff,
    }
    return {
        "parameters": {"n": 3, "a": 20, "b": "1/2", "c": 2, "K": 4} | parameters,
        "definitions": {"Q": "sum(q[j] for j in range(n))"},
        "players": {"firm": firm},
        "point": {"q": "K"},
    }


def one_player(payoff, constraints=("0 <= x <= 1",), point=None, **parameters):
    point = point or {"x": 1}
    player = {"variables": list(point), "constraints": list(constraints), "payoff": payoff}
    return {"parameters": parameters, "players": {"p": player}, "point": point}


def value_of(formula, values):
    return bounds(Evaluation({})(new_scope({"parameters": plain(values)}).expression(formula))).middle


def holds(inequalities, values):
    scope = new_scope({"parameters": plain(values)})
    return inequalities is not None and all(
        RELATIONS[op](sign(Evaluation({})(left - right)), 0)
        for text in inequalities
        for left, op, right in scope.comparisons(text)({})
    )
