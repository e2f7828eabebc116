"""Formulas and exact numbers as LaTeX mathematics that can always break across lines.

Each function returns Tex without the surrounding dollars; `inline` adds them. Long sums and lists are cut,
and say so.
"""

import re
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from flint import fmpq

from robustcheck.formulas.expression import Expr, Node, is_constant
from robustcheck.formulas.printing import ATOM, POWER, PRODUCT, SUM, to_text
from robustcheck.formulas.reals import approximate
from robustcheck.formulas.syntax import Tree, literal, parse
from robustcheck.models.documents import number as read_number
from robustcheck.reporting.decimals import decimal
from robustcheck.reporting.latex.text import GREEK, Tex, escape

MOST_TERMS = 8
LONGEST = 260  # printed characters of one formula
UNBROKEN = 26  # printed characters of a fraction, root or exponent, which cannot break
LONGEST_NAME = 22
_RELATIONS = {"<=": "\\le", ">=": "\\ge", "==": "=", "!=": "\\ne", "<": "<", ">": ">"}
_FUNCTIONS = {name: f"\\{name}" for name in ("exp", "log", "sin", "cos", "tanh", "max", "min")}
_FUNCTIONS |= {"atan": "\\arctan", "sum": "\\sum", "prod": "\\prod"}
_NAME = r"\\(math|text)it\{[^{}]*\}([_^]\{[^{}]*\})?"  # of several letters, which a space does not set apart
_COMMA = ",\\allowbreak "


def inline(maths: str) -> Tex:
    return Tex(f"${maths}$")


def printed(maths: str) -> str:
    """About the characters that some LaTeX prints, with a backslash for each symbol."""
    invisible = r"\\(allowbreak|penalty\d+|math[a-z]+|text[a-z]*|t?frac|operatorname|,)|[{}$^_]"
    named = re.sub(r"\\(exp|log|sin|cos|tanh|arctan|max|min)(?![a-z])", r"\1", maths)
    return re.sub(invisible, "", re.sub(rf"(?!{invisible})\\(char\d+|[A-Za-z]+ ?|.)", "@", named)).replace(
        "@", "\\"
    )


def width(maths: str) -> int:
    return len(printed(maths))


def _word(word: str) -> str:
    if word in GREEK or word in GREEK.values():
        return f"\\{GREEK.get(word, word)} "
    if word.isascii() and word.isalnum():
        return word if len(word) == 1 or word.isdigit() else f"\\mathit{{{word}}}"
    return f"\\textit{{{escape(word)}}}"


def symbol(name: str, indices: Iterable[str] = ()) -> Tex:
    """A name: `lambda` is λ, and `q[3]`, `q_3` and `q3` have a subscript."""
    name, *subscripts = re.split(r"[\[\],]+", name.rstrip("]"))
    name = name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 7]}…{name[-6:]}"
    split = re.fullmatch(r"([^\W\d_]+)(?:_([^\W_]+)|([0-9]+))", name)
    if split and (len(split[1]) == 1 or split[1] in GREEK.values()):
        name, subscripts = split[1], [split[2] or split[3], *subscripts]
    lowered = ",".join([*map(_word, subscripts), *indices])
    return Tex(_word(name) + (f"_{{{lowered}}}" if lowered else ""))


def _scientific(text: str) -> str:
    digits, _, exponent = text.lower().partition("e")
    digits = digits.rstrip("0").rstrip(".") if "." in digits else digits
    scale = f"10^{{{int(exponent)}}}" if exponent else ""
    return (
        scale
        if scale and digits == "1"
        else f"{digits}\\times {scale}"
        if scale
        else digits.replace("inf", "\\infty ")
    )


def bound(exact: str, up: bool, digits: int = 6) -> Tex:
    """A rational or infinite bound as a decimal, rounded so that it stays a bound."""
    return Tex(_scientific(decimal(exact, up, digits)))


def interval(ends: Iterable[str], digits: int = 6) -> Tex:
    low, high = ends
    return (
        number(low)
        if low == high
        else Tex(f"[{bound(low, False, digits)}{_COMMA}{bound(high, True, digits)}]")
    )


def roughly(value: Expr, digits: int = 6) -> Tex:
    """The nearest decimal, for a place that says it is rounded."""
    return Tex(_scientific(approximate(value, digits)))


def _rational(value: fmpq) -> tuple[str, int]:
    if value < 0:
        return f"-{_rational(-value)[0]}".replace("-{\\approx}", "{\\approx}{-}"), SUM
    near = approximate(value, 9)
    if literal(near) == value and (value.q == 1 or value.q > 16):
        return _scientific(near), PRODUCT if "e" in near else ATOM
    if value.height_bits() <= (40 if value.q == 1 else 24):
        return (str(value), ATOM) if value.q == 1 else (f"\\tfrac{{{value.p}}}{{{value.q}}}", POWER)
    return f"{{\\approx}}{_scientific(approximate(value))}", PRODUCT


