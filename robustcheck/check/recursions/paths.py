"""Refutes a growth condition by following one formula along one path.

A witness names a `component`, a point `through` and a direction `along`, both by component number and
zero where not given. Its `test` says what is looked at as t → ∞. Each function returns what went wrong.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from flint import fmpq

from robustcheck.check.certificate import require
from robustcheck.check.jobs import CountedEvaluation, spend
from robustcheck.check.stochastic.costs import extent
from robustcheck.check.stochastic.germs import CONSTANT, T, germ, order
from robustcheck.check.stochastic.witness import exact
from robustcheck.errors import DomainError, InvalidCertificate, shorten
from robustcheck.formulas.derivative import derivative
from robustcheck.formulas.expression import ONE, ZERO, Expr, Node, substitute, variable, variables, walk
from robustcheck.formulas.printing import describe
from robustcheck.formulas.reals import compare, sign
from robustcheck.models.documents import Document
from robustcheck.models.recursions.recursion import Recursion


class Path:
    """One formula on the line through + s × along."""

    def __init__(self, model: Recursion, formulas: Sequence[Expr], witness: Document) -> None:
        self.model, self.test = model, witness["test"]
        component = self.index(witness["component"])
        self.formula, self.name = formulas[component], model.variables[component].data
        spend(5 * extent(self.formula))
        self.through, self.along = self._vector(witness["through"]), self._vector(witness["along"])

    def index(self, source: Any) -> int:
        require(type(source) is int and 0 <= source < len(self.model.variables), "there is no such component")
        return source

    def _vector(self, source: Document) -> dict[Node, fmpq]:
        return {self.model.variables[self.index(int(k))]: exact(value) for k, value in source.items()}

    def point(self, s: Expr, count: Expr = ONE) -> dict[Node, Expr]:
        found = {x: self.through.get(x, ZERO) + s * self.along.get(x, ZERO) for x in variables(self.formula)}
        return found | {self.model.counter: count}

    def at(self, s: Expr, count: Expr = ONE, formula: Expr | None = None) -> Expr:
        return substitute([self.formula if formula is None else formula], self.point(s, count))[0]

    def where(self, s: Expr) -> str:
        shown = {x: substitute([v], {T: variable("t")})[0] for x, v in self.point(s).items()}
        del shown[self.model.counter]
        return (
            shorten(", ".join(f"{x.data} = {describe(value)}" for x, value in shown.items()), 80)
            or "any point"
        )

    def undefined(self) -> str:
        """u^v is held as exp(v log u), yet 0^√2 and (-1)^n have values. So such a logarithm refutes nothing."""
        value, exponents = (
            CountedEvaluation(self.point(ZERO)),
            [u.args[0] for u in walk([self.formula]) if u.op == "exp"],
        )
        for logarithm in (u for u in walk(exponents) if u.op == "log"):
            require(sign(value(logarithm.args[0])) > 0, "the base of a power is not positive at the point")
        try:
            value(self.formula)
        except DomainError as error:
            return f"of {self.name} is undefined at {self.where(ZERO)}: {error}"
        raise InvalidCertificate("the formula is defined at the point")


def _phase(source: Any) -> int:
    require(type(source) is int and 0 <= source < 4, "a phase is 0, 1, 2 or 3")
    return source


def not_lipschitz(model: Recursion, witness: Document) -> str:
    """A Lipschitz drift is defined everywhere, and its difference quotients and slopes are bounded."""
    path = Path(model, model.drift, witness)
    if path.test == "undefined":
        return f"the drift {path.undefined()}"
    if path.test == "cusp":
        quotient = T * (path.at(1 / T) - CountedEvaluation(path.point(ZERO))(path.formula))
        require(germ(quotient).exceeds(CONSTANT), "the difference quotient is not proved unbounded")
        return f"the drift of {path.name} is infinitely steep at {path.where(ZERO)}"
    require(path.test == "slope", "unknown test")
    symbol = model.variables[path.index(witness["in"])]
    slope = path.at(T, formula=derivative(path.formula, symbol))
    require(germ(slope, _phase(witness["phase"])).exceeds(CONSTANT), "the slope is not proved unbounded")
    return f"the slope in {symbol.data} of the drift of {path.name} is unbounded along {path.where(T)}"


def no_limit(model: Recursion, witness: Document) -> str:
    """Uniform convergence to a continuous h∞ would give h(through + t along)/t the limit h∞(along)."""
    path = Path(model, model.drift, witness)
    first, second = (germ(path.at(T), _phase(phase)) for phase in witness["phases"])
    if first.exceeds(order(1)):
        return f"there is no scaling limit: the drift of {path.name} outgrows t along {path.where(T)}"
    a, b = first.ratio(order(1)), second.ratio(order(1))
    require(a is not None and b is not None and compare(a, b), "h(cx)/c is not proved to oscillate")
    return f"there is no scaling limit: the drift of {path.name}, over t, oscillates along {path.where(T)}"


def too_large(model: Recursion, kind: str, witness: Document) -> str:
    """At n = t and a state of size t^power, the noise outgrows the state, or the bias keeps up with it."""
    path = Path(model, model.noise if kind == "noise" else model.bias, witness)
    if path.test == "undefined":
        return f"the {kind} {path.undefined()}"
    power = witness["power"]
    require(path.test == "growth" and type(power) is int and 0 <= power <= 64, "unknown test or power")
    found, state = germ(path.at(T**power, count=T)), order(power)
    where = f"along {path.where(T**power)}" if power else f"at {path.where(ONE)}"
    if kind == "noise":
        require(found.exceeds(state), "the noise is not proved to outgrow the state")
        return f"the noise of {path.name} outgrows 1 + ‖x‖ {where}, with n = t"
    require(found.terms and not found.below(state), "the bias is not proved to last")
    return f"the bias of {path.name}, over 1 + ‖x‖, does not tend to zero {where}, with n = t"
