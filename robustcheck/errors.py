"""The three ways in which a job ends without an answer."""

from collections.abc import Iterable
from difflib import get_close_matches
from types import TracebackType


class InputError(ValueError):
    """The input is wrong. The message names the place and the cause; the command exits with 2."""


class DomainError(InputError):
    """A formula is undefined at a point, or is not proved to be defined on a whole region."""


class InvalidCertificate(ValueError):
    """A witness or a stored claim does not hold; `verify` exits with 1."""


class Undecided(Exception):
    """An exact question could not be settled within its budget. The message is the reason."""


class located:
    """A context that puts `place` in front of the message of any InputError raised inside it."""

    def __init__(self, place: str) -> None:
        self.place = place

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        if isinstance(error, InputError):
            raise type(error)(f"{self.place}: {error}") from None
        if isinstance(error, RecursionError):
            raise InputError(f"{self.place}: nested too deeply") from None


def shorten(text: object, limit: int = 60) -> str:
    """A user's text, cut to a length that fits in a message."""
    text = str(text)
    return text if len(text) <= limit else text[: limit - 1] + "…"


def printable(line: str) -> str:
    """A line without control characters: text from a file must not send escape sequences to a terminal."""
    joiners = "\u200c\u200d"  # They are part of the spelling in Persian, Indic scripts and emoji.
    return (
        line if line.isprintable() else "".join(c if c.isprintable() or c in joiners else " " for c in line)
    )


def unknown(what: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a misspelt name, which suggests the nearest known one."""
    name, folded = shorten(name), {option.casefold(): option for option in known}
    nearest = get_close_matches(name.casefold(), folded, n=1, cutoff=0.5)
    if nearest:
        hint = f"; did you mean '{folded[nearest[0]]}'?"
    else:
        hint = f"; known: {shorten(', '.join(folded.values()), 120)}" if folded else ""
    return InputError(f"unknown {what} '{name}'{hint}")
