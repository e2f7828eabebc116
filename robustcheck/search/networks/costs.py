"""All link costs at once, in floating point."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from robustcheck.formulas.expression import Expr
from robustcheck.formulas.floats import operate
from robustcheck.kernels.shapes import Shape, taken_apart

LARGEST = 1e150  # Costs are cut off here, so that sums and products with flows stay finite.


class LinkCosts:
    """Formulas that differ only in their numbers are evaluated together, as arrays."""

    def __init__(self, costs: Sequence[Expr]) -> None:
        groups: dict[Shape, tuple[list[int], list[list[float]]]] = {}
        for link, cost in enumerate(costs):
            shape, _, numbers = taken_apart([cost])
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


def _run(shape: Shape, numbers: np.ndarray, flows: np.ndarray) -> Any:
    results: list[Any] = []
    constants = iter(numbers)
    for operation, places in shape.steps:
        args = [results[place] for place in places]
        if operation in ("var", "number"):
            results.append(flows if operation == "var" else next(constants))
        elif operation == "add":
            results.append(sum(map(np.multiply, args[1::2], args[2::2]), args[0]))
        elif isinstance(operation, float) or operation == "pow":
            results.append(np.power(args[0], args[1] if operation == "pow" else operation))
        else:
            results.append(operate(operation, args))
    return results[-1]
