"""Values and arrays of a kernel that is being traced. Each operation appends one line of LLVM IR.

A value has `width` lanes, one per run, or a single lane that all runs share. No operation mixes lanes or
allows fast-math, so a run's result does not depend on the width or on its neighbours.
"""

from __future__ import annotations

import struct
from functools import cache
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from robustcheck.kernels.kernel import Kernel

REAL, WORD, FLAG = "double", "i64", "i1"
Operand: TypeAlias = "Value | float"
Index: TypeAlias = "Value | int"


@cache
def type_of(kind: str, width: int) -> str:
    return kind if width == 1 else f"<{width} x {kind}>"


def suffix_of(kind: str, width: int) -> str:
    """How the name of an LLVM intrinsic spells a type."""
    return ("" if width == 1 else f"v{width}") + ("f64" if kind == REAL else kind)


def literal(number: float, kind: str, width: int) -> str:
    text = (
        f"0x{struct.pack('>d', number).hex()}" if kind == REAL else str((int(number) + 2**63) % 2**64 - 2**63)
    )
    return text if width == 1 else f"splat ({kind} {text})"


class Value:
    """A real, a 64-bit word or a flag. Words compare as signed, and `>>` shifts zeros in."""

    __slots__ = ("kernel", "kind", "text", "width")

    def __init__(self, kernel: Kernel, text: str, kind: str, width: int) -> None:
        self.kernel, self.text, self.kind, self.width = kernel, text, kind, width

    def __str__(self) -> str:
        return f"{type_of(self.kind, self.width)} {self.text}"

    def __bool__(self) -> bool:
        raise TypeError("a traced value is not known yet; use Kernel.when or select")

    def _binary(self, real: str, word: str, left: Operand, right: Operand, kind: str | None = None) -> Value:
        a, b = self.kernel.alike(left, right)
        return self.kernel.value(f"{real if a.kind == REAL else word} {a}, {b.text}", kind or a.kind, a.width)

    def __add__(self, other: Operand) -> Value:
        return self._binary("fadd", "add", self, other)

    def __sub__(self, other: Operand) -> Value:
        return self._binary("fsub", "sub", self, other)

    def __rsub__(self, other: Operand) -> Value:
        return self._binary("fsub", "sub", other, self)

    def __mul__(self, other: Operand) -> Value:
        return self._binary("fmul", "mul", self, other)

    def __truediv__(self, other: Operand) -> Value:
        return self._binary("fdiv", "sdiv", self, other)

    def __rtruediv__(self, other: Operand) -> Value:
        return self._binary("fdiv", "sdiv", other, self)

    def __and__(self, other: Operand) -> Value:
        return self._binary("", "and", self, other)

    def __or__(self, other: Operand) -> Value:
        return self._binary("", "or", self, other)

    def __xor__(self, other: Operand) -> Value:
        return self._binary("", "xor", self, other)

    def __lshift__(self, other: Operand) -> Value:
        return self._binary("", "shl", self, other)

    def __rshift__(self, other: Operand) -> Value:
        return self._binary("", "lshr", self, other)

    def __lt__(self, other: Operand) -> Value:
        return self._binary("fcmp olt", "icmp slt", self, other, FLAG)

    def __le__(self, other: Operand) -> Value:
        return self._binary("fcmp ole", "icmp sle", self, other, FLAG)

    def __gt__(self, other: Operand) -> Value:
        return self._binary("fcmp ogt", "icmp sgt", self, other, FLAG)

    def __ge__(self, other: Operand) -> Value:
        return self._binary("fcmp oge", "icmp sge", self, other, FLAG)

    def equals(self, other: Operand) -> Value:
        return self._binary("fcmp oeq", "icmp eq", self, other, FLAG)

    def is_nan(self) -> Value:
        return self._binary("fcmp uno", "", self, self, FLAG)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Value:
        return self.kernel.value(f"fneg {self}", REAL, self.width)

    def __invert__(self) -> Value:
        return self ^ -1

    def __abs__(self) -> Value:
        return self.kernel.intrinsic("fabs", self)

    def sqrt(self) -> Value:
        return self.kernel.intrinsic("sqrt", self)

    def times_plus(self, factor: Operand, term: Operand) -> Value:
        """self * factor + term, rounded once where the processor can do that."""
        return self.kernel.intrinsic("fma", self, factor, term) if self.kernel.fused else self * factor + term

    def select(self, yes: Operand, no: Operand) -> Value:
        """`yes` where this flag is set, and `no` elsewhere."""
        a, b = self.kernel.alike(yes, no, width=self.width)
        return self.kernel.value(f"select {self}, {a}, {b}", a.kind, a.width)

    def at_least(self, low: Operand) -> Value:
        """The larger of the two; self if either is NaN."""
        return (self < low).select(low, self)

    def at_most(self, high: Operand) -> Value:
        return (self > high).select(high, self)

    def any(self) -> Value:
        """Whether the flag is set in some lane."""
        if self.width == 1:
            return self
        packed = self.kernel.value(f"bitcast {self} to i{self.width}", f"i{self.width}", 1)
        return packed._binary("", "icmp ne", packed, 0, FLAG)

    def _cast(self, how: str, kind: str) -> Value:
        return self.kernel.value(f"{how} {self} to {type_of(kind, self.width)}", kind, self.width)

    def reinterpreted(self) -> Value:
        """A real's bits as a word, or the reverse."""
        return self._cast("bitcast", WORD if self.kind == REAL else REAL)

    def to_real(self) -> Value:
        return self._cast("sitofp", REAL)


