"""Reads the TNTP files of the collection "Transportation Networks for Research".

A link costs free_flow_time·(1 + b·(x/capacity)^power), plus its weighted toll and length.
"""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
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
from robustcheck.models.networks.roads import MAX_LINKS

FIXED = "toll_weight*toll + length_weight*length"
COST = f"free_flow_time*(1 + b*(x/capacity)^power) + {FIXED}"
COLUMNS = ("capacity", "length", "free_flow_time", "b", "power", "speed", "toll")
TOTAL_TOLERANCE = fmpq(1, 10**5)  # Published totals are rounded; a larger difference means lost lines.
MAX_TRIPS = 5_000_000  # entries of a trips file, zeros included
MAX_LINES = 10_000_000
MAX_LINE = 1_000_000  # characters
MAX_METADATA = 1000  # lines

Lines = Iterator[tuple[str, str]]  # a place for messages, and the text there
_METADATA = re.compile(r"<([^<>]*)>(.*)")
_CONTENT = re.compile(r"^[^\S\n]*+([^\s~][^\n~]*)", re.MULTILINE)  # of a line, up to its comment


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
        links = _links(metadata, lines)
        first_through = _stated(metadata, "FIRST THRU NODE", 0)
        if trips is None and (trips := _beside(path, "trips")) is None:
            raise InputError("a TNTP network needs its demand: pass the _trips.tntp file with --trips")
    nodes = {link[end] for link in links for end in ("from", "to")}
    with located(str(trips)):
        if (text := read_text(trips)).count(":") > MAX_TRIPS:
            raise InputError(f"there are too many trips (the limit is {MAX_TRIPS:,})")
        demand = _demand(*_sections(text), nodes)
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
    if text.count("\n") > MAX_LINES:
        raise InputError(f"the file has too many lines (the limit is {MAX_LINES:,})")
    number, counted = 1, 0
    for found in _CONTENT.finditer(text):
        number, counted = number + text.count("\n", counted, found.start()), found.start()
        if len(found[1]) > MAX_LINE:
            raise InputError(f"line {number} is too long (the limit is {MAX_LINE:,} characters)")
        yield f"line {number}", found[1].rstrip()


def _sections(text: str) -> tuple[dict[str, str], Lines]:
    """The header, and the lines after it."""
    metadata: dict[str, str] = {}
    lines = _lines(text)
    for place, line in islice(lines, MAX_METADATA):
        if not (found := _METADATA.fullmatch(line)):
            raise InputError(
                f"{place}: expected '<KEY> value' or <END OF METADATA>, not '{shorten(line)}'"
                " (a comment starts with ~)"
            )
        key, value = " ".join(found[1].upper().replace("THROUGH", "THRU").split()), found[2].strip(" \t;")
        if key == "END OF METADATA":
            return metadata, lines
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


def _stated(metadata: dict[str, str], key: str, default: int) -> int:
    """A whole number in the header, where a blank or −1 stands for one that is not known."""
    return default if metadata.get(key, "") in ("", "-1") else _whole(metadata[key], f"<{key}>")


def _links(metadata: dict[str, str], lines: Lines) -> list[Document]:
    found = ((place, row) for place, line in lines for row in line.split(";") if row.strip())
    rows = list(islice(found, MAX_LINKS + 1))
    if not 0 < len(rows) <= MAX_LINKS:
        raise InputError(f"expected between 1 and {MAX_LINKS:,} links after <END OF METADATA>")
    width = len(rows[0][1].split())
    links = [_link(place, row.split(), width) for place, row in rows]
    stated = _stated(metadata, "NUMBER OF LINKS", len(rows))
    if stated != len(rows):
        raise InputError(
            f"<NUMBER OF LINKS> is {stated:,}, but the file lists {len(rows):,}; is it truncated?"
        )
    return links


def _link(place: str, fields: list[str], width: int) -> Document:
    if len(fields) < 7:
        raise InputError(
            f"{place}: expected the fields init, term, {', '.join(COLUMNS)} and type, separated by"
            f" spaces or tabs; found {len(fields)}"
        )
    if len(fields) != width:
        raise InputError(f"{place}: this link has {len(fields)} fields, the first has {width}")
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
    return link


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
