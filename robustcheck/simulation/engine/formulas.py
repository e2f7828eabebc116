"""A model's formulas inside a kernel. Small ones become straight code, and large ones a tape of data."""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from robustcheck.formulas.expression import Expr, Node, fold, walk
from robustcheck.formulas.reals import to_float
from robustcheck.kernels.kernel import Kernel
from robustcheck.kernels.shapes import Shape, operation_of, taken_apart, varies, varying_parts
from robustcheck.kernels.values import Array, Index, Value
from robustcheck.simulation.engine import functions

MOST_WRITTEN_OUT = 250  # instructions, roughly; compiling them is what takes time
MOST_LOOK_UPS = 24  # of the symbols and numbers in which the members of a family differ

_JOINS: dict[Any, Callable[[Value, Value], Value]] = {
    "mul": operator.mul,
    "max": lambda a, b: b.is_nan().select(b, a.at_least(b)),
    "min": lambda a, b: b.is_nan().select(b, a.at_most(b)),
}
_FUNCTIONS: dict[str, Callable[[Value], Value]] = {
    **{name: getattr(functions, name) for name in ("exp", "log", "sin", "cos", "tanh", "atan")},
    "abs": operator.abs,
    "step": lambda x: (x > 0).select(1.0, (x < 0).select(0.0, x + 0.5)),
}


def _constant(node: Node) -> float:
    return to_float(node.data[0]) if node.op == "add" else float(node.data) if node.op == "pow" else 0.0


def _unary(operation: Any, x: Value, exponent: Value) -> Value:
    if operation in _FUNCTIONS:
        return _FUNCTIONS[operation](x)
    return functions.power(x, exponent if operation == "pow" else operation)


def _traced(shape: Shape, symbols: Iterator[Value], numbers: Iterator[Value]) -> list[Value]:
    found: list[Value] = []
    for operation, places in shape.steps:
        args = [found[place] for place in places]
        if operation in ("var", "number"):
            result = next(symbols if operation == "var" else numbers)
        elif operation == "add":
            result = args[0]
            for term, weight in zip(args[1::2], args[2::2], strict=True):
                result = term.times_plus(weight, result)
        elif operation in _JOINS:
            result = reduce(_JOINS[operation], args)
        else:
            result = _unary(operation, args[0], args[-1])
        found.append(result)
    return [found[place] for place in shape.results]


def written_out(k: Kernel, expressions: Sequence[Expr], values: Mapping[Node, Value]) -> list[Value]:
    """The expressions as straight code."""
    shape, symbols, numbers = taken_apart(expressions)
    return _traced(shape, map(values.__getitem__, symbols), map(k.number, numbers))


def cost(expressions: Sequence[Expr]) -> int:
    """About how many instructions the expressions take."""
    cheap = ("var", "add", "abs", "step", *_JOINS)
    sizes = (
        len(node.args) if node.op in cheap else 2 if operation_of(node) != node.op else 30
        for node in walk(expressions)
    )
    return len(expressions) + sum(sizes)


class Family(NamedTuple):
    """Groups of expressions of one small shape, with a row of places among the symbols and of numbers for each.

    They share straight code, so each run can evaluate a group of its own.
    """

    shape: Shape
    places: np.ndarray
    numbers: np.ndarray

    @classmethod
    def of(cls, symbols: Sequence[Node], groups: Sequence[Sequence[Expr]]) -> "Family | None":
        if cost(groups[0]) > MOST_WRITTEN_OUT:
            return None
        shape, slots = taken_apart(groups[0])[0], {symbol: slot for slot, symbol in enumerate(symbols)}
        places, numbers = [], []
        for own, used, values in map(taken_apart, groups):
            if own != shape:
                return None
            places.append([slots[symbol] for symbol in used])
            numbers.append(values)
        tables = np.array(places, dtype=np.int64), np.array(numbers, dtype=float)
        look_ups = sum(int((table != table[0]).any(axis=0).sum()) for table in tables)
        return cls(shape, *tables) if look_ups <= MOST_LOOK_UPS else None

    def evaluate(self, inputs: Array, group: Value) -> list[Value]:
        def row(table: np.ndarray) -> Iterator[Value]:
            for column in table.T:
                yield inputs.kernel.data(column, column.dtype)[group if (column != column[0]).any() else 0]

        return _traced(self.shape, map(inputs.__getitem__, row(self.places)), row(self.numbers))


