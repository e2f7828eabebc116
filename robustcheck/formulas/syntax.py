"""Formula text to a syntax tree. Nothing is executed, and numbers stay exact.

A tree is a tuple that starts with its kind:

    ("number", fmpq)            ("name", text)               ("index", tree, [trees])
    ("sum", [(sign, tree)])     ("product", [(op, tree)])    ("power", base, exponent)
    ("call", name, [trees])     ("list", [trees])            ("for", body, [(name, source, [conditions])])
    ("compare", [trees], [ops]) ("and" | "or", [trees])      ("not", tree)    ("if", condition, yes, no)
"""

import re
import unicodedata
from functools import lru_cache
from typing import Any

from flint import fmpq, fmpz

from robustcheck.errors import InputError, shorten

Tree = tuple[Any, ...]

MAX_DEPTH = 100
MAX_LENGTH = 5_000_000
MAX_DECIMAL_EXPONENT = 10_000
KEYWORDS = frozenset({"for", "in", "if", "else", "and", "or", "not"})
COMPARISONS = ("<=", ">=", "==", "!=", "<", ">")

_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_LOWER = str.maketrans(_RAISED + "⁻", "0123456789-")
_PASTED = {"−": "-", "–": "-", "×": "*", "·": "*", "⋅": "*", "∗": "*", "÷": "/", "**": "^"}
_PASTED |= {"≤": "<=", "⩽": "<=", "≥": ">=", "⩾": ">=", "≠": "!="}
_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_NUMBER = rf"(?:{_DIGITS}\.?(?:{_DIGITS})?|\.{_DIGITS})(?:[eE][-+−]?[0-9]+)?"
NAME = rf"[^\W\d{_RAISED}][^\W{_RAISED}]*"
_TOKEN = re.compile(
    rf"(?P<number>{_NUMBER})|(?P<raised>⁻?[{_RAISED}]+)|(?P<name>{NAME})|(?P<op>\*\*|//|[<>=!]=|\S)"
)
_LITERAL = re.compile(rf"([-+]?)({_NUMBER})(?:/({_DIGITS}))?")


def _decimal(text: str) -> fmpq:
    digits, _, exponent = text.lower().replace("_", "").replace("−", "-").partition("e")
    whole, _, fraction = digits.partition(".")
    if len(exponent) > 8 or abs(int(exponent or 0)) > MAX_DECIMAL_EXPONENT:
        raise InputError(
            f"the exponent of {shorten(text)} is too large (the limit is {MAX_DECIMAL_EXPONENT:,})"
        )
    return fmpz(whole + fraction) * fmpq(10) ** (int(exponent or 0) - len(fraction))


def literal(text: str) -> fmpq | None:
    """The value of an integer, decimal or p/q, or None for any other text."""
    found = _LITERAL.fullmatch(text)
    if found is None:
        return None
    value = _decimal(found[2])
    if found[3]:
        if not (divisor := _decimal(found[3])):
            raise InputError(f"division by zero in {shorten(text)}")
        value /= divisor
    return -value if found[1] == "-" else value


def normal(text: str) -> str:
    """One spelling for letters that look the same, such as a precomposed and a combining umlaut."""
    return unicodedata.normalize("NFC", text)


