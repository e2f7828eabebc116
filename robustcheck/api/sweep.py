"""Map verdicts and margins over a grid of parameters."""

import math
import os
from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from robustcheck.api.arguments import read_count, read_time_limit
from robustcheck.api.load import load, point_of, take_tntp
from robustcheck.api.sweeping.cells import Row, Task
from robustcheck.api.sweeping.dispatch import Dispatch
from robustcheck.api.sweeping.journal import Journal
from robustcheck.api.sweeping.request import simulation_of, task_of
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
    loaded: Any = load(model, parameters, **take_tntp(options))
    points, workers = (
        read_count(points, "points"),
        None if workers is None else read_count(workers, "workers"),
    )
    if workers is not None and scheduler is not None:
        raise InputError("workers counts local processes; a cluster brings its own")
    task = task_of(loaded, grid, at, points, read_norm(norm), simulation_of(loaded, simulate, options))
    task = replace(task, time_limit=read_time_limit(time_limit))
    _check_outputs(task, model, output, plot)
    columns = COLUMNS + SIMULATED * bool(simulate)
    rows: list[Any] = [None] * math.prod(len(values) for _, values in task.axes)
    with ExitStack() as stack:
        journal = None
        if output is not None:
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

            Dispatch(task, rows, keep).run(workers, scheduler)
        result = Sweep(loaded.title, dict(task.axes), columns, rows, resumed)
        if output is not None:
            result.to_csv(output)
        if plot is not None:
            result.save_plot(plot)
    if journal:
        journal.path.unlink(missing_ok=True)
    return result


def _check_outputs(task: Task, source: Any, output: Any, plot: Any) -> None:
    """Refuse now what could not be written at the end."""
    if plot is not None:
        from robustcheck.reporting.runs import plot_format

        plot_format(plot)
        require_drawable([values for _, values in task.axes])
    inputs = [source] if isinstance(source, str | os.PathLike) else []
    check_outputs([name for name in (output, plot) if name is not None], *inputs)