def number(value: str | Expr, with_decimal: bool = False) -> Tex:
    """An exact number; one too long to print is a decimal marked ≈."""
    if isinstance(value, str):
        if value.lstrip("-") == "inf":
            return Tex(_scientific(value))
        value = read_number(value, "number")
    if not isinstance(value, Node):
        return Tex(_rational(value)[0])
    near, text = _scientific(approximate(value)), to_text(value, 60)
    if text is None or "approx" in (closed := formula(text)):
        return Tex(f"{{\\approx}}{near}".replace("}-", "}{-}", 1))
    return Tex(closed + f" \\approx {near}" * with_decimal)


def equals(left: str, right: str) -> Tex:
    """left = right, or left ≈ right where `right` is a rounded number."""
    return Tex(f"{left} = {right}".replace("= {\\approx}", "\\approx "))


def vector(entries: Iterable[str]) -> Tex:
    items = list(entries)
    return Tex(items[0] if len(items) == 1 else f"({_cut(items, _COMMA)})")


def formula(source: Any) -> Tex:
    """Formula text, a number, a nested list of them, or an expression."""
    if isinstance(source, list):
        return Tex(f"({_cut([formula(item) for item in source[: MOST_TERMS + 1]], _COMMA, len(source))})")
    if isinstance(source, Node | fmpq):
        source = to_text(source, 100_000)
    printed = "" if source is None else _print(parse(str(source)))[0]
    return Tex(printed if 0 < width(printed) <= 3 * LONGEST else "\\text{(too long to print)}")


def combination(entries: Mapping[str, Any]) -> Tex:
    """A vector, given by its entry for each named variable, as a sum of unit vectors."""
    terms: list[str] = []
    for name, entry in islice(entries.items(), MOST_TERMS + 1):
        size = number(entry) if isinstance(entry, str) or is_constant(entry) else formula(entry)
        if re.search(r". [-+] ", size):
            size = Tex(f"({size})")
        size = Tex(size.removesuffix("1") if size in ("1", "-1") else f"{size}\\,\\allowbreak ")
        terms.append(" + " * (bool(terms) and size[:1] != "-") + f"{size}\\mathbf{{e}}({symbol(name)})")
    return Tex(_cut(terms, "", len(entries)))


def assignments(values: Mapping[str, str], most: int = 6) -> Tex:
    """The first few equations `name = value`, where each value is mathematics already."""
    shown = (equals(symbol(name), value) for name, value in islice(values.items(), most))
    return Tex(",\\allowbreak\\ ".join(shown) + ",\\ \\dots" * (len(values) > most))


def loops(text: str) -> Tex:
    """The index set of a family, from "i in range(n)"."""
    return Tex(_clauses(parse(f"0 for {text}")[2]))


def _cut(items: list[str], separator: str, count: int | None = None) -> str:
    count, kept, room = count or len(items), [], LONGEST
    for item in items[: MOST_TERMS if count > MOST_TERMS + 1 else None]:
        if room > 0:
            kept.append(item)
        room -= width(item)
    rest = f"{separator or ' + '}\\cdots\\allowbreak\\ \\text{{({count - len(kept):,} more)}}"
    return separator.join(kept) + (rest if len(kept) < count else "")


def _wrap(tree: Tree, least: int) -> str:
    text, binding = _print(tree)
    return text if binding >= least else f"(\\penalty900 {text})" if text.startswith("(((") else f"({text})"


def _range(source: Tree) -> tuple[str, str] | None:
    """The first and last value of range(n) or range(a, b)."""
    if source[:2] != ("call", "range") or len(source[2]) > 2:
        return None
    *start, stop = source[2]
    last = str(stop[1] - 1) if stop[0] == "number" else f"{_print(stop)[0]} - 1"
    return _print(start[0])[0] if start else "0", last


def _clauses(clauses: list[Any]) -> str:
    parts = []
    for name, source, conditions in clauses:
        ends = _range(source)
        parts.append(
            f"{symbol(name)} = {ends[0]}, \\dots, {ends[1]}"
            if ends
            else f"{symbol(name)} \\in {_print(source)[0]}"
        )
        parts += [_print(condition)[0] for condition in conditions]
    return ";\\allowbreak\\ ".join(parts)


def _coefficient_first(factors: list[tuple[str, Tree]]) -> list[tuple[str, Tree]] | None:
    """A long p * ... / q, which is how a decimal coefficient is stored, as one number times the rest."""
    (_, first), *middle, (op, last) = factors if len(factors) > 1 else factors * 2
    if op != "/" or first[0] != "number" or last[0] != "number" or last[1] < 100:
        return None
    return (
        [("*", ("number", first[1] / last[1])), *middle] if all(m[0] in ("*", "/") for m in middle) else None
    )


