"""What runs in a worker: a stretch of cells. As a program, it serves one sweep over its standard streams."""

import json
import os
import sys
import threading
import time
from contextlib import suppress
from itertools import chain
from typing import Any

from robustcheck.api.sweeping.cells import cells_of

Batch = tuple[list[Any], float]  # rows, and the seconds that they took
BUDGET = 2.0  # seconds after which a batch comes back short, so that little is lost if the sweep is stopped

# Ball arithmetic has one working precision per process, so the threads of a Dask worker take turns.
EXCLUSIVE = threading.Lock()


def batch(task: str, start: int, stop: int, rows: list[Any] | None = None) -> Batch:
    """The rows from `start` on: at least one, and none from `stop` on. They are put in `rows` as they come."""
    with EXCLUSIVE:
        cells, began, rows = cells_of(task), time.monotonic(), [] if rows is None else rows
        for cell in range(start, stop):
            rows.append(cells.row(cell))
            if time.monotonic() - began > BUDGET:
                break
        return rows, time.monotonic() - began


def serve() -> None:
    """Reads the task, then a start and a stop per line. It ends with its input, and so with its parent."""
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Whatever a solver prints must not mix with the answers.
    task = sys.stdin.readline()
    with suppress(BrokenPipeError), answers:
        for answer in chain(["ready"], (batch(task, *json.loads(line)) for line in sys.stdin)):
            answers.write(json.dumps(answer) + "\n")
            answers.flush()


if __name__ == "__main__":
    serve()
