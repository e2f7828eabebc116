"""A kernel under construction: its control flow, its memory and the data that it is given.

The text of a kernel holds only opcodes, sizes and this package's own constants. A model's numbers arrive
as data and its names not at all, so one compiled kernel serves every model of the same structure.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from robustcheck.kernels.values import (
    REAL,
    WORD,
    Array,
    Cell,
    Index,
    Operand,
    Value,
    literal,
    suffix_of,
    type_of,
)

SMALL = 32  # An array of up to this many entries lives on the stack, and in registers where it can.


class Kernel:
    """The function `kernel(arguments, work, thread)`: addresses of arrays, a thread's memory and its number."""

    def __init__(self, width: int, fused: bool) -> None:
        self.width, self.fused = width, fused
        self.work_size = 0  # in words
        self.thread = Value(self, "%thread", WORD, 1)
        numbers = ", ".join(f"i64 {lane}" for lane in range(width))
        self.lanes = Value(self, f"<{numbers}>" if width > 1 else "0", WORD, width)
        self._entry: list[str] = []
        self._body: list[str] = []
        self._declared: dict[str, None] = {}
        self._count, self._copies = 0, 1
        self._arrays: list[np.ndarray] = []
        self._numbers: list[float] = []
        self._pool = self.data(np.zeros(0))

    def text(self) -> str:
        head = "define void @kernel(ptr %arguments, ptr %work, i64 %thread) nounwind {"
        return "\n".join([*self._declared, head, *self._entry, *self._body, "ret void", "}"])

    def arguments(self) -> list[np.ndarray]:
        return [np.array(self._numbers, dtype=float), *self._arrays[1:]]

    def emit(self, line: str) -> None:
        self._body.append(line)

    def _name(self) -> str:
        self._count += 1
        return f"%v{self._count}"

    def named(self, operation: str) -> str:
        self._body.append(f"{(name := self._name())} = {operation}")
        return name

    def value(self, operation: str, kind: str, width: int) -> Value:
        return Value(self, self.named(operation), kind, width)

    def widened(self, item: Operand, kind: str, width: int) -> Value:
        if not isinstance(item, Value):
            return Value(self, literal(item, kind, width), kind, width)
        if item.width == width:
            return item
        first = self.value(f"insertelement {type_of(kind, width)} poison, {item}, i64 0", kind, width)
        return self.value(f"shufflevector {first}, {first}, <{width} x i32> zeroinitializer", kind, width)

    def alike(self, *items: Operand, width: int = 1) -> list[Value]:
        """The operands with one kind and width."""
        kind = WORD if isinstance(items[0], int) else REAL
        for item in reversed(items):
            if isinstance(item, Value):
                kind, width = item.kind, max(width, item.width)
        return [self.widened(item, kind, width) for item in items]

    def lane(self, item: Value, lane: int) -> Value:
        return self.value(f"extractelement {item}, i64 {lane}", item.kind, 1)

    def intrinsic(self, name: str, *items: Operand) -> Value:
        values = self.alike(*items)
        kind, width = values[0].kind, values[0].width
        function = f"{type_of(kind, width)} @llvm.{name}.{suffix_of(kind, width)}"
        self._declared[f"declare {function}({', '.join([type_of(kind, width)] * len(values))})"] = None
        return self.value(f"call {function}({', '.join(map(str, values))})", kind, width)

    def data(self, items: Sequence[Any] | np.ndarray, dtype: Any = float) -> Array:
        """An array of floats or ints that is passed in. One of the right type and layout is not copied."""
        array = np.ascontiguousarray(items, dtype=np.int64 if dtype is int else dtype)
        place, pointer = self._name(), self._name()
        self._entry.append(f"{place} = getelementptr ptr, ptr %arguments, i64 {len(self._arrays)}")
        self._entry.append(f"{pointer} = load ptr, ptr {place}")
        self._arrays.append(array)
        return Array(self, pointer, REAL if array.dtype.kind == "f" else WORD, 1)

    def number(self, number: float) -> Value:
        """A real that is passed in, so that changing it compiles nothing."""
        self._numbers.append(number)
        return self._pool[len(self._numbers) - 1]

    def rows(self, count: int, kind: str = REAL, width: int | None = None) -> Array:
        """Uninitialised memory for `count` values."""
        width, pointer = width or self.width, self._name()
        if count <= SMALL:
            self._entry.append(f"{pointer} = alloca [{max(count, 1)} x {type_of(kind, width)}], align 64")
        else:
            self._entry.append(f"{pointer} = getelementptr i64, ptr %work, i64 {self.work_size}")
            self.work_size += -(-count * width // 8) * 8
        return Array(self, pointer, kind, width)

    def filled(self, count: int, item: Operand, kind: str = REAL) -> Array:
        rows = self.rows(count, kind)
        for i in self.range(count):
            rows[i] = item
        return rows

    def cell(self, item: Operand, kind: str = REAL, width: int | None = None) -> Cell:
        cell = Cell(self.rows(1, kind, width))
        cell.set(item)
        return cell

    def _label(self, name: str) -> None:
        self.emit(f"br label {name}\n{name[1:]}:")

    def _unless(self, condition: Value, label: str) -> None:
        self.emit(f"br {condition}, label {(here := self._name())}, label {label}\n{here[1:]}:")

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        """A branch that is taken if some lane has the flag."""
        self._unless(condition.any(), end := self._name())
        yield
        self._label(end)

    @contextmanager
    def loop(self) -> Iterator[Any]:
        """An endless loop. It yields `only_if(flag)`, which leaves the loop unless some lane has the flag."""
        top, end = self._name(), self._name()
        self._label(top)
        yield lambda condition: self._unless(condition.any(), end)
        self.emit(f"br label {top}\n{end[1:]}:")

    def span(self, first: Index, end: Index) -> Iterator[Value]:
        """A counting loop for use in `for`, up to the largest lane of `end`. The Python body runs once."""
        counter = self.cell(first, WORD, 1)
        with self.loop() as only_if:
            only_if((i := counter.get()) < end)
            yield i
            counter.set(i + 1)

    def most(self, counts: Value) -> Value:
        """The largest lane of small words that are not negative."""
        found = self.cell(0, WORD, 1)
        for i in self.span(0, counts):
            found.set(i + 1)
        return found.get()

    def range(self, count: int, unroll: int = 4) -> Iterator[Index]:
        """A counting loop, written out if that makes at most `unroll` copies of its body."""
        if count > 1 and count * self._copies > unroll:
            yield from self.span(0, count)
            return
        outer, self._copies = self._copies, self._copies * count
        yield from range(count)
        self._copies = outer

    def places(self, items: Sequence[int] | np.ndarray) -> "Places":
        return Places(self, np.asarray(items, dtype=np.int64).ravel())


class Places:
    """A table of indices. A written-out loop reads it while tracing, which lets arrays stay in registers."""

    def __init__(self, kernel: Kernel, items: np.ndarray) -> None:
        self._items, self._passed = items, kernel.data(items, int)

    def __getitem__(self, index: Index) -> Index:
        return self._passed[index] if isinstance(index, Value) else int(self._items[index])
