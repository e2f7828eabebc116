"""A sweep's arguments as a task. What would fail in every cell is refused here."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from robustcheck.api.arguments import is_positive, read_dict
from robustcheck.api.load import load, refuse_point
from robustcheck.api.sweeping.cells import Task, cells_of
from robustcheck.api.sweeping.grid import read_grid
from robustcheck.errors import InputError, shorten, unknown
from robustcheck.models.documents import (
    Document,
    assignments,
    mapping,
    plain,
    point_data,
    subscripts,
    with_parameters,
)
from robustcheck.models.parametric.family import Family
from robustcheck.models.parametric.symbols import declared_name

_SWEPT_SETTINGS = ("step_size", "step_exponent", "noise", "radius", "radius_exponent")


def grid_of(grid: Any) -> Document | None:
    """The axes as the user wrote them."""
    if grid is None:
        return None
    return assignments(grid, "--grid") if isinstance(grid, str) else plain(read_dict(grid, "grid"))


def task_of(
    model: Any,
    grid: Document | None,
    held: Sequence[str],
    at: Any,
    points: int,
    norm: str,
    simulation: Document | None,
) -> Task:
    """Without a grid, the axes are those of the model's ranges that are not `held` at one value."""
    document, given = model.document(), grid
    if given is None:
        ranges = mapping(document.get("ranges", {}), "ranges")
        given = {name: span for name, span in ranges.items() if subscripts(name) not in map(subscripts, held)}
    if not given:
        raise InputError("there is nothing to sweep; give a grid, as in --grid a=10..30:21")
    section = next((key for key in document if key.lower() == "parameters"), "parameters")
    known = list(map(declared_name, document.get(section, {})))
    learning = [name for name in given if name in _SWEPT_SETTINGS and name not in known]
    if learning and (simulation is None or model.kind in ("recursion", "mdp")):
        raise InputError(
            f"{learning[0]} is no parameter; as a setting of learning in a game it needs --simulate"
        )
    entries = [subscripts(name) for name in given if name not in learning]
    if strange := [name for name, _ in entries if name not in known]:
        raise unknown("parameter", strange[0], known) if known else InputError("the model has no parameters")
    if len({(name, *indices) for name, indices in entries}) < len(entries):
        raise InputError("grid: a parameter is given twice")
    refuse_point(model, at)
    at = point_data(at)
    if at is not None and "players" in document:
        # Its form is checked here, and its feasibility in each cell.
        Family(document, []).read_point(document.get("point", {}), mapping(at, "point"))
    counts = set(re.findall(r"range\(\s*(\w+)\s*\)", str(document)))
    task = Task(
        document, list(read_grid(given, points, counts, grid is None).items()), learning, at, norm, simulation
    )
    for name in cells_of(task.text()).shaping:  # Their values are set in the document, so try that now.
        if isinstance(document[section].get(name), list):
            raise InputError(f"{shorten(name)} is a list; sweep one of its entries, as in {shorten(name)}[0]")
        with_parameters(document, {name: 0})
    if simulation is not None and model.kind in ("game", "finite"):
        _require_fitting_start(model, task)
    return task


def simulation_of(model: Any, wanted: bool, options: Document, others: Sequence[str]) -> Document | None:
    """The settings with their defaults, refused here if they are bad and not in every cell.

    `others` are the sweep's own options, of which one may have been misspelt.
    """
    if not wanted and not options:
        return None
    from robustcheck.models.learning.setup import KEYS, setup_of
    from robustcheck.simulation.runs import Job

    known = [*KEYS, "runs", "steps", "seed", "tolerance"]
    if strange := [key for key in options if key not in known]:
        raise unknown("option", strange[0], [*others, *known])
    if not wanted:
        raise InputError(f"{next(iter(options))} is not an option of a sweep without --simulate")

    steps = 20_000 if model.kind in ("recursion", "mdp") else 2000
    sizes = {key: options.pop(key, usual) for key, usual in (("runs", 64), ("steps", steps), ("seed", 0))}
    job, tolerance = Job(**sizes), options.pop("tolerance", 0.05)
    if not is_positive(tolerance) or not 0 < float(tolerance) < math.inf:
        raise InputError(f"tolerance: expected a positive number, not {shorten(repr(tolerance))}")
    allowed = {"recursion": ("distribution",), "mdp": ()}.get(model.kind, KEYS)
    if strange := [key for key in options if key not in allowed]:
        raise InputError(
            f"{strange[0]} does not apply to a {model.kind} model, which states its own step and noise;"
            " make them parameters to set or sweep them"
        )
    setup_of(**options)
    settings = plain(dict(sorted(options.items())))
    return {key: getattr(job, key) for key in sizes} | {"tolerance": float(tolerance)} | settings


def _require_fitting_start(model: Any, task: Task) -> None:
    """Refuse a start or pivot that suits neither the model as it is written, nor the first or last cell."""
    from robustcheck.models.learning.dynamics import Dynamics, default_regularizer
    from robustcheck.models.learning.setup import KEYS, PLACES, setup_of

    options = {key: value for key, value in (task.simulation or {}).items() if key in KEYS}
    if not options.keys() & set(PLACES):
        return
    setup = setup_of(**{"regularizer": default_regularizer(model)} | options)
    for end in (0, -1):
        with suppress(InputError):
            cell: Any = load(
                model, {name: axis[end] for name, axis in task.axes if name not in task.learning}
            )
            Dynamics(cell, setup).validate()
            return
    Dynamics(model, setup).validate()
