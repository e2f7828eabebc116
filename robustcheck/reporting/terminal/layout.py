"""Small pieces of terminal text that every kind of certificate uses."""

from collections.abc import Iterable, Sequence

from robustcheck.errors import printable
from robustcheck.formulas.reals import approximate
from robustcheck.formulas.syntax import literal
from robustcheck.models.documents import number

MOST_ROWS = 12


class Page(str):
    """Lines whose breaks are all ours."""


def page(lines: Iterable[str]) -> Page:
    """One line for each item that is not a page itself, so that a user's name cannot start a line of its own."""
    return Page("\n".join(line if isinstance(line, Page) else printable(line) for line in lines))


def show(exact: str, longest: int = 24) -> str:
    """An exact number from a certificate: itself when short, with or as a decimal otherwise."""
    if exact.lstrip("-") == "inf" or (exact.lstrip("-").isdigit() and len(exact) <= 12):
        return exact
    decimal = approximate(number(exact, "number"))
    if "(" not in exact and "e" not in decimal and literal(decimal) == literal(exact):
        return decimal
    if len(exact) > (longest if "(" in exact else 15):
        return f"≈{decimal}"
    return exact if "(" not in exact and len(exact) <= 7 else f"{exact} ≈ {decimal}"


def who(player: str) -> str:
    """A player's name as the subject of a sentence."""
    return player if player.lower().startswith("player") else f"Player {player}"


def listing(items: Iterable[str], most: int = 8) -> str:
    """Items joined by commas, with a count in place of those past `most`."""
    items = list(items)
    return ", ".join(items[:most]) + (f", … ({len(items) - most:,} more)" if len(items) > most else "")


def columns(header: Sequence[str], rows: Sequence[Sequence[str]], total: int | None = None) -> str:
    """An aligned, indented table of the first rows, out of `total` if more exist than are given."""
    shown = [header, *rows[:MOST_ROWS]]
    widths = [max(map(len, column)) for column in zip(*shown, strict=True)]
    lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in shown]
    hidden = (len(rows) if total is None else total) - len(shown) + 1
    return page([*lines, f"  … and {hidden:,} more (see --json)"] if hidden else lines)
