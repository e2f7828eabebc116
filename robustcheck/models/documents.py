"""Documents: the plain data of a model file, which is also what a certificate stores.

A document holds only dicts, lists, strings, ints and booleans. A decimal is kept as its text, so it stays
exact. Where order matters, a stored document uses a list, because JSON tools may sort keys.
"""

import math
import numbers
import re
import tomllib
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any, Protocol

from flint import fmpq

from robustcheck.errors import InputError, located, shorten, unknown
from robustcheck.formulas.expression import Expr, is_constant
from robustcheck.formulas.reals import Evaluation, to_float
from robustcheck.formulas.scope import Scope
from robustcheck.formulas.syntax import literal, normal

Document = dict[str, Any]
MAX_DENSE = 40_000_000  # entries of a sparse matrix that is written out


class Model(Protocol):
    """What every kind of model offers."""

    @property
    def kind(self) -> str: ...

    @property
    def title(self) -> str: ...

    def document(self) -> Document:
        """The data from which `loading.from_document` builds the same model."""


class Stated:
    """A model that is read from `source`. A copy or a pickle is read from it again, as expressions must be."""

    source: Document

    def document(self) -> Document:
        return self.source

    def __reduce__(self) -> tuple[Any, ...]:
        from robustcheck.models.loading import from_document

        return from_document, (self.source,)


def parse_toml(text: str) -> Document:
    try:
        return plain(tomllib.loads(text, parse_float=str))
    except InputError:
        raise
    except ValueError as error:
        message, place = shorten(error, 200), re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else ""
        message += f" in {shorten(line)!r}" * bool(place)
        if pasted := re.search("[\u00a0\u202f“”‘’−]", re.sub('"[^"]*"', "", line)):
            message += f"; outside plain quotes, retype the {unicodedata.name(pasted[0]).lower()}"
        elif "after a statement" in message:
            message += '; a formula or fraction goes in quotes, as in "1/3", and decimals take a point'
        raise InputError(f"not valid TOML: {message}") from None