class Formulas:
    """Groups of expressions in `symbols`. Write `inputs`, call `evaluate` for a group, and read the result.

    The tape gives the same bits as straight code, and its code does not grow with the model.
    """

    def __init__(self, k: Kernel, symbols: Sequence[Node], *groups: Sequence[Expr]) -> None:
        self._kernel, self._symbols, self._groups = k, symbols, groups
        self._straight = len(groups) == 1 and cost(groups[0]) <= MOST_WRITTEN_OUT
        if self._straight:
            self.inputs, self._outputs = k.rows(len(symbols)), k.rows(len(groups[0]))
            return
        self._operations: dict[Any, int] = {}
        self._lines: list[tuple[int, int, int]] = []  # operation, slot of the result, end of the operands
        self._constants: list[float] = []
        self._operands: list[int] = []
        self._weights: list[float] = []
        self._starts = [0]
        self.inputs = k.rows(max(map(self._record, groups)))
        self._outputs = self.inputs.part(len(symbols))

    def _record(self, group: Sequence[Expr]) -> int:
        """Append a group to the tape, and count its slots: inputs, outputs, and then the rest."""
        if len(self._starts) == 1:
            self._places = {symbol: slot for slot, symbol in enumerate(self._symbols)}
        slots: dict[Node, int] = {}
        first = len(self._symbols)
        wanted = {item: slot for slot, item in enumerate(group, first) if isinstance(item, Node)}
        free = first + len(group)

        def line(
            operation: Any, slot: int | None, constant: float, args: Sequence[int], weights: Any = None
        ) -> int:
            nonlocal free
            if slot is None:
                slot, free = free, free + 1
            self._operands += args
            self._weights += [1.0] * len(args) if weights is None else map(to_float, weights)
            code = self._operations.setdefault(operation, len(self._operations))
            self._lines.append((code, slot, len(self._operands)))
            self._constants.append(constant)
            return slot

        def place(item: Any) -> int:
            return (
                fold(item, rule, slots, varying_parts)
                if varies(item)
                else line("add", None, to_float(item), ())
            )

        def rule(node: Node) -> int:
            if node.op == "var":
                return self._places[node]
            weights = node.data[1] if node.op == "add" else None
            return line(
                operation_of(node), wanted.get(node), _constant(node), list(map(place, node.args)), weights
            )

        for slot, item in enumerate(group, first):
            if not varies(item):
                line("add", slot, to_float(item), ())
            elif (found := place(item)) != slot:
                line("add", slot, 0.0, [found])
        self._starts.append(len(self._lines))
        return free

    def evaluate(self, group: Index = 0) -> Array:
        k, slots = self._kernel, self.inputs
        if self._straight:
            used = set(walk(self._groups[0]))
            values = {symbol: slots[i] for i, symbol in enumerate(self._symbols) if symbol in used}
            for place, value in enumerate(written_out(k, self._groups[0], values)):
                self._outputs[place] = value
            return self._outputs
        starts, lines = k.data(self._starts, int), k.data([(0, 0, 0), *self._lines], int)
        operands, weights, constants = (
            k.data(self._operands, int),
            k.data(self._weights),
            k.data(self._constants),
        )
        for i in k.span(starts[group], starts[group + 1]):
            first, code, slot, end = (lines[3 * i + j] for j in range(2, 6))
            for operation, number in self._operations.items():
                with k.when(code.equals(number)):
                    result = k.cell(constants[i] if operation == "add" else slots[operands[first]])
                    if operation == "add":
                        for j in k.span(first, end):
                            result.set(slots[operands[j]].times_plus(weights[j], result.get()))
                    elif operation in _JOINS:
                        for j in k.span(first + 1, end):
                            result.set(_JOINS[operation](result.get(), slots[operands[j]]))
                    else:
                        result.set(_unary(operation, result.get(), constants[i]))
                    slots[slot] = result.get()
        return self._outputs
