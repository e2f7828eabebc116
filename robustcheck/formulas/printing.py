"""Expressions back to formula text, which the parser reads as the same function."""

from flint import fmpq

from robustcheck.errors import InputError, shorten
from robustcheck.formulas.expression import HALF, ONE, Expr, Node, fold

SUM, PRODUCT, POWER, ATOM = range(4)
Printed = tuple[str, int]  # text, and how tightly it binds


class _TooLong(Exception):
    pass


def to_text(expression: Expr, limit: int = 1_000_000, known: dict[Node, Printed] | None = None) -> str | None:
    """The formula, or None when it is longer than `limit`: sharing can make it exponentially long.

    Pass one `known` for several expressions to print what they share once.
    """
    if not isinstance(expression, Node):
        return str(expression)
    memo = {} if known is None else known

    def rule(node: Node) -> Printed:
        args = [memo[arg] if isinstance(arg, Node) else _number(arg) for arg in node.args]
        if sum(len(text) for text, _ in args) > limit:
            raise _TooLong
        return _print(node, args)

    try:
        return fold(expression, rule, memo)[0]
    except _TooLong:
        return None


def exact_text(expression: Expr) -> str:
    """The formula, where nothing shorter will do."""
    if (text := to_text(expression)) is None:
        raise InputError("an exact value is too long to write down (the limit is a million characters)")
    return text


def describe(expression: Expr, limit: int = 80) -> str:
    """The formula, cut to fit in a message."""
    return shorten(to_text(expression, 100 * limit) or "a long expression", limit)


def _number(value: fmpq) -> Printed:
    return str(value), SUM if value < 0 else ATOM if value.q == 1 else PRODUCT


def _wrap(printed: Printed, least: int) -> str:
    return printed[0] if printed[1] >= least else f"({printed[0]})"


def _term(weight: fmpq, printed: Printed) -> str:
    text = _wrap(printed, PRODUCT)
    if weight.p != 1:
        text = f"{weight.p}{text[1:]}" if text.startswith("1/") else f"{weight.p}*{text}"
    return text if weight.q == 1 else f"{text}/{weight.q}"


def _print(node: Node, args: list[Printed]) -> Printed:
    match node.op:
        case "var":
            return node.data, ATOM
        case "add":
            constant, weights = node.data
            parts = [(w < 0, _term(abs(w), arg)) for w, arg in zip(weights, args, strict=True)]
            if constant:
                parts.insert(
                    0 if constant > 0 and parts[0][0] else len(parts), (constant < 0, str(abs(constant)))
                )
            text = "-" * parts[0][0] + parts[0][1] + "".join(f" {'+-'[neg]} {t}" for neg, t in parts[1:])
            return text, PRODUCT if len(parts) == 1 and not parts[0][0] else SUM
        case "mul":
            texts = [_wrap(arg, PRODUCT) for arg in args]
            below = "".join(text[1:] for text in texts if text.startswith("1/"))
            return ("*".join(text for text in texts if not text.startswith("1/")) or "1") + below, PRODUCT
        case "pow":
            size = abs(node.data)
            if size == HALF:
                printed = f"sqrt({args[0][0]})", ATOM
            elif size == ONE:
                printed = _wrap(args[0], POWER), POWER
            else:
                printed = f"{_wrap(args[0], ATOM)}^{_wrap(_number(size), ATOM)}", POWER
            return printed if node.data > 0 else (f"1/{printed[0]}", PRODUCT)
    return f"{node.op}({', '.join(text for text, _ in args)})", ATOM
