"""Proposes paths along which a drift, a noise or a bias breaks its growth condition."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product
from typing import Any

from flint import fmpq

from robustcheck.check.recursions.fields import Field
from robustcheck.errors import DomainError
from robustcheck.formulas.expression import Expr, Node, variables, walk
from robustcheck.formulas.intervals import Interval, Ranges
from robustcheck.formulas.polynomial import affine
from robustcheck.models.documents import Document
from robustcheck.models.recursions.recursion import Recursion

MAX_FORMULAS, MAX_VARIABLES = 4, 4  # looked at, among the suspects and in each of them
FAR = fmpq(2) ** 64
DEEP = 6  # nested products and powers
Vector = dict[str, str]


class _Suspect:
    """One formula, with the points and directions worth trying on it."""

    def __init__(self, model: Recursion, component: int, formula: Expr) -> None:
        self.component = component
        place = {x: k for k, x in enumerate(model.variables)}
        nodes = [node for node in walk([formula]) if not node.constant]
        curved = [node for node in nodes if node.op not in ("var", "add")]
        ordered = [place[x] for x in dict.fromkeys(variables(*curved) + variables(formula)) if x in place]
        self.moving = ordered[:MAX_VARIABLES]
        self.waves = any(node.op in ("sin", "cos") for node in nodes)
        axes = [{str(k): sign} for k in self.moving for sign in ("1", "-1")]
        mixed = [
            {str(k): str(signs[n % 2]) for n, k in enumerate(ordered)} for signs in product((1, -1), repeat=2)
        ]
        self.directions: list[Vector] = axes + (mixed if len(ordered) > 1 else [])
        self.bases: list[Vector] = [{}, {str(k): "1" for k in ordered}]
        self.edges: list[Vector] = []  # where an affine part vanishes, and on both sides of it
        for node in islice((node for node in nodes if node.op == "add"), 20):
            line: Any = affine(node)
            if line and len(line[0]) and isinstance(line[1], fmpq):
                symbol, slope = next(iter(line[0].items()))
                if symbol in place and not isinstance(slope, Node):
                    self.edges += [
                        {str(place[symbol]): str(-line[1] / slope + shift)} for shift in (0, 1, -1)
                    ]

    def witness(self, test: str, through: Vector, along: Vector, **more: Any) -> Document:
        return {"test": test, "component": self.component, "through": through, "along": along, **more}

    def undefined(self) -> Iterator[Document]:
        far = [{k: f"{value}000" for k, value in direction.items()} for direction in self.directions]
        return (
            self.witness("undefined", point, {}) for point in self.bases + self.directions + self.edges + far
        )


def _suspects(model: Recursion, formulas: Sequence[Expr], components: Iterable[int]) -> Iterator[_Suspect]:
    return (_Suspect(model, k, formulas[k]) for k in islice(components, MAX_FORMULAS))


def steep(model: Recursion, components: Iterable[int]) -> Iterator[Document]:
    for suspect in _suspects(model, model.drift, components):
        yield from suspect.undefined()
        phases = range(2 if suspect.waves else 1)
        for base, direction, k, phase in product(suspect.bases, suspect.directions, suspect.moving, phases):
            yield suspect.witness("slope", base, direction, phase=phase, **{"in": k})
        for base, direction in product(suspect.bases + suspect.edges[::3], suspect.directions):
            yield suspect.witness("cusp", base, direction)


def without_limit(model: Recursion, components: Iterable[int]) -> Iterator[Document]:
    for suspect in _suspects(model, model.drift, components):
        for base, direction in product(suspect.bases, suspect.directions):
            for phases in ([0, 1], [1, 0]) if suspect.waves else ([0, 0],):
                yield suspect.witness("limit", base, direction, phases=phases)


def growing(model: Recursion, formulas: Sequence[Expr], components: Iterable[int]) -> Iterator[Document]:
    for suspect in _suspects(model, formulas, components):
        yield from suspect.undefined()
        for power, direction in product((0, 1, 8, 64), suspect.directions or [{}]):
            yield suspect.witness("growth", {}, direction, power=power)


def exploding(field: Field) -> list[int]:
    """The components that are modest near 0 and overflow further out, as an iterated polynomial does.

    The rules for slopes and for h∞ would fail on them, and slowly.
    """
    depths: dict[Node, int] = {}
    for node in walk(field.h):
        depths[node] = (node.op in ("mul", "pow")) + max((depths[u] for u in node.children), default=0)
    if max(depths.values(), default=0) <= DEEP:
        return []

    def sizes(at: fmpq) -> list[Interval]:
        ranges = Ranges(dict.fromkeys(field.variables, Interval(at, at)))
        return [ranges(h).absolute() for h in field.h]

    try:
        probes = zip(sizes(FAR**-16), sizes(FAR), sizes(-FAR), strict=True)
    except DomainError:
        return []
    return [k for k, (near, *far) in enumerate(probes) if near.high < FAR and max(far).low > FAR**100]


def outwards(model: Recursion, components: list[int], test: str) -> Iterator[Document]:
    """Paths from the origin for the test "slope" or "limit", which is all that an exploding drift needs."""
    for suspect in _suspects(model, model.drift, components):
        for direction in suspect.directions:
            own = {"phases": [0, 0]} if test == "limit" else {"phase": 0, "in": int(next(iter(direction)))}
            yield suspect.witness(test, {}, direction, **own)