class Array:
    """Memory whose entries have `width` lanes. An index with lanes picks an entry for each lane."""

    def __init__(self, kernel: Kernel, pointer: str, kind: str, width: int) -> None:
        self.kernel, self.pointer, self.kind, self.width = kernel, pointer, kind, width

    def _address(self, index: Index) -> str:
        if not isinstance(index, Value) and not index:
            return self.pointer
        entry, place = type_of(self.kind, self.width), index.text if isinstance(index, Value) else index
        return self.kernel.named(f"getelementptr inbounds {entry}, ptr {self.pointer}, i64 {place}")

    def _lane_addresses(self, index: Value) -> list[str]:
        """Where each lane's own entry is. Arrays that are read at one index share the work of unpacking it."""
        k, flat = self.kernel, self.viewed(1)
        places = index * self.width if self.width > 1 else index
        return [flat._address(k.lane(places, lane) + lane * (self.width > 1)) for lane in range(index.width)]

    def part(self, first: Index) -> Array:
        """The entries from `first` on."""
        return Array(self.kernel, self._address(first), self.kind, self.width)

    def viewed(self, width: int) -> Array:
        """The same memory, in entries of another width."""
        return Array(self.kernel, self.pointer, self.kind, width)

    def __getitem__(self, index: Index) -> Value:
        k = self.kernel
        if not isinstance(index, Value) or index.width == 1:
            entry = type_of(self.kind, self.width)
            return k.value(f"load {entry}, ptr {self._address(index)}, align 8", self.kind, self.width)
        found = Value(k, "poison", self.kind, index.width)
        # Separate loads beat the gather instruction on most processors.
        for lane, address in enumerate(self._lane_addresses(index)):
            loaded = k.value(f"load {self.kind}, ptr {address}, align 8", self.kind, 1)
            found = k.value(f"insertelement {found}, {loaded}, i64 {lane}", self.kind, index.width)
        return found

    def __setitem__(self, index: Index, item: Operand) -> None:
        k = self.kernel
        value = k.widened(item, self.kind, self.width)
        if not isinstance(index, Value) or index.width == 1:
            k.emit(f"store {value}, ptr {self._address(index)}, align 8")
        else:
            for lane, address in enumerate(self._lane_addresses(index)):
                k.emit(f"store {k.lane(value, lane)}, ptr {address}, align 8")


class Cell:
    """One variable, which may change inside loops and branches."""

    def __init__(self, array: Array) -> None:
        self._array = array

    def get(self) -> Value:
        return self._array[0]

    def set(self, item: Operand) -> None:
        self._array[0] = item

    def add(self, item: Operand) -> None:
        self.set(self.get() + item)

    def raise_to(self, item: Operand) -> None:
        self.set(self.get().at_least(item))
