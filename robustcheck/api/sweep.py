"""Map verdicts and margins over a grid of parameters."""

import math
import os
from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from robustcheck.api.arguments import read_count, read_dict, read_time_limit
from robustcheck.api.load import is_tntp, load, point_of, take_tntp
from robustcheck.api.sweeping.cells import Row, Task
from robustcheck.api.sweeping.dispatch import Dispatch
from robustcheck.api.sweeping.journal import Journal
from robustcheck.api.sweeping.request import grid_of, simulation_of, task_of
from robustcheck.api.sweeping.table import COLUMNS, SIMULATED, Sweep, require_drawable
from robustcheck.errors import InputError
from robustcheck.models.files import check_outputs
from robustcheck.models.games.norms import read_norm
from robustcheck.reporting.progress import progress_bar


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
    time_limit: float | None = None,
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
    one per core by default, or on the Dask cluster at `scheduler`. A cell that takes more than `time_limit`
    seconds is given up.
    """
    at = point_of(model, at)
    options = {key: value for key, value in options.items() if value is not None}
    tntp, parameters = take_tntp(options), read_dict(parameters, "parameters")
    check_outputs([name for name in (output, plot) if name is not None], *_files(model, tntp.get("trips")))
    held, grid = list(map(str, parameters)), grid_of(grid)
    if is_tntp(model) and set(grid or ()) - {"toll_weight", "length_weight"}:
        parameters.setdefault("demand_scale", 1)  # The model has this parameter only once it is asked for.
    loaded: Any = load(model, parameters, **tntp)
    points = read_count(points, "points")
    workers = None if workers is None else read_count(workers, "workers")
    if workers is not None and scheduler is not None:
        raise InputError("workers counts local processes; a cluster brings its own")
    simulation = simulation_of(
        loaded, simulate, options, [key for key in sweep.__annotations__ if key != "return"]
    )
    task = task_of(loaded, grid, held, at, points, read_norm(norm), simulation)
    task = replace(task, time_limit=read_time_limit(time_limit))
    if plot is not None:
        _require_plottable(task, plot)
    columns = COLUMNS + SIMULATED * bool(simulate)
    rows: list[Any] = [None] * math.prod(len(values) for _, values in task.axes)
    with ExitStack() as stack:
        journal = None
        if output is not None and (os.path.isfile(output) or not os.path.exists(output)):  # not a device
            path, binding = Path(f"{os.fspath(output)}.journal"), version("robustcheck") + task.binding()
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

            try:
                Dispatch(task, rows, keep).run(workers, scheduler)
            except KeyboardInterrupt as stop:
                if journal and finished:
                    again = "the same command" + " without --restart" * bool(restart)
                    stop.add_note(
                        f"{finished:,} of {len(rows):,} cells are saved, and {again} goes on from there"
                    )
                raise
        result = Sweep(loaded.title, dict(task.axes), columns, rows, resumed)
        if output is not None:
            result.to_csv(output)
        if plot is not None:
            result.save_plot(plot)
    if journal:
        journal.path.unlink(missing_ok=True)
    return result


def _files(*sources: Any) -> list[Any]:
    return [source for source in sources if isinstance(source, str | os.PathLike)]


def _require_plottable(task: Task, plot: Any) -> None:
    """Refuse now what could not be drawn at the end."""
    from robustcheck.reporting.runs import plot_format

    plot_format(plot)
    require_drawable([values for _, values in task.axes])
