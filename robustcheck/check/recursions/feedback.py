"""A Lipschitz field as a linear system with bounded feedback, which spares listing its pieces.

The rate of h along a direction z is `rows` · (z, δ). Each extra coordinate δ belongs to a channel, and
δ² ≤ Σ (f · (z, δ))² over that channel's forms f, which hold earlier coordinates only.
"""

from typing import Any

from flint import fmpq, fmpq_mat

from robustcheck.check.certificate import require
from robustcheck.check.jobs import spend
from robustcheck.check.recursions.fields import Field
from robustcheck.check.recursions.forms import Form, combine, stack
from robustcheck.check.recursions.slopes import Term
from robustcheck.check.stochastic.shapes import Directions
from robustcheck.errors import Undecided
from robustcheck.formulas import expression as ex
from robustcheck.formulas.expression import HALF, ONE, Expr, Node

MAX_CHANNELS = 400


class Feedback:
    """The rows and channels of a field. Raises Undecided past MAX_CHANNELS.

    `kinks_only` says that the field was built from sums, abs, max and min alone. If it is also
    homogeneous, then h(z) = rows · (z, δ) exactly, with each δ the absolute value of its one form.
    """

    def __init__(self, field: Field) -> None:
        self.size, self.kinks_only = len(field), True
        self.channels: list[list[Form]] = []
        self._slopes, self._own = field.slopes, frozenset(field.variables)
        self._forms: dict[Node, Form] = {symbol: {k: ONE} for k, symbol in enumerate(field.variables)}
        self._kinks: dict[Any, Form] = {}
        self._directions = Directions()
        field.require_lipschitz()
        self.rows = [self._form(entry) for entry in field.h]

    @property
    def width(self) -> int:
        return self.size + len(self.channels)

    def _form(self, expression: Expr) -> Form:
        if not isinstance(expression, Node):
            return {}
        return self._forms.get(expression) or ex.fold(expression, self._rule, self._forms, self._below)

    def _terms(self, node: Node) -> list[Term]:
        return [] if self._own.isdisjoint(self._slopes.support(node)) else self._slopes.terms[node] or []

    def _below(self, node: Node) -> list[Node]:
        return [u for term in self._terms(node) for _, u in term.members if isinstance(u, Node)]

    def _rule(self, node: Node) -> Form:
        terms = self._terms(node)
        if (
            terms
            and node.kinked
            and node.op in ("abs", "max", "min")
            and all(map(self._slopes.lipschitz, node.args))
        ):
            return self._extremum(node)
        self.kinks_only &= not terms or (node.op == "add" and all(map(self._slopes.lipschitz, node.args)))
        return combine(map(self._term, terms))

    def _extremum(self, node: Node) -> Form:
        """max(a, b) = (a + b + |a - b|)/2, so kinks in the same place share one channel."""
        args = (node.args[0], -node.args[0]) if node.op == "abs" else node.args
        op, side = ("min", -HALF) if node.op == "min" else ("max", HALF)
        best = self._form(args[0])
        for k in range(1, len(args)):
            other = combine([(-ONE, best)]) if node.op == "abs" else self._form(args[k])
            spend(k)
            gap, form = ex.extremum(op, args[:k]) - args[k], combine([(ONE, best), (-ONE, other)])
            kink: Form = {}
            if form and isinstance(gap, Node):
                scale, base, shift = self._directions(gap)
                if (key := (base, shift / scale)) not in self._kinks:
                    self._kinks[key] = self._channel([combine([(1 / scale, form)])])
                kink = combine([(abs(scale), self._kinks[key])])
            elif form:
                kink = self._channel([form])
            best = combine([(HALF, best), (HALF, other), (side, kink)])
        return best

    def _term(self, term: Term) -> tuple[fmpq, Form]:
        """Its rate, as a factor and a form."""
        if len(term.members) == 1 and not term.p:
            return term.members[0][0], self._form(term.members[0][1])
        forms = [combine([(c, self._form(u))]) for c, u in term.members]
        if term.p:  # Below p = 2, the p-norm is at most the number of entries times the 2-norm.
            return ONE if term.p >= 2 else fmpq(len(forms)), self._channel(forms)
        found = forms[0]
        for other in forms[1:]:
            radius = self._channel([combine([(HALF, found), (-HALF, other)])])
            found = combine([(HALF, found), (HALF, other), (ONE, radius)])
        return ONE, found

    def _channel(self, forms: list[Form]) -> Form:
        """A form for a number no larger than the length of `forms`, scaled so that they have entries up to 1."""
        if not any(forms):
            return {}
        if len(self.channels) == MAX_CHANNELS:
            raise Undecided(f"there are more than {MAX_CHANNELS} nonlinear terms")
        scale = max(abs(value) for form in forms for value in form.values())
        self.channels.append([combine([(1 / scale, form)]) for form in forms if form])
        return {self.width - 1: scale}


def linear_part(field: Field) -> fmpq_mat:
    """The rational A of a field Ax + b, in which b may hold the other variables."""
    system = Feedback(field)
    require(not system.channels, "the block is not linear, or has an irrational coefficient")
    return stack(system.rows, len(field))
