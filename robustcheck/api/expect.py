"""Holds a model to stored results, as a regression test."""

import os
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import tomli_w
from flint import fmpq

from robustcheck.api.load import load
from robustcheck.api.verify import verify
from robustcheck.errors import InputError, located, shorten
from robustcheck.formulas.reals import bounds
from robustcheck.models.documents import Document, choice, mapping, number, parse_toml, table
from robustcheck.models.files import file_name, read_text, write_file
from robustcheck.models.loading import model_path

# Each command that a check may run, with the options that the check may pass to it.
COMMANDS = {
    "certify": ("at", "norm"),
    "find": ("norm",),
    "region": ("at", "norm", "ranges"),
    "breaks": ("at",),
}
RECORDED = (
    "verdict",
    "nash",
    "complete",
    "convergence",
    "gain",
    "assumptions",
    "margin",
    "point",
    "equilibria",
)
TOLERANCE = fmpq(1, 10**9)


def expect(
    model: str | os.PathLike[str],
    expected: str | os.PathLike[str] | None = None,
    *,
    simulate: bool = True,
    record: bool = False,
    **tntp: Any,
) -> int:
    """Run each [[check]] of a results file, and return how many there are.

    A check certifies the model, verifies the certificate, compares its claims with the stored ones and,
    with `simulate`, cross-checks it. Any difference raises AssertionError, so one call is a pytest test.
    The file defaults to NAME.expected.toml beside NAME.toml, or expected.toml beside model.toml.
    With `record`, a file that does not exist yet is first written from today's results.
    """
    if not isinstance(model, str | os.PathLike):
        raise InputError("expected the name of a model file or a case study")
    source = model_path(model)
    default = source.with_name("expected.toml" if source.stem == "model" else f"{source.stem}.expected.toml")
    path = Path(file_name(expected or default))
    if record:
        if path.exists():
            raise InputError(f"{path} exists already; delete it to record new results")
        claims = _run("certify", load(source, **tntp), {}).claims
        write_file(path, tomli_w.dumps({"check": [{"expect": _headlines(claims)}]}))
    if not os.path.exists(path):
        raise InputError(f"{path}: no such file; --record writes it from today's results")
    with located(str(path)):
        checks = table(parse_toml(read_text(path)), "the results file", ["check"])["check"]
        if not isinstance(checks, list) or not checks:
            raise InputError("expected one or more [[check]] tables")
    faults = []
    for count, check in enumerate(checks, 1):
        with located(f"{path}: check {count}"):
            faults += [f"check {count}: {fault}" for fault in _faults(source, tntp, check, simulate)]
    if faults:
        raise AssertionError("\n".join([f"{model} differs from {path}:", *faults]))
    return len(checks)


def _run(command: str, model: Any, options: Document) -> Any:
    return getattr(import_module(f"robustcheck.api.{command}"), command)(model, **options)


def _headlines(claims: Document) -> Document:
    kept = {key: claims[key] for key in RECORDED if claims.get(key) is not None}
    if isinstance(margin := kept.get("margin"), dict):
        kept["margin"] = {"lower": margin["lower"]} if margin["exact"] else {"norm": margin["norm"]}
    return kept | ({"equilibria": list(map(_headlines, kept["equilibria"]))} if "equilibria" in kept else {})


def _faults(source: Path, tntp: Document, check: Any, simulate: bool) -> Iterator[str]:
    command = choice(mapping(check, "check").get("command", "certify"), "command", COMMANDS)
    check = table(check, "check", ["expect"], ["command", "set", *COMMANDS[command]])
    if not mapping(check["expect"], "expect"):
        raise InputError("'expect' is empty, so the check could not fail")
    model = load(source, mapping(check.get("set", {}), "set"), **tntp)
    options = {key: check[key] for key in COMMANDS[command] if key in check}
    result = _run(command, model, options)
    yield from _differences(check["expect"], verify(result).claims, "")
    if simulate and command in ("certify", "find"):
        outcome = _run("simulate", model, options)
        if outcome.cross_check == "contradicts":
            yield f"the simulation contradicts the certificate:\n{outcome}"


def _differences(wanted: Any, found: Any, place: str) -> Iterator[str]:
    if isinstance(wanted, dict) and isinstance(found, dict):
        for key, value in wanted.items():
            yield from _differences(value, found.get(key), f"{place}.{key}".lstrip("."))
    elif isinstance(wanted, list) and isinstance(found, list) and len(wanted) == len(found):
        for index, pair in enumerate(zip(wanted, found, strict=True)):
            yield from _differences(pair[0], pair[1], f"{place}[{index}]")
    elif isinstance(wanted, list) and isinstance(found, list):
        yield f"{place} has {len(found)} entries, expected {len(wanted)}"
    elif wanted != found and not _same_number(wanted, found):
        yield f"{place} is {shorten(found)}, expected {shorten(wanted)}"


def _same_number(wanted: Any, found: Any) -> bool:
    """Exactly equal, or within 1e-9 relatively where either is irrational, a decimal or a long fraction."""
    try:
        first, second = number(wanted, "expect"), number(found, "claim")
    except InputError:
        return False
    if isinstance(first, fmpq) and isinstance(second, fmpq) and "." not in str(wanted) and second.q < 10**9:
        return first == second
    gap = bounds(first - second).magnitude
    return gap <= TOLERANCE * (bounds(first).magnitude or 1)