def _product(factors: list[tuple[str, Tree]]) -> tuple[str, int]:
    first = factors[0][1]
    negated = first[0] == "sum" and len(first[1]) == 1 and first[1][0][0] < 0
    if negated and all(op in ("*", "/") for op, _ in factors[1:]):
        return f"-{_product([(factors[0][0], first[1][0][1]), *factors[1:]])[0]}", SUM
    if folded := _coefficient_first(factors):
        return _product(folded) if len(folded) > 1 else _print(folded[0][1])
    text = _wrap(first, PRODUCT)
    for op, factor in factors[1 : 2 * MOST_TERMS]:
        if (
            op == "/"
            and max(width(text), width(below := _print(factor)[0])) <= 6
            and "frac" not in text + below
        ):
            text = f"\\tfrac{{{text}}}{{{below}}}"
        elif op == "*":
            right = _wrap(factor, PRODUCT)
            spaced: object = re.match(r"[0-9{]|\\tfrac", right) or "/" in text or "mod" in text
            spaced = (
                spaced
                or (re.match(_NAME, right) and text[-1] not in ")0123456789")
                or (re.search(_NAME + "$", text) and right[0] != "(")
            )
            text += (" \\cdot " if spaced else "\\,\\penalty800 ") + right
        elif op == "//":
            text = f"\\lfloor {text}/{_wrap(factor, POWER)}\\rfloor "
        else:
            text += ("/\\allowbreak " if op == "/" else " \\bmod ") + _wrap(factor, POWER)
    return text + " \\cdots " * (len(factors) > 2 * MOST_TERMS), SUM if "\\bmod" in text else PRODUCT


def _call(name: str, args: list[Tree]) -> tuple[str, int]:
    head = _FUNCTIONS.get(name, f"\\operatorname{{{name}}}")
    if args[0][0] == "for" and len(args) == 1 and name != "len":
        _, body, clauses = args[0]
        ends = _range(clauses[0][1]) if len(clauses) == 1 and not clauses[0][2] else None
        limits = (
            f"_{{{symbol(clauses[0][0])} = {ends[0]}}}^{{{ends[1]}}}"
            if ends and name in ("sum", "prod")
            else f"_{{{_clauses(clauses)}}}"
        )
        if width(limits) <= UNBROKEN + 10:
            return f"{head}{limits} {_wrap(body, PRODUCT)}", SUM
    inside = _cut([_print(arg)[0] for arg in args[: MOST_TERMS + 1]], _COMMA, len(args))
    if name == "abs":
        return f"\\lvert {inside}\\rvert ", ATOM
    if name == "sqrt":
        return (f"\\sqrt{{{inside}}}", ATOM) if width(inside) <= UNBROKEN else (f"({inside})^{{1/2}}", POWER)
    return f"{head}(\\penalty900 {inside})" if width(inside) > UNBROKEN else f"{head}({inside})", POWER


def _print(tree: Tree) -> tuple[str, int]:
    """A syntax tree's LaTeX, and how tightly it binds."""
    match tree:
        case ("number", value):
            return _rational(value)
        case ("name", name):
            return symbol(name), ATOM
        case ("index", base, indices):
            lowered = [_print(index)[0] for index in indices]
            if base[0] == "name" and width("".join(lowered)) <= UNBROKEN:
                return symbol(base[1], lowered), ATOM
            return f"{_wrap(base, ATOM)}[{_COMMA.join(lowered)}]", ATOM
        case ("sum", terms):
            signed = [
                f" - {_wrap(term, PRODUCT)}"
                if sign < 0
                else f" + {_wrap(term, SUM if term[0] == 'call' else PRODUCT)}"
                if k
                else _print(term)[0]
                for k, (sign, term) in enumerate(terms[: MOST_TERMS + 1])
            ]
            return _cut(signed, "", len(terms)).strip(), SUM
        case ("product", factors):
            return _product(factors)
        case ("power", base, exponent):
            raised = re.sub(r"^( ?-? ?)\\tfrac\{(\w+)\}\{(\w+)\}$", r"\1\2/\3", _print(exponent)[0])
            fits = width(raised) <= UNBROKEN and raised.count("^") < 3
            return _wrap(base, ATOM) + (f"^{{{raised}}}" if fits else f" \\uparrow ({raised})"), POWER
        case ("call", name, args):
            return _call(name, args)
        case ("list", items):
            return (
                f"({_cut([_print(item)[0] for item in items[: MOST_TERMS + 1]], _COMMA, len(items))})",
                ATOM,
            )
        case ("for", body, clauses):
            return f"{_print(body)[0]}\\allowbreak\\text{{ for }}{_clauses(clauses)}", SUM
        case ("compare", sides, ops):
            return _print(sides[0])[0] + "".join(
                f" {_RELATIONS[op]} {_print(side)[0]}" for op, side in zip(ops, sides[1:], strict=True)
            ), SUM
        case ("if", condition, yes, no):
            texts = (_print(branch)[0] for branch in (yes, condition, no))
            return "{}\\allowbreak\\text{{ if }}{}\\allowbreak\\text{{ else }}{}".format(*texts), SUM
        case ("not", inner):
            return f"\\text{{not }}{_print(inner)[0]}", SUM
    return f"\\allowbreak\\text{{ {tree[0]} }}".join(_print(part)[0] for part in tree[1]), SUM
