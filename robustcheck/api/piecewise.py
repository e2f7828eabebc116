"""Rewrites a continuous sympy `Piecewise` with min and max. Any other is refused, never guessed at.

Its conditions must all compare one affine quantity u with numbers. With breakpoints t₁ < t₂ < ..., the
function is the sum of its pieces, each with u clipped to its own interval, less the value at each break.
"""

from collections.abc import Mapping
from typing import Any

import sympy
from sympy.core.relational import Relational
from sympy.logic.boolalg import BooleanAtom, BooleanFunction

from robustcheck.errors import InputError, shorten
from robustcheck.models.documents import plain


def without_piecewise(value: Any) -> Any:
    """Python data in which each sympy `Piecewise` is replaced by an equal formula."""
    if isinstance(value, Mapping):
        return {key: without_piecewise(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(without_piecewise, value))
    if isinstance(value, sympy.MatrixBase):
        return without_piecewise(list(value) if 1 in value.shape else value.tolist())
    if getattr(value, "dtype", None) == "O":
        return without_piecewise(value.tolist())
    if not isinstance(value, sympy.Basic) or not value.has(sympy.Piecewise):
        return value
    decimals = {number: sympy.Rational(plain(number).strip("()")) for number in value.atoms(sympy.Float)}
    value = value.xreplace(decimals)
    atoms = value.atoms(sympy.Indexed) or set()
    atoms |= value.xreplace({atom: sympy.Dummy() for atom in atoms}).free_symbols & value.free_symbols
    real = {
        atom: sympy.Symbol(plain(atom), real=True) for atom in atoms if not getattr(atom, "is_integer", False)
    }
    return value.xreplace(real).replace(lambda part: isinstance(part, sympy.Piecewise), _rewritten)


def _refusal(piecewise: Any, cause: str) -> InputError:
    return InputError(
        f"sympy's Piecewise {cause}, in {shorten(piecewise, 100)}; write it with Min, Max and Abs"
    )


def _gaps(piecewise: Any, condition: Any) -> list[Any]:
    """The quantities whose signs settle a condition. Any other test could turn where no gap is zero."""
    if isinstance(condition, Relational):
        return [condition.lhs - condition.rhs]
    if not isinstance(condition, BooleanAtom | BooleanFunction):
        raise _refusal(piecewise, "has a condition that is not a comparison")
    return [gap for part in condition.args for gap in _gaps(piecewise, part)]


def _breaks(piecewise: Any) -> tuple[Any, Any, list[Any]]:
    """A symbol, an affine u in which it has the coefficient 1, and the values of u where a condition turns."""
    gaps = [gap for _, condition in piecewise.args for gap in _gaps(piecewise, condition)]
    symbols = sorted(set().union(*(gap.free_symbols for gap in gaps)), key=str)
    if not symbols:
        raise _refusal(piecewise, "has a condition that is not a comparison")
    symbol, u, breaks = symbols[0], None, set()
    for gap in gaps:
        if len(symbols) == 1:
            u, roots = symbol, sympy.solveset(gap, symbol, sympy.S.Reals)
            continuous = all(
                power.exp.is_Integer and power.exp > 0 for power in gap.atoms(sympy.Pow) if power.free_symbols
            )
            continuous &= all(isinstance(f, sympy.Abs) for f in gap.atoms(sympy.Function) if f.free_symbols)
            if not (continuous and (roots.is_empty or isinstance(roots, sympy.FiniteSet))):
                raise _refusal(piecewise, "has a condition whose breakpoints cannot be listed")
            breaks.update(roots)
            continue
        slope = gap.diff(symbol)
        if slope.is_number and slope != 0:
            at = -gap.subs(dict.fromkeys(symbols, 0)) / slope
            own = sympy.expand(gap / slope + at)
            if (u is None or u == own) and all(own.diff(other).is_number for other in symbols):
                u = own
                breaks.add(at)
                continue
        raise _refusal(piecewise, "has conditions that do not all compare one affine quantity with numbers")
    return symbol, u, sorted(breaks)


def _rewritten(piecewise: Any) -> Any:
    symbol, u, breaks = _breaks(piecewise)

    def at(formula: Any, level: Any) -> Any:
        return formula.xreplace({symbol: level - (u - symbol)})

    def piece(level: Any) -> Any:
        for formula, condition in piecewise.args:
            holds = sympy.simplify(at(condition, level))
            if holds is sympy.true:
                return formula
            if holds is not sympy.false:
                break
        raise _refusal(piecewise, f"has no value where {u} is {level}")

    ends = [breaks[0] - 2, *breaks, breaks[-1] + 2] if breaks else [0, 0]
    pieces = [piece(sympy.S(ends[k] + ends[k + 1]) / 2) for k in range(len(ends) - 1)]
    terms = []
    for k, formula in enumerate(pieces):
        level = sympy.Max(u, breaks[k - 1]) if k else u
        if k < len(breaks):
            level = sympy.Min(level, breaks[k])
            values = [at(side, breaks[k]) for side in (formula, pieces[k + 1], piece(breaks[k]))]
            if any(sympy.simplify(value - values[0]) != 0 for value in values):
                raise _refusal(piecewise, f"is not proved continuous where {u} is {breaks[k]}")
            terms.append(-values[0])
        terms.append(at(formula, level))
    return sympy.Add(*terms)
