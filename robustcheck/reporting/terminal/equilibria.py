"""A list of equilibria: which are robust, who is free to drift in the others, and what the list covers."""

from collections.abc import Sequence
from typing import Any

from flint import fmpq

from robustcheck.check.certificate import NOTE, Certificate
from robustcheck.models.documents import Document
from robustcheck.reporting.decimals import decimal
from robustcheck.reporting.terminal.layout import MOST_ROWS, listing, page, show
from robustcheck.reporting.terminal.point import (
    learner_offer,
    margin_text,
    move_text,
    point_text,
    values_text,
)

NASH = {"global": "Nash", "local": "local Nash", "undecided": "Nash status undecided", "no": "not Nash"}
MOST_CORNERS = 4


def _count(entries: Sequence[Document], kind: str) -> str:
    return f"{len(entries):,} {kind} equilibri{'um' if len(entries) == 1 else 'a'}"


def _place(game: Any, point: Document) -> str:
    return point_text(game, {"point": point})


def _roles(players: Sequence[Document]) -> list[str]:
    firm = [player for player in players if player["verdict"] == "robust"]
    firm.sort(key=lambda p: (p["margin"]["lower"] == "inf", fmpq(p["margin"]["lower"].replace("inf", "0"))))
    held = [f"{p['name']} (margin {margin_text(p['margin'])})" if k < 4 else "" for k, p in enumerate(firm)]
    free = [player["name"] for player in players if player["verdict"] != "robust"]
    return [f"free to drift: {listing(free)}", *([f"held firm: {listing(held, 4)}"] if held else [])]


def entry_lines(game: Any, entry: Document) -> list[str]:
    """One equilibrium: where it is, then what is proved about it."""
    lines, nash = [_place(game, entry["point"])], NASH[entry["nash"]]
    if continuum := entry.get("continuum"):
        pieces = continuum["pieces"]
        lines = [
            f"a continuum of dimension {continuum['dimension']}"
            + f", in {len(pieces)} convex pieces" * (len(pieces) > 1)
        ]
        for piece in pieces[:MOST_CORNERS]:
            lines.append("the segment between" if len(piece) == 2 else "all mixtures of")
            lines += [f"  {_place(game, corner)}" for corner in piece[:MOST_CORNERS]]
            lines += [f"  … and {len(piece) - MOST_CORNERS:,} more corners"] * (len(piece) > MOST_CORNERS)
        nash = f"at the middle{' of the first piece' * (len(pieces) > 1)}: {nash}"
    if "radius" in entry:
        nash += f"; proved to exist within {decimal(entry['radius'], True, 1)} of this point"
    if deviation := entry.get("deviation"):
        move = values_text(deviation["action"])
        nash += f", not global: {deviation['player']} gains {show(deviation['gain'])} at {move}"
    if entry["verdict"] != "robust":
        return [*lines, nash, *_roles(entry["players"])]
    binding = entry["binding"]
    binds = f", set by {binding['player']} {move_text(game, binding)}" if binding else ""
    return [*lines, f"margin {margin_text(entry['margin'])}{binds}", nash]


def _section(game: Any, title: str, entries: Sequence[Document], first: int) -> list[str]:
    lines = ["", title] if entries else []
    for number, entry in enumerate(entries[:MOST_ROWS], first):
        head, *rest = entry_lines(game, entry)
        lines += [f"{number:>3}. {head}", *(f"     {line}" for line in rest)]
    return lines + [f"     … and {len(entries) - MOST_ROWS:,} more (see --json)"] * (len(entries) > MOST_ROWS)


def describe(certificate: Certificate) -> str:
    game, claims = certificate.model, certificate.claims
    robust = [entry for entry in claims["equilibria"] if entry["verdict"] == "robust"]
    others = [entry for entry in claims["equilibria"] if entry["verdict"] != "robust"]
    fragile = [entry for entry in others if entry["nash"] != "no"]
    if not claims["complete"]:
        lines = [f"INCOMPLETE: {_count(robust, 'robust')} found, and there may be more."]
    elif robust:
        lines = [f"{_count(robust, 'robust')}, and it is proved that there is no other."]
    else:
        lines = ["It is proved that there is no robust equilibrium."]
    if claims["unique"]:
        lines.append("The game is monotone, and it is proved to have this one equilibrium only.")
    norm = robust[0]["margin"]["norm"] if robust else ""
    lines += _section(game, f"Robust (margins in the {norm}-norm)", robust, 1)
    lines += _section(game, "Not robust (margin 0)", fragile, len(robust) + 1)
    if claims["unique"] and fragile and (offer := learner_offer(game)):
        lines += ["", *offer]
    if saddles := len(others) - len(fragile):
        lines += ["", f"Stationary points that are not Nash equilibria: {saddles:,} (see --json)."]
    if NOTE in claims:
        lines += ["", *claims[NOTE].replace(". ", ".\n").split("\n")]
    for key, label in (("doubtful", "not settled"), ("unproved", "not proved")):
        for point in certificate.witness.get(key, []):
            lines.append(f"  {label}: {listing(f'{name} = {value}' for name, value in point.items())}")
    return page(lines)
