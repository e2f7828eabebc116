"""Reads Gambit's strategic-game format, .nfg, in its payoff and outcome layouts."""

import math
import re
import string
from itertools import islice

import numpy as np
from flint import fmpq

from robustcheck.errors import InputError, shorten
from robustcheck.formulas.syntax import literal
from robustcheck.models.games.arrays import MAX_PLAYERS, from_arrays
from robustcheck.models.games.finite import FiniteGame

MAX_PAYOFFS = 50_000_000
_TOKEN = re.compile(r'"(?:[^"\\]++|\\"|\\)*+"|[{}"]|[^\s{}",]+')
# Each byte's part in a list of plain numbers: a digit, a gap, a sign, a point, or none of these.
_PARTS = bytes(
    ord("0" if c in string.digits else " " if c in string.whitespace + "," else c if c in "-." else "?")
    for c in map(chr, range(256))
)


def _plain_numbers(text: str) -> np.ndarray | None:
    """Short integers or decimals, read at once and exactly; None if the text holds anything else.

    A decimal of up to 15 digits is the shortest one that rounds to its float, which is what a float stands for.
    """
    data = text.encode(errors="replace")
    parts = data.translate(_PARTS)
    if b"?" in parts or (
        b"-" in parts and parts.count(b"-") != parts.count(b" -0") + parts.startswith(b"-0")
    ):
        return None
    if has_points := b"." in parts:
        if parts.count(b".") != parts.count(b"0.0") or b".." in parts.translate(None, b"0"):
            return None
        parts = parts.translate(None, b".")
    if b"0" * (16 if has_points else 19) in parts:
        return None
    return np.fromstring(data.replace(b",", b" "), dtype=float if has_points else np.int64, sep=" ")


class _Tokens:
    def __init__(self, text: str) -> None:
        self.text, self.start, self.word = text, 0, ""
        self.advance()

    def advance(self) -> str:
        word, found = self.word, _TOKEN.search(self.text, self.start + len(self.word))
        self.start, self.word = (found.start(), found[0]) if found else (len(self.text), "")
        return word

    def fail(self, message: str) -> InputError:
        return InputError(f"line {self.text.count(chr(10), 0, self.start) + 1}: {message}")

    def expected(self, what: str) -> InputError:
        found = {"": "the end of the file", '"': "a quote that is never closed"}.get(self.word)
        return self.fail(f"expected {what}, found {found or repr(shorten(self.word))}")

    def take(self, *words: str) -> bool:
        return self.word.upper() in words and bool(self.advance())

    def expect(self, what: str, *words: str) -> None:
        if not self.take(*words):
            raise self.expected(what)

    def string(self, what: str) -> str:
        if not self.word.startswith('"') or self.word == '"':
            raise self.expected(f"{what} in quotes")
        return self.advance()[1:-1].replace('\\"', '"')

    def strings(self, what: str) -> list[str]:
        self.expect(f"'{{' before the {what}s", "{")
        found = []
        while not self.take("}"):
            found.append(self.string(f"a {what}"))
        return found

    def number(self, what: str) -> fmpq:
        try:
            value = literal(self.word.replace("−", "-"))
        except InputError as error:
            raise self.fail(str(error)) from None
        if value is None:
            raise self.expected(what)
        self.advance()
        return value

    def rest(self, what: str, count: int, reason: str) -> np.ndarray:
        """The numbers that end the file."""
        if (values := _plain_numbers(self.text[self.start :])) is None:
            numbers = (self.number("a number") for _ in iter(lambda: self.word, ""))
            values = np.array(list(islice(numbers, MAX_PAYOFFS + 1)), dtype=object)
        if len(values) != count:
            raise InputError(f"expected {count} {what} ({reason}), found {len(values)}")
        return values


def parse_nfg(text: str) -> FiniteGame:
    tokens = _Tokens(text)
    tokens.expect("a strategic game that starts with 'NFG 1 R'", "NFG")
    tokens.expect("the format version 1", "1")
    tokens.expect("R or D", "R", "D")
    title, players = tokens.string("the title"), tokens.strings("player name")
    tokens.expect("'{' before the strategies", "{")
    labels, counts = [], []
    while not tokens.take("}"):
        if tokens.word == "{":
            labels.append(tokens.strings("strategy name"))
        elif not re.fullmatch("[0-9]{1,9}", tokens.word):
            raise tokens.expected("a count or a list of strategies")
        else:
            counts.append(int(tokens.advance()))
    shape = counts or list(map(len, labels))
    if (labels and counts) or len(shape) != len(players) or not all(shape) or not players:
        raise tokens.fail(f"expected at least one strategy for each of the {len(players)} players")
    if len(players) > MAX_PLAYERS or (profiles := math.prod(shape)) * len(players) > MAX_PAYOFFS:
        raise tokens.fail(
            f"the game is too large (the limits are {MAX_PLAYERS} players and {MAX_PAYOFFS:,} payoffs)"
        )
    if tokens.word.startswith('"'):
        tokens.string("the comment")
    if tokens.take("{"):
        payoffs = _by_outcomes(tokens, len(players), profiles)
    else:
        reason = f"{len(players)} players × {profiles} profiles"
        payoffs = tokens.rest("payoffs", profiles * len(players), reason).reshape(profiles, -1)
    # The first player's action varies fastest.
    arrays = [column.reshape(shape, order="F") for column in payoffs.T]
    return from_arrays(arrays, players, labels or None, title)


def _by_outcomes(tokens: _Tokens, players: int, profiles: int) -> np.ndarray:
    outcomes = [[fmpq(0)] * players]
    while not tokens.take("}"):
        tokens.expect("'{' before an outcome, or '}' after the last", "{")
        tokens.string("the outcome's name")
        values = []
        while tokens.word != "}":
            values.append(tokens.number("a payoff or '}'"))
        if len(values) != players:
            raise tokens.fail(
                f"outcome {len(outcomes)}: expected {players} payoffs, one per player, found {len(values)}"
            )
        tokens.advance()
        outcomes.append(values)
    chosen = tokens.rest("outcome numbers", profiles, "one per profile")
    for place, value in enumerate(chosen.tolist(), 1):
        if not 0 <= value < len(outcomes) or value != int(value):
            raise InputError(
                f"profile {place} names outcome {shorten(value)}, but there are {len(outcomes) - 1}"
            )
    return np.array(outcomes, dtype=object)[chosen.astype(np.int64)]
