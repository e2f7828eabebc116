"""Reads the TNTP files of the collection "Transportation Networks for Research".

A link costs free_flow_time·(1 + b·(x/capacity)^power), plus its weighted toll and length.
"""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from flint import fmpq

from robustcheck.errors import InputError, located, shorten
from robustcheck.formulas.expression import ZERO
from robustcheck.formulas.reals import approximate, to_float
from robustcheck.formulas.syntax import literal
from robustcheck.models.documents import Document, plain, rational
from robustcheck.models.files import read_text
from robustcheck.models.networks.network import Network
from robustcheck.models.networks.reader import from_document

FIXED = "toll_weight*toll + length_weight*length"
COST = f"free_flow_time*(1 + b*(x/capacity)^power) + {FIXED}"
COLUMNS = ("capacity", "length", "free_flow_time", "b", "power", "speed", "toll")
TOTAL_TOLERANCE = fmpq(1, 10**5)  # Published totals are rounded; a larger difference means lost lines.

Lines = list[tuple[str, str]]  # a place for messages, and the text there
_METADATA = re.compile(r"<([^<>]*)>(.*)")


def read_tntp(
    path: str | os.PathLike[str],
    trips: str | os.PathLike[str] | None = None,
    toll_weight: Any = None,
    length_weight: Any = None,
) -> Network:
    """Read NAME_net.tntp. `trips` defaults to NAME_trips.tntp, and a weight to the file's own, or else 0."""
    path = Path(path)
    with located(str(path)):
        metadata, lines = _sections(read_text(path))
        if "NUMBER OF LINKS" not in metadata and "TOTAL OD FLOW" in metadata:
            raise InputError("this is a trips file; name the _net.tntp file, and pass this one with --trips")
        links = list(_links(metadata, lines))
        first_through = _whole(metadata.get("FIRST THRU NODE", "1"), "<FIRST THRU NODE>")
        if trips is None and (trips := _beside(path, "trips")) is None:
            raise InputError("a TNTP network needs its demand: pass the _trips.tntp file with --trips")
    nodes = {link[end] for link in links for end in ("from", "to")}
    with located(str(trips)):
        demand = _demand(*_sections(read_text(trips)), nodes)
    weights = {
        "toll_weight": metadata.get("TOLL FACTOR", 0) if toll_weight is None else plain(toll_weight),
        "length_weight": metadata.get("DISTANCE FACTOR", 0)
        if length_weight is None
        else plain(length_weight),
    }
    for name, weight in weights.items():
        rational(weight, name.replace("_", " "))
    zones = sorted(node for node in nodes if node < first_through)
    section = {"cost": COST, "links": links, "zones": zones, "demand": demand}
    with located(str(path)):
        title = re.sub(r"(?i)_net$", "", path.stem)
        return from_document({"title": title, "parameters": weights, "network": section})


def read_positions(path: str | os.PathLike[str]) -> dict[str, tuple[float, float]]:
    """The coordinates in a NAME_node.tntp file, by node: an optional heading, then "node x y ;" per line."""
    found = {}
    with located(str(path)):
        for index, (place, line) in enumerate(_lines(read_text(path))):
            fields = line.replace(";", " ").split()
            if fields and (index or fields[0].isdigit()):
                if len(fields) < 3:
                    raise InputError(f"{place}: expected a node and two coordinates")
                across, up = (to_float(_number(part, place)) for part in fields[1:3])
                found[str(_whole(fields[0], place))] = across, up
    return found


def _beside(path: Path, part: str) -> Path | None:
    name, changed = re.subn(r"(?i)_net(?=\.tntp$)", f"_{part}", path.name)
    return path.with_name(name) if changed and path.with_name(name).is_file() else None


def _lines(text: str) -> Lines:
    stripped = (line.partition("~")[0].strip() for line in text.split("\n"))
    return [(f"line {number}", line) for number, line in enumerate(stripped, 1) if line]


def _sections(text: str) -> tuple[dict[str, str], Lines]:
    metadata: dict[str, str] = {}
    lines = _lines(text)
    for index, (place, line) in enumerate(lines):
        if not (found := _METADATA.fullmatch(line)):
            raise InputError(
                f"{place}: expected '<KEY> value' or <END OF METADATA>, not '{shorten(line)}'"
                " (a comment starts with ~)"
            )
        key, value = " ".join(found[1].upper().split()), found[2].strip()
        if key == "END OF METADATA":
            return metadata, lines[index + 1 :]
        if metadata.setdefault(key, value) != value:
            raise InputError(f"{place}: <{shorten(key)}> is given twice")
    raise InputError("this is not a whole TNTP file: <END OF METADATA> is missing")