def parse(text: str) -> Tree:
    """Parse a formula, a comparison, or either of them followed by `for` clauses. Never change the tree."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"the formula is too long (the limit is {MAX_LENGTH:,} characters)")
    return _remembered(text) if len(text) <= 2_000 else _parse(text)


def _parse(text: str) -> Tree:
    parser = _Parser(normal(text))
    tree = parser.generator()
    parser.expect("")
    return tree


_remembered = lru_cache(maxsize=512)(_parse)  # A sweep reads the same formulas in every cell.


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.at, self.depth = text, 0, 0
        self.tokens: list[tuple[str, str, int]] = []  # kind or operator, text, offset
        for found in _TOKEN.finditer(text):
            word, kind = found[0], found.lastgroup or ""
            if kind == "op" or word in KEYWORDS:
                kind = _PASTED.get(word, word)
            self.tokens.append((kind, word, found.start()))
        self.tokens.append(("", "", len(text)))

    def fail(self, message: str) -> InputError:
        offset = self.tokens[self.at][2]
        excerpt = " ".join(self.text[max(0, offset - 20) : offset + 20].split())
        return InputError(f"{message} (at character {offset + 1} of the formula, near '{excerpt}')")

    def take(self, *kinds: str) -> str | None:
        kind = self.tokens[self.at][0]
        if kind not in kinds:
            return None
        self.at += 1
        return kind

    def expect(self, wanted: str) -> str:
        kind, word, _ = self.tokens[self.at]
        if kind == wanted:
            self.at += 1
            return word
        before_kind, before, _ = self.tokens[self.at - 1]
        if kind in ("name", "number", "(") and before_kind in ("name", "number", "raised", ")", "]"):
            raise self.fail(f"an operator is missing; for a product write {shorten(before)}*{shorten(word)}")
        hints = {
            "=": "write == for an equality",
            ",": "decimals take a point, as in 0.5",
            "|": "write abs(x)",
        }
        hints |= dict.fromkeys("{}\\", "LaTeX is not read") | {"√": "write sqrt(x)"}
        problem = f"unexpected {shorten(word)!r}" if word else "the formula ends too early"
        hint = hints.get(kind) or (f"expected '{wanted}'" if wanted in (")", "]", "in", "else") else "")
        raise self.fail(f"{problem}; {hint}" if hint else problem)

    def deeper(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise self.fail(f"the formula is nested too deeply (the limit is {MAX_DEPTH} levels)")

    def generator(self) -> Tree:
        self.deeper()
        tree = self.logic()
        if self.take("if"):
            condition = self.logic()
            self.expect("else")
            other = self.generator()
            if other[0] == "for":  # The clauses belong to the whole conditional, not to its last branch.
                tree = ("for", ("if", condition, tree, other[1]), other[2])
            else:
                tree = ("if", condition, tree, other)
        clauses = []
        while self.take("for"):
            name = self.expect("name")
            self.expect("in")
            source, conditions = self.logic(), []
            while self.take("if"):
                conditions.append(self.logic())
            clauses.append((name, source, conditions))
        self.depth -= 1
        return ("for", tree, clauses) if clauses else tree

    def logic(self) -> Tree:
        groups: list[list[Tree]] = [[]]
        while True:
            negated = self.take("not")
            sides, ops = [self.sum()], []
            while op := self.take(*COMPARISONS):
                ops.append(op)
                sides.append(self.sum())
            tree = ("compare", sides, ops) if ops else sides[0]
            groups[-1].append(("not", tree) if negated else tree)
            if self.take("or"):
                groups.append([])
            elif not self.take("and"):
                options = [group[0] if len(group) == 1 else ("and", group) for group in groups]
                return options[0] if len(options) == 1 else ("or", options)

    def sum(self) -> Tree:
        terms, joint = [], "+"
        while joint:
            factors = [("*", self.factor())]
            while op := self.take("*", "/", "//", "%"):
                factors.append((op, self.factor()))
            terms.append((1 if joint == "+" else -1, ("product", factors) if factors[1:] else factors[0][1]))
            joint = self.take("+", "-") or ""
        return ("sum", terms) if terms[1:] else terms[0][1]

    def factor(self) -> Tree:
        negative = False
        while op := self.take("+", "-"):
            negative ^= op == "-"
        tree, indices = self.atom(), []
        while self.take("["):
            indices += self.items("]")
        if indices:
            tree = ("index", tree, indices)
        if self.tokens[self.at][0] == "raised":
            tree = ("power", tree, ("number", literal(self.expect("raised").translate(_LOWER))))
        elif self.take("^"):
            self.deeper()
            tree = ("power", tree, self.factor())
            self.depth -= 1
        return ("sum", [(-1, tree)]) if negative else tree

    def items(self, closing: str) -> list[Tree]:
        trees = [self.generator()]
        while self.take(",") and self.tokens[self.at][0] != closing:
            trees.append(self.generator())
        self.expect(closing)
        return trees

    def atom(self) -> Tree:
        if self.tokens[self.at][0] == "number":
            return ("number", _decimal(self.expect("number")))
        if self.take("("):
            tree = self.generator()
            self.expect(")")
            return tree
        if self.take("["):
            trees = self.items("]")
            return trees[0] if len(trees) == 1 and trees[0][0] == "for" else ("list", trees)
        name = self.expect("name")
        return ("call", name, self.items(")")) if self.take("(") else ("name", name)
