"""Reads the `[recursion]` table."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from robustcheck.errors import InputError, located, shorten, unknown
from robustcheck.formulas.compiler import Indices, entries, scalar
from robustcheck.formulas.expression import ZERO, Expr, Node, is_constant, total, variable
from robustcheck.formulas.reals import Evaluation
from robustcheck.formulas.scope import Scope
from robustcheck.formulas.syntax import normal, parse
from robustcheck.models.documents import Document, choice, new_scope, table, text
from robustcheck.models.recursions.probabilities import Numbers
from robustcheck.models.recursions.recursion import Recursion
from robustcheck.models.recursions.schedule import CLOCKS, read_schedule, read_step

MAX_COMPONENTS = 20_000
KEYS = ("drift", "matrix", "offset", "step", "updates", "clock", "noise", "bias", "start")


def from_document(document: Document) -> Recursion:
    document = table(document, "the model", ["recursion"], ["title", "parameters", "definitions"])
    own = table(document["recursion"], "recursion", ["step"], KEYS)
    scope = new_scope(document)
    numbers = Numbers(scope)
    if ("drift" in own) == ("matrix" in own) or ("offset" in own and "drift" in own):
        raise InputError("recursion: give either the table [recursion.drift], or a matrix and its offset")
    if "drift" in own:
        own["drift"] = _ordered(own["drift"])
        symbols, drift = _formulas(own["drift"], scope)
    else:
        symbols, drift = _affine(own, numbers)
    counter = variable("n'" if variable("n") in symbols else "n")
    step = read_step(own["step"], "recursion.step", scope, counter)
    scope.check_definitions()

    def each(key: str, default: int, counted: bool = True) -> tuple[Expr, ...]:
        indices = {"n": counter} if counted and counter.data == "n" else {}
        with located(f"recursion.{key}"):
            return _per_component(own.get(key, default), scope, symbols, indices)

    start = each("start", 0, counted=False)
    with located("recursion.start"):
        if not all(map(is_constant, start)):
            raise InputError("expected numbers, not formulas in the components")
        start = tuple(map(Evaluation({}), start))
    return Recursion(
        title=text(document.get("title", ""), "title"),
        variables=tuple(symbols),
        drift=tuple(drift),
        noise=each("noise", 1),
        bias=each("bias", 0),
        counter=counter,
        step=step,
        schedule=read_schedule(own.get("updates", "all"), "recursion.updates", len(symbols), numbers),
        clock=choice(own.get("clock", "local"), "recursion.clock", CLOCKS),
        start=start,
        rounding=numbers.rounding,
        source={**document, "recursion": own},
    )


def _ordered(source: Any) -> list[list[Any]]:
    """The drift as pairs [component, formula], whose order survives a tool that sorts keys."""
    pairs = [list(item) for item in source.items()] if isinstance(source, dict) else source
    if not (isinstance(pairs, list) and pairs and all(isinstance(p, list) and len(p) == 2 for p in pairs)):
        raise InputError('recursion.drift: expected one entry per component, as in x = "-x + 1"')
    return pairs


def _formulas(pairs: list[list[Any]], scope: Scope) -> tuple[list[Node], list[Expr]]:
    """Declare every component, and only then read the formulas, which may mention any of them."""
    symbols: list[Node] = []
    later: list[tuple[str, Any, Sequence[str], list[Indices]]] = []
    for key, source in pairs:
        place = f"recursion.drift.{shorten(key)}"
        with located(place):
            key = text(key, "the component")
            if isinstance(source, list):
                symbols += scope.declare(f"{key}[k] for k in range({len(source)})")({})
                later += [(f"{place}[{k}]", item, (), [{}]) for k, item in enumerate(source)]
            else:
                _, members, bound = scope.unrolled(parse(key), ())
                symbols += scope.declare(key)({})
                later.append((place, source, bound, list(members({}))))
            _check_size(len(symbols))
    if not symbols:
        raise InputError("recursion.drift: there is no component")
    drift = []
    for place, source, bound, family in later:
        with located(place):
            build = scope.compile(source, bound)
            drift += [scalar(build(indices)) for indices in family]
    return symbols, drift


def _check_size(count: int) -> None:
    if count > MAX_COMPONENTS:
        raise InputError(f"there are too many components (the limit is {MAX_COMPONENTS:,})")


def _affine(own: Document, numbers: Numbers) -> tuple[list[Node], list[Expr]]:
    """h(x) = matrix x + offset, with components x[0], x[1], ..."""
    rows = numbers.entries(own["matrix"], "recursion.matrix")
    size, scope = len(rows), numbers.scope
    _check_size(size)

    def read(source: Any, place: str) -> list[Expr]:
        given = numbers.entries(source, place, size, "component")
        with located(place):
            return [item if isinstance(item, type(ZERO) | Node) else scope.expression(item) for item in given]

    matrix = [read(row, f"recursion.matrix[{k}]") for k, row in enumerate(rows)]
    offset = read(own.get("offset", [0] * size), "recursion.offset")
    with located("recursion.matrix"):
        symbols = scope.declare(f"x[k] for k in range({size})")({})
    return symbols, [
        total([*(entry * symbol for entry, symbol in zip(row, symbols, strict=True) if entry), constant])
        for row, constant in zip(matrix, offset, strict=True)
    ]


def _per_component(source: Any, scope: Scope, symbols: list[Node], indices: Indices) -> tuple[Expr, ...]:
    """One formula for all components, a list in their order, or a table by name in which 0 is the default."""
    read: Callable[[Any], Any] = partial(_value, scope, indices)
    if isinstance(source, dict):
        found: dict[str, Expr] = {symbol.data: ZERO for symbol in symbols}
        for key, item in source.items():
            if normal(key) not in found:
                raise unknown("component", key, found)
            found[normal(key)] = scalar(read(item))
        return tuple(found.values())
    value = read(source)
    if not isinstance(value, list | dict):
        return (value,) * len(symbols)
    if len(value) != len(symbols):
        raise InputError(f"expected {len(symbols)} entries, one per component, not {len(value)}")
    return tuple(map(scalar, entries(value)))


def _value(scope: Scope, indices: Indices, source: Any) -> Any:
    return scope.compile(source, list(indices))(indices)
