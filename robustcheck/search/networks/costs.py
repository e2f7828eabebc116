"""All link costs at once, in floating point."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from robustcheck.formulas.expression import Expr, Node, walk
from robustcheck.formulas.floats import operate
from robustcheck.formulas.reals import to_float

Shape = tuple[tuple[str, tuple[int, ...]], ...]  # each operation, with the earlier results that it takes
LARGEST = 1e150  # Costs are cut off here, so that sums and products with flows stay finite.


class LinkCosts:
    """Formulas that differ only in their numbers are evaluated together, as arrays."""

    def __init__(self, costs: Sequence[Expr]) -> None:
        groups: dict[Shape, tuple[list[int], list[list[float]]]] = {}
        for link, cost in enumerate(costs):
            shape, numbers = _shape(cost)
            links, rows = groups.setdefault(shape, ([], []))
            links.append(link)
            rows.append(numbers)
        self._groups = [(shape, np.array(links), np.array(rows).T) for shape, (links, rows) in groups.items()]

    def __call__(self, flows: np.ndarray) -> np.ndarray:
        """The cost of each link at its flow."""
        costs = np.empty(len(flows))
        with np.errstate(all="ignore"):
            for shape, links, numbers in self._groups:
                costs[links] = _run(shape, numbers, np.maximum(flows[links], 0))
        return np.maximum(np.fmin(costs, LARGEST), 0)  # NaN counts as the largest.


def _shape(cost: Expr) -> tuple[Shape, list[float]]:
    steps: list[tuple[str, tuple[int, ...]]] = []
    numbers: list[float] = []
    places: dict[Node, int] = {}

    def place(part: Expr) -> int:
        if isinstance(part, Node) and not part.constant:
            return places[part]
        numbers.append(to_float(part))
        steps.append(("number", ()))
        return len(steps) - 1

    for node in walk([cost]):
        if not node.constant:
            data = (node.data[0], *node.data[1]) if node.op == "add" else (node.data,) * (node.op == "pow")
            steps.append((node.op, tuple(map(place, (*node.args, *data)))))
            places[node] = len(steps) - 1
    place(cost)
    return tuple(steps), numbers


def _run(shape: Shape, numbers: np.ndarray, flows: np.ndarray) -> Any:
    results: list[Any] = []
    constants = iter(numbers)
    for op, places in shape:
        args = [results[place] for place in places]
        if op in ("var", "number"):
            results.append(flows if op == "var" else next(constants))
        elif op == "add":
            count = len(args) // 2
            results.append(sum(map(np.multiply, args[:count], args[count + 1 :]), args[count]))
        elif op == "pow":
            results.append(np.power(*args))
        else:
            results.append(operate(op, args))
    return results[-1]