def plain(value: Any) -> Any:
    """Python, NumPy or sympy data as document data. A float is read as the decimal that it prints as."""
    if type(value) is int and value.bit_length() > 4096:  # Python's JSON refuses very long integers.
        return str(fmpq(value))
    if type(value) in (str, bool, int):
        return value
    if isinstance(value, Mapping):
        return {str(key): _entry(key, item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if type(value).__module__.startswith("sympy"):
        from robustcheck.formulas.symbolic import from_sympy

        if getattr(value, "is_Matrix", False):
            return plain(list(value) if 1 in value.shape else value.tolist())
        return from_sympy(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, Decimal) and not value.is_finite():
        return "nan" if value.is_nan() else str(float(value))
    if isinstance(value, numbers.Real | Decimal | fmpq | str):
        return str(value)
    if hasattr(value, "ndim") or hasattr(value, "__array__"):
        array = _array(value)
        return [plain(item) for item in array] if array.ndim else plain(array.item())
    if callable(value):
        raise InputError("a Python function cannot be read exactly; write a formula, as text or with sympy")
    hint = "; pass a list" * isinstance(value, Iterable)
    raise InputError(f"expected a number, a formula, a list or a table, not {shorten(repr(value))}{hint}")


def _entry(key: Any, value: Any) -> Any:
    try:
        return plain(value)
    except InputError as error:
        raise InputError(f"{shorten(key)}: {error}") from None


def _array(value: Any) -> Any:
    """An array that yields its rows. A data frame would yield its headings, and a matrix further matrices."""
    import numpy as np

    if hasattr(value, "toarray"):
        if math.prod(value.shape) > MAX_DENSE:
            raise InputError(f"this matrix has over {MAX_DENSE:,} entries, zeros included; write formulas")
        return value.toarray()
    if hasattr(value, "filled") and np.ma.is_masked(value):
        raise InputError("some entries are masked")
    array = np.asarray(value)
    if not array.ndim and array.item() is value and array.dtype == object:
        raise InputError(f"NumPy cannot read {shorten(repr(value))} as an array; pass a list")
    return array


def mapping(value: Any, place: str) -> Document:
    if not isinstance(value, dict):
        raise InputError(f"{place}: expected a table, not {shorten(repr(value))}")
    return value


def table(value: Any, place: str, required: Sequence[str] = (), optional: Collection[str] = ()) -> Document:
    """A table with fixed keys, which may be written in any letter case; they come back in lower case."""
    found: Document = {}
    for key, item in mapping(value, place).items():
        name = key.lower()
        if name not in required and name not in optional:
            raise InputError(f"{place}: {unknown('key', key, [*required, *optional])}")
        if name in found:
            raise InputError(f"{place}: the key '{name}' is given twice")
        found[name] = item
    if missing := [key for key in required if key not in found]:
        raise InputError(f"{place}: the key '{missing[0]}' is missing")
    return found


def text(value: Any, place: str) -> str:
    if not isinstance(value, str):
        raise InputError(f"{place}: expected text in quotes, not {shorten(repr(value))}")
    return value


def texts(value: Any, place: str) -> list[str]:
    """A list of strings; a single string stands for a list of one."""
    return [text(item, place) for item in (value if isinstance(value, list) else [value])]


def choice(value: Any, place: str, options: Collection[str]) -> str:
    name = str(value).strip().lower()
    if name not in options:
        raise InputError(f"{place}: {unknown('value', value, options)}")
    return name


def number(source: Any, place: str, scope: Scope | None = None) -> Expr:
    """An exact number from an int or a formula without variables, such as "1/3" or "sqrt(2)"."""
    with located(place):
        if isinstance(source, str) and (written := literal(source)) is not None:
            return written
        value = (scope or Scope()).expression(source)
        if not is_constant(value):
            raise InputError("expected a number, not a formula in the variables")
        return Evaluation({})(value)


def real(source: Any, place: str = "a claim") -> float:
    """A number of a certificate in floating point, for simulations and plots."""
    return to_float(number(source, place))


def rational(source: Any, place: str, scope: Scope | None = None) -> fmpq:
    value = number(source, place, scope)
    if not isinstance(value, fmpq):
        raise InputError(f"{place}: expected a rational number, not {shorten(source)}")
    return value


def new_scope(document: Document) -> Scope:
    """A scope with the `parameters` and `definitions` of a document whose keys `table` has checked."""
    define_names(scope := Scope(), document)
    return scope


def define_names(scope: Scope, document: Document) -> None:
    for section in ("parameters", "definitions"):
        for key, source in mapping(document.get(section, {}), section).items():
            scope.define(key, source, f"{section}.{shorten(key)}")


def assignments(source: str, place: str) -> dict[str, str]:
    """Read "x=1, q=[1, 2]; y=max(1, 2)" into names and formula texts."""
    pieces = re.split(r"(?:^|[,;\s])\s*([^\W\d]\w*(?:\[[\d\s,]*\])*)\s*=(?!=)", source.strip())
    if pieces[0] or len(pieces) == 1:
        raise InputError(f"{place}: expected name=value, as in x=1,y=1/2, not '{shorten(source)}'")
    names = pieces[1::2]
    if len(set(names)) < len(names):
        raise InputError(f"{place}: a name is given twice in '{shorten(source)}'")
    return {name: value.strip(",; \t") for name, value in zip(names, pieces[2::2], strict=True)}


def point_data(at: Any) -> Any:
    """A point given as text or as Python data, as document data. None stands for the model's own."""
    return assignments(at, "--at") if isinstance(at, str) else None if at is None else plain(at)


def subscripts(key: str) -> tuple[str, list[int]]:
    """Split "c[2][0]" or "c[2, 0]" into its name and indices."""
    found = re.fullmatch(r"\s*([^\[\s]+)((?:\[\s*[0-9]{1,9}(?:\s*,\s*[0-9]{1,9})*\s*\])*)\s*", normal(key))
    if not found:
        raise InputError(f"'{shorten(key)}' is not a name, with or without indices as in c[2]")
    return found[1], [int(index) for index in re.findall(r"[0-9]+", found[2])]


def look_up(scope: Scope, key: str) -> Any:
    """The variable, or table of variables, that a key such as "q" or "q[2]" names. None if there is none."""
    name, indices = subscripts(key)
    found = scope.values.get(name)
    for index in indices:
        found = found.get(index) if isinstance(found, dict) else None
    return found


def with_parameters(document: Document, changes: Mapping[str, Any]) -> Document:
    """A copy of a document with other values for parameters ("a") or for their entries ("c[2]")."""
    section = next((key for key in document if key.lower() == "parameters"), "parameters")
    values = {normal(key): value for key, value in mapping(document.get(section, {}), section).items()}
    for key, value in mapping(plain(changes), "parameters").items():
        name, indices = subscripts(key)
        if name not in values:
            raise unknown("parameter", name, values)
        values[name] = _replaced(values[name], indices, value, key)
    return {**document, section: values} if changes else document


def _replaced(old: Any, indices: list[int], value: Any, key: str) -> Any:
    if not indices:
        return value
    if not isinstance(old, list) or indices[0] >= len(old):
        raise InputError(f"there is no entry {shorten(key)} in a list written out under [parameters]")
    return [*old[: indices[0]], _replaced(old[indices[0]], indices[1:], value, key), *old[indices[0] + 1 :]]
