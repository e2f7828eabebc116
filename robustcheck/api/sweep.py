"""Map verdicts and margins over a grid of parameters."""

import math
import os
import re
from collections.abc import Mapping
from contextlib import ExitStack, closing
from importlib.metadata import version
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from robustcheck.api.load import load, point_of
from robustcheck.api.sweeping.cells import Row, Task, cells_of
from robustcheck.api.sweeping.dispatch import Dispatch
from robustcheck.api.sweeping.grid import read_grid
from robustcheck.api.sweeping.journal import Journal
from robustcheck.api.sweeping.table import COLUMNS, SIMULATED, Sweep, require_drawable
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
from robustcheck.models.files import check_outputs
from robustcheck.models.games.norms import read_norm
from robustcheck.models.parametric.family import Family
from robustcheck.models.parametric.symbols import declared_name
from robustcheck.reporting.progress import progress_bar

_TNTP = ("trips", "toll_weight", "length_weight")
_SWEPT_SETTINGS = ("step_size", "step_exponent", "noise", "radius", "radius_exponent")


def sweep(
    model: Any,
    grid: Any = None,
    at: Any = None,
    *,
    points: int = 21,
    norm: Any = 2,
    parameters: Mapping[str, Any] | None = None,
    simulate: bool = False,
    output: str | os.PathLike[str] | None = None,
    plot: str | os.PathLike[str] | None = None,
    restart: bool = False,
    workers: int | None = None,
    scheduler: Any = None,
    progress: bool | None = None,
    **options: Any,
) -> Sweep:
    """Decide a model of any kind at every cell of a grid of parameters.

    `grid` maps each parameter to its values, or to "low..high:count"; by default it takes `points` values from
    each of the model's [ranges]. `simulate` adds simulated convergence, with `options` such as `runs`, `steps`,
    `seed`, `tolerance` and the keys of a learning setup. With `output`, the CSV file, an interrupted sweep
    resumes when it is called again, unless `restart` is set. The work is shared between `workers` processes,
    one per core by default, or on the Dask cluster at `scheduler`.
    """
    at = point_of(model, at)
    options = {key: value for key, value in options.items() if value is not None}
    loaded: Any = load(model, parameters, **{key: options.pop(key) for key in _TNTP if key in options})
    for name, count in (("points", points), ("workers", 1 if workers is None else workers)):
        if not isinstance(count, Integral) or count < 1:
            raise InputError(f"{name}: expected a positive whole number, not {shorten(repr(count))}")
    if workers is not None and scheduler is not None:
        raise InputError("workers counts local processes; a cluster brings its own")
    task = _task(loaded, grid, at, int(points), read_norm(norm), _simulation(loaded, simulate, options))
    _check_outputs(task, model, output, plot)
    columns = COLUMNS + SIMULATED * bool(simulate)
    rows: list[Any] = [None] * math.prod(len(values) for _, values in task.axes)
    with ExitStack() as stack:
        journal = None
        if output is not None:
            path, binding = Path(f"{os.fspath(output)}.journal"), version("robustcheck") + task.text()
            journal = stack.enter_context(closing(Journal(path, binding, rows, len(columns), restart)))
        resumed = finished = len(rows) - rows.count(None)
        with progress_bar("Sweeping", progress) as advance:

            def keep(start: int, part: list[Row]) -> None:
                nonlocal finished
                if journal:
                    journal.add(start, part)
                rows[start : start + len(part)] = part
                finished += len(part)
                advance(finished / len(rows))

            Dispatch(task, rows, keep).run(workers, scheduler)
        result = Sweep(loaded.title, dict(task.axes), columns, rows, resumed)
        if output is not None:
            result.to_csv(output)
        if plot is not None:
            result.save_plot(plot)
    if journal:
        journal.path.unlink(missing_ok=True)
    return result


def _task(model: Any, grid: Any, at: Any, points: int, norm: str, simulation: Document | None) -> Task:
    document = model.document()
    if isinstance(grid, str):
        grid = assignments(grid, "--grid")
    given = mapping(document.get("ranges", {}) if grid is None else plain(grid), "grid")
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
    if at is not None and model.kind not in ("game", "finite"):
        raise InputError(f"a {model.kind} model is not certified at a point")
    at = point_data(at)
    if (
        at is not None and "players" in document
    ):  # Its form is checked here, and its feasibility in each cell.
        Family(document, []).read_point(document.get("point", {}), mapping(at, "point"))
    counts = set(re.findall(r"range\(\s*(\w+)\s*\)", str(document)))
    task = Task(
        document, list(read_grid(given, points, counts, grid is None).items()), learning, at, norm, simulation
    )
    if cells_of(task.text()).instances is None:  # Each cell sets its values in the document, so try that now.
        for name in given.keys() - learning:
            if isinstance(document[section].get(name), list):
                raise InputError(
                    f"{shorten(name)} is a list; sweep one of its entries, as in {shorten(name)}[0]"
                )
            with_parameters(document, {name: 0})
    return task


def _simulation(model: Any, wanted: bool, options: Document) -> Document | None:
    """The settings with their defaults, refused here if they are bad and not in every cell."""
    if not wanted:
        if options:
            raise InputError(f"{shorten(next(iter(options)))} is not an option of a sweep without --simulate")
        return None
    from robustcheck.models.learning.setup import KEYS, setup_of
    from robustcheck.simulation.runs import Job

    steps = 20_000 if model.kind in ("recursion", "mdp") else 2000
    sizes = {key: options.pop(key, usual) for key, usual in (("runs", 64), ("steps", steps), ("seed", 0))}
    job, tolerance = Job(**sizes), options.pop("tolerance", 0.05)
    if not isinstance(tolerance, Real) or not 0 < float(tolerance) < math.inf:
        raise InputError(f"tolerance: expected a positive number, not {shorten(repr(tolerance))}")
    allowed = {"recursion": ("distribution",), "mdp": ()}.get(model.kind, KEYS)
    if strange := [key for key in options if key not in allowed]:
        raise unknown(f"option for a {model.kind} model", strange[0], [*allowed, *sizes, "tolerance"])
    setup_of(**options)
    settings = plain(dict(sorted(options.items())))
    return {key: getattr(job, key) for key in sizes} | {"tolerance": float(tolerance)} | settings


def _check_outputs(task: Task, source: Any, output: Any, plot: Any) -> None:
    """Refuse now what could not be written at the end."""
    if plot is not None:
        from robustcheck.reporting.runs import plot_format

        plot_format(plot)
        require_drawable([values for _, values in task.axes])
    inputs = [source] if isinstance(source, str | os.PathLike) else []
    check_outputs([name for name in (output, plot) if name is not None], *inputs)
