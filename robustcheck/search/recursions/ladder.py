"""The searches for stability and for convergence, block by block and cheapest first."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from robustcheck.check.recursions import convergence, stability
from robustcheck.check.recursions.contraction import pushes
from robustcheck.check.recursions.feedback import Feedback
from robustcheck.check.recursions.fields import Field
from robustcheck.check.stochastic.graphs import strong_classes
from robustcheck.check.stochastic.witness import exact
from robustcheck.errors import Undecided
from robustcheck.formulas.expression import ONE, ZERO, Node, walk
from robustcheck.formulas.intervals import Interval
from robustcheck.models.documents import Document
from robustcheck.search.recursions.attempts import FAILURES, decimals, first_accepted, fractions

SMALL = 16  # components, up to which the exact test of eigenvalues is the quickest
DENSE_ROW = 8  # components in one formula
MAX_DENSE = 2000  # components, for anything that needs a Jacobian
FLOW_WORK = 1_000_000  # terms evaluated in following the flow
GLANCE = 60  # steps of the flow, after which a ray that grows has mostly shown itself


def blocks(field: Field) -> list[list[int]]:
    """The strongly connected sets of components, each after those that it depends on."""
    place = {x: k for k, x in enumerate(field.variables)}
    graph: dict[Node, Sequence[Node]] = {x: [] for x in field.variables}
    graph |= {
        node: node.children for node in walk(field.h)
    }  # Through the formulas, a shared sum is one node.
    graph |= {x: [h] for x, h in zip(field.variables, field.h, strict=True) if isinstance(h, Node)}
    found = (sorted(place[node] for node in nodes if node in place) for nodes in strong_classes(graph))
    return list(filter(None, found))


def _feedback(field: Field) -> Feedback | None:
    with suppress(Undecided):
        return Feedback(field) if len(field) <= MAX_DENSE else None
    return None


def _unit_weights(field: Field) -> Document:
    return {"method": "max-norm", "weights": ["1"] * len(field)}


def stability_witness(limit: Field) -> tuple[list[Document], bool]:
    """A method for each block, where one is found, and whether they prove that all are stable."""
    found, answers = [], list[bool]()

    def check(block: Field, witness: Document) -> None:
        answers.append(stability.METHODS[witness["method"]](block, witness))

    for components in blocks(limit):
        block = limit.part(components).alone()
        witness = (
            None if answers[-1:] == [False] else first_accepted(_stability(block), partial(check, block))
        )
        found.append({"components": components, "method": None} | (witness or {}))
    return found, len(answers) == len(found) and all(answers)


def _stability(field: Field) -> Iterator[Document]:
    size = len(field)
    if size == 1:
        yield {"method": "signs"}
    system = _feedback(field)
    linear = system is not None and not system.channels
    if linear and size <= SMALL:
        yield {"method": "eigenvalues"}
    yield _unit_weights(field)
    yield {"method": "volume"}
    import numpy as np

    from robustcheck.search.recursions import cones, contraction, numerics, rays

    yield from rays.plain_rays(size)
    if system and linear and size <= convergence.MAX_AFFINE:
        yield from contraction.by_eigenvectors(system)
        yield from contraction.closed_forms(system)
        yield {"method": "eigenvalues"}
    yield from contraction.weights(field)
    if system and system.width <= convergence.MAX_AFFINE:
        yield from contraction.closed_forms(system)
    if size > MAX_DENSE:
        return
    function, terms = numerics.as_function(field), sum(len(node.args) for node in walk(field.h))
    scale = numerics.natural_units(system)[0][:size] if system else np.ones(size)
    most = max(30, min(4000 if size <= 4 else 600, FLOW_WORK // (20 * terms)))
    for steps in (GLANCE, most) if most > 2 * GLANCE else (most,):
        growth, points = numerics.fastest_growth(function, scale, steps=steps)
        if growth > 0 or steps == most:
            yield from rays.rays(field, function, points[:, : 24 if size <= SMALL else 3], scale)
    if system:
        yield from contraction.program(system)
        if system.kinks_only:
            with suppress(Undecided):
                yield from cones.piecewise_quadratics(system, growth, points[:, 0])
    if size == 2:
        yield from ({"method": "polar", "cells": count} for count in (64, 512, 4096))


def convergence_witness(field: Field, limit: Field) -> Document | None:
    box: dict[Node, Interval] = {}
    found = []

    def check(block: Field, witness: Document) -> None:
        box.update(convergence.enclose_zero(block, box, witness))

    if convergence.is_own_limit(field, limit, [ZERO] * len(field)):
        return {"centre": ["0"] * len(field)}
    for components in blocks(field):
        block = field.part(components)
        if (witness := first_accepted(_convergence(block, box), partial(check, block))) is None:
            return first_accepted(_whole(field), partial(convergence.convergence, field, limit))
        found.append({"components": components} | witness)
    return {"blocks": found}


def _whole(field: Field) -> Iterator[Document]:
    from robustcheck.search.recursions import numerics

    if len(field) <= MAX_DENSE:
        yield {"centre": fractions(numerics.rest_point(numerics.as_function(field), len(field)))}
    yield {"weights": ["1"] * len(field)}


def _convergence(field: Field, earlier: dict[Node, Interval]) -> Iterator[Document]:
    yield {"method": "affine"}
    import numpy as np

    from robustcheck.search.recursions import numerics

    others = field.support().intersection(earlier)
    function = numerics.as_function(
        field, {x: float(earlier[x].middle) if earlier[x].bounded else 0.0 for x in others}
    )
    point = numerics.rest_point(function, len(field)) if len(field) <= MAX_DENSE else np.zeros(len(field))
    centre, simple = decimals(point), fractions(point)
    with suppress(*FAILURES):
        if not any(
            value.magnitude for value in convergence.values_at(field, earlier, list(map(exact, simple)))
        ):
            centre = simple
    yield _unit_weights(field) | {"centre": centre}
    if len(field) == 1:
        for digits in range(14, -3, -1) if pushes(field, [ONE])[0] <= 0 else ():
            radius = 10.0**-digits * (1 + abs(point[0]))
            yield {
                "method": "monotone",
                "low": decimals(point[0] - radius),
                "high": decimals(point[0] + radius),
            }
        return
    if (
        len(field) <= convergence.MAX_AFFINE
        and np.linalg.eigvals(numerics.linearise(function, point)[1]).real.max() > 1e-6
    ):
        return
    yield from (witness | {"centre": centre} for witness in _contractions(field))


def _contractions(field: Field) -> Iterator[Document]:
    """Weights come first, except in a smooth, dense field, where they are dear and seldom exist."""
    from robustcheck.search.recursions import contraction

    late = all(
        isinstance(h, Node) and not h.kinked and len(field.slopes.support(h)) > DENSE_ROW for h in field.h
    )
    if not late:
        yield from contraction.weights(field)
    system = _feedback(field)
    system = system if system and system.width <= convergence.MAX_AFFINE else None
    if system:
        yield from contraction.closed_forms(system)
    if late:
        yield from contraction.weights(field)
    if system:
        yield from contraction.program(system)
