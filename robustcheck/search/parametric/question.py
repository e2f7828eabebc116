"""From what a user gives to the question that a parametric certificate states."""

from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import Any

from robustcheck.check.parametric.assumptions import Formulas, slacks, vanishes
from robustcheck.check.parametric.conditions import dual_basis
from robustcheck.errors import InputError
from robustcheck.formulas.compiler import names_in
from robustcheck.formulas.derivative import gradient
from robustcheck.formulas.expression import ZERO, Expr, Node, is_constant, substitute, total, variables
from robustcheck.formulas.reals import Evaluation
from robustcheck.formulas.syntax import parse
from robustcheck.models.documents import Document, assignments, mapping, plain, texts
from robustcheck.models.games.reader import Statement
from robustcheck.models.parametric.family import Family
from robustcheck.models.parametric.symbols import declared_name
from robustcheck.search.parametric.wording import Wording


def require_formulas(model: Any) -> Document:
    if "players" not in model.document():
        raise InputError(
            "parameters can be left symbolic only in a game given by [players] and their formulas; "
            "sweep works for any model"
        )
    return model.document()


def given_point(family: Family, at: Any) -> dict[Node, Expr]:
    """The model's point, changed by `at`, and made to follow the constraints that bind at it."""
    if isinstance(at, str):
        at = assignments(at, "--at")
    tables = [] if at is None else [mapping(plain(at), "a point gives each variable's value")]
    point = family.read_point(family.document.get("point", {}), *tables)
    for player in family.players:
        if all(is_constant(point[symbol]) for symbol in player.variables):
            point |= _followed(player, point, family)
    return point | {second: point[first] for first, second in family.twins}


def _followed(player: Statement, point: dict[Node, Expr], family: Family) -> dict[Node, Expr]:
    """A numeric action moves with the linear constraints that bind at it: q = 4 becomes q = K."""
    action = {symbol: point[symbol] for symbol in player.variables}
    functions = [
        function for comparison in player.comparisons for function in slacks(comparison, action.keys())
    ]
    used = [symbol for symbol in variables(*functions) if symbol not in action]
    values = {symbol: family.values[symbol] for symbol in used if symbol in family.values}
    if not values or len(values) < len(used):
        return {}
    here = Evaluation(values | action)
    binding = [function for function in functions if vanishes(here(function))]
    rooms = substitute(binding, action)
    slopes = [gradient(function, player.variables) for function in binding]
    if all(map(vanishes, rooms)) or not action.keys().isdisjoint(variables(*chain(*slopes))):
        return {}
    normals = [{k: slope for k, slope in enumerate(row) if slope} for row in slopes]
    _, rays = dual_basis(normals, len(action), Formulas({}, values))
    return {
        symbol: value - total(rooms[index] * ray.get(k, ZERO) for index, ray in rays.items())
        for k, (symbol, value) in enumerate(action.items())
    }


def written_point(point: dict[Node, Expr], wording: Wording) -> dict[str, str]:
    written = cache(wording.formula)
    return {symbol.data: written(value) for symbol, value in point.items()}


def _trees(source: Any) -> Iterator[Any]:
    """Every syntax tree, and every part of one, in some document data."""
    if isinstance(source, str):
        pending: list[Any] = [parse(source)]
        while pending:
            yield (tree := pending.pop())
            pending += [part for part in tree if isinstance(part, tuple | list)]
    elif isinstance(source, list):
        for item in source:
            yield from _trees(item)


def _shaping(tree: Any, exponents: bool) -> Any:
    """The part of a tree that decides a size, an index or a condition, and so must stay a number."""
    match tree:
        case ("call", "range", parts) | ("index", _, parts) | ("if", parts, _, _):
            return parts
        case ("power", _, exponent) if not exponents:
            return exponent
        case ("for", _, clauses):
            return [tests for _, _, tests in clauses]
        case ("product", [*factors]) if any(op in ("//", "%") for op, _ in factors):
            return [factor for _, factor in factors]
    return []


def continuous_parameters(document: Document, exponents: bool = True, bounds: bool = True) -> list[str]:
    """The parameters that shape nothing and are not formulas in other such parameters.

    The flags say whether those in exponents, and those in constraints, are wanted.
    """
    formulas = {**document.get("definitions", {}), **document.get("parameters", {})}
    uses = {
        declared_name(key): {tree[1] for tree in _trees(source) if tree[:1] == ("name",)}
        for key, source in formulas.items()
    }
    sources = [*formulas.values(), *document.get("point", {}).values()]
    for entry in document["players"]:
        sources += [entry.get(key) for key in ("variables", "constraints", "payoff", "cost")]
        sources += [f"0 for {entry['for']}"] if "for" in entry else []
    fixed = set().union(
        *(names_in(_shaping(tree, exponents)) for tree in _trees(sources) if isinstance(tree, tuple))
    )
    for entry in () if bounds else document["players"]:
        fixed |= names_in(list(map(parse, texts(entry["constraints"], "a constraint"))))

    def reached(names: set[str]) -> set[str]:
        while more := set().union(*(uses.get(name, ()) for name in names)) - names:
            names = names | more
        return names

    fixed = reached(fixed)
    free = [name for name in map(declared_name, document.get("parameters", {})) if name not in fixed]
    return [name for name in free if reached(uses[name]).isdisjoint(free)]
