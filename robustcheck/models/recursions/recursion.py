"""A stochastic recursion: algorithm (2) of "A Note on Stability in Asynchronous Stochastic Approximation"."""

from dataclasses import dataclass
from typing import ClassVar

from robustcheck.formulas.expression import Expr, Node
from robustcheck.models.documents import Document, Stated
from robustcheck.models.recursions.schedule import Schedule


@dataclass(frozen=True, eq=False, repr=False)
class Recursion(Stated):
    """An update of component i is  x[i] += step(n) * (drift[i](x) + noise[i](x, n) * ξ + bias[i](x, n)).

    ξ has mean 0 and variance 1 given the past. With the local clock n counts that component's updates,
    and is 1 at its first; with the global clock it counts the steps of the whole algorithm, from 1.
    """

    kind: ClassVar[str] = "recursion"
    title: str
    variables: tuple[Node, ...]  # the components, in the model's order; `.data` is the name
    drift: tuple[Expr, ...]  # h, in `variables`
    noise: tuple[Expr, ...]  # standard deviations, in `variables` and `counter`
    bias: tuple[Expr, ...]  # the error term, in `variables` and `counter`
    counter: Node  # n
    step: Expr  # in `counter`
    schedule: Schedule
    clock: str  # "local" or "global"
    start: tuple[Expr, ...]  # numbers; zero unless the model says otherwise
    rounding: dict[str, int]  # how many rows of probabilities were read "as_fractions" or "rescaled"
    source: Document

    def __repr__(self) -> str:
        return f"<recursion: {len(self.variables):,} components>"

    @property
    def names(self) -> list[str]:
        return [symbol.data for symbol in self.variables]
