"""Shares out the cells that are still to do, in batches that take a fraction of a second each."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing
from itertools import groupby
from typing import Any

from robustcheck.api.sweeping.cells import Row, Task
from robustcheck.api.sweeping.cluster import Cluster
from robustcheck.api.sweeping.local import Processes, WorkerDied
from robustcheck.api.sweeping.worker import batch

PACE = 0.25  # seconds per batch
WORTH_SHARING = 1.0  # seconds of work that repay the start of other processes


class Dispatch:
    """Calls `keep(start, rows)` exactly once for each cell whose place in `done` is empty."""

    def __init__(self, task: Task, done: list[Any], keep: Callable[[int, list[Row]], None]) -> None:
        self.task, self.text, self.keep, self.size = task, task.text(), keep, 1
        self.todo: deque[range] = deque()
        place = 0
        for missing, run in groupby(row is None for row in done):
            count = sum(1 for _ in run)
            self.todo += [range(place, place + count)] if missing else []
            place += count

    def run(self, workers: int | None, scheduler: Any) -> None:
        if scheduler is None:
            self._here(alone=workers == 1)
        if not self.todo:
            return
        if scheduler is None:
            from robustcheck.simulation.engine.threads import cores

            pool: Any = Processes(self.text, workers or cores())
        else:
            pool = Cluster(scheduler, batch, self.text)
        with closing(pool):
            self._share(pool)

    def _take(self) -> range:
        cells = self.todo.popleft()
        if len(cells) > self.size:
            self.todo.appendleft(cells[self.size :])
        return cells[: self.size]

    def _finish(self, cells: range, rows: list[Row], seconds: float) -> None:
        self.keep(cells.start, rows)
        if len(rows) < len(cells):
            self.todo.appendleft(cells[len(rows) :])
        self.size = max(1, min(8 * self.size, int(PACE * len(rows) / max(seconds, 1e-6))))

    def _here(self, alone: bool) -> None:
        """Work in this process, until it is clear that enough is left for several."""
        began = time.monotonic()
        while self.todo:
            cells = self._take()
            rows: list[Row] = []
            try:
                _, seconds = batch(self.text, cells.start, cells.stop, rows)
            except KeyboardInterrupt:
                self.keep(cells.start, rows)
                raise
            self._finish(cells, rows, seconds)
            left = sum(map(len, self.todo))
            warm = cells.start and time.monotonic() - began > 0.05  # The first cell pays for the imports.
            if not alone and warm and left > 1 and left * seconds / len(rows) > WORTH_SHARING:
                return

    def _share(self, pool: Any) -> None:
        """A batch whose worker dies is tried again in halves; a single cell is tried twice, then recorded."""
        running: dict[Future[Any], range] = {}
        fatal: set[int] = set()
        while self.todo or running:
            for _ in range(pool.capacity() - len(running)):
                if self.todo:
                    cells = self._take()
                    running[pool.submit(cells.start, cells.stop)] = cells
            for future in pool.finished(running):
                cells = running.pop(future)
                try:
                    self._finish(cells, *pool.result(future))
                except WorkerDied:
                    if len(cells) == 1 and cells.start in fatal:
                        self.keep(cells.start, [self.task.failure("the worker died on this cell")])
                        continue
                    fatal.update(cells if len(cells) == 1 else ())
                    self.todo.extendleft(filter(None, (cells[len(cells) // 2 :], cells[: len(cells) // 2])))