_literal = lru_cache(maxsize=1 << 16)(literal)


def _number(word: str, place: str) -> fmpq:
    try:
        value = _literal(word)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    if value is None:
        hint = " (decimals take a point, and thousands no separator)" if "," in word else ""
        raise InputError(f"{place}: expected a number, not '{shorten(word)}'{hint}")
    return value


def _whole(word: str, place: str) -> int:
    value = _number(word, place)
    if value.q != 1 or not 0 <= value.p < 10**18:
        raise InputError(f"{place}: expected a whole number, not '{shorten(word)}'")
    return int(value)


def _links(metadata: dict[str, str], lines: Lines) -> Iterator[Document]:
    rows = [(place, row.split()) for place, line in lines for row in line.split(";") if row.strip()]
    for place, fields in rows:
        if len(fields) < 7:
            raise InputError(
                f"{place}: expected the fields init, term, {', '.join(COLUMNS)} and type, separated by"
                f" spaces or tabs; found {len(fields)}"
            )
        if len(fields) != len(rows[0][1]):
            raise InputError(f"{place}: this link has {len(fields)} fields, the first has {len(rows[0][1])}")
        link: Document = {"from": _whole(fields[0], place), "to": _whole(fields[1], place), "toll": "0"}
        link |= {name: word for name, word in zip(COLUMNS, fields[2:], strict=False) if name != "speed"}
        values = {name: _number(link[name], f"{place}, {name}") for name in COLUMNS if name in link}
        if negative := [name for name in ("capacity", "free_flow_time", "b", "power") if values[name] < 0]:
            raise InputError(f"{place}: {negative[0]} is negative")
        if not values["b"] or not values["free_flow_time"]:  # The capacity is then unused, and may be 0.
            link = {name: link[name] for name in link if name not in ("capacity", "b", "power")}
            link["cost"] = f"free_flow_time + {FIXED}"
        elif not values["capacity"]:
            raise InputError(f"{place}: the capacity is 0, so the cost is undefined")
        yield link
    stated = _whole(metadata.get("NUMBER OF LINKS", str(len(rows))), "<NUMBER OF LINKS>")
    if stated != len(rows) or not rows:
        raise InputError(
            f"<NUMBER OF LINKS> is {stated:,}, but the file lists {len(rows):,}; is it truncated?"
        )


def _demand(metadata: dict[str, str], lines: Lines, nodes: set[int]) -> list[list[Any]]:
    if "NUMBER OF LINKS" in metadata:
        raise InputError("this is a network file; --trips takes the _trips.tntp file")
    demand, seen, origin, total = [], set(), None, ZERO
    for place, line in lines:
        words = line.replace(";", " ").replace(":", " : ").split()
        if words and words[0].lower() == "origin" and len(words) > 1:
            origin, words = _whole(words[1], place), words[2:]
        if len(words) % 3 or any(word != ":" for word in words[1::3]) or (words and origin is None):
            raise InputError(
                f"{place}: expected 'Origin N', then 'destination : demand;', not '{shorten(line)}'"
            )
        for name, word in zip(words[::3], words[2::3], strict=True):
            destination, amount = _whole(name, place), _number(word, place)
            if amount < 0 or (origin, destination) in seen:
                fault = "negative" if amount < 0 else "given twice"
                raise InputError(f"{place}: the demand from {origin} to {destination} is {fault}")
            seen.add((origin, destination))
            total += amount
            if amount and origin != destination:
                if origin not in nodes or destination not in nodes:
                    lost = destination if origin in nodes else origin
                    raise InputError(
                        f"{place}: there is no route from {origin} to {destination}: no link touches {lost}"
                    )
                demand.append([origin, destination, word])
    if "TOTAL OD FLOW" in metadata:
        stated = _number(metadata["TOTAL OD FLOW"], "<TOTAL OD FLOW>")
        if abs(stated - total) > TOTAL_TOLERANCE * total and (stated.q != 1 or 2 * abs(stated - total) > 1):
            raise InputError(
                f"<TOTAL OD FLOW> is {approximate(stated, 9)}, but the trips add up to {approximate(total, 9)};"
                " if the file is whole, correct or delete that line"
            )
    return demand
