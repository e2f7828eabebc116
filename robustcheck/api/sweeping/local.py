"""Worker processes on this machine.

They are fresh interpreters, so a user's script is not imported again and needs no `__main__` guard, and a
crash is traced to the cells that one process was given.
"""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Collection
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

from robustcheck.api.sweeping.worker import Batch
from robustcheck.errors import InputError

ATTEMPTS = 3  # to start a worker


class WorkerDied(Exception):
    """The process that had a batch ended without an answer."""


class Processes:
    def __init__(self, task: str, count: int) -> None:
        self._task, self._count = task, count
        self._threads, self._own = ThreadPoolExecutor(count), threading.local()
        self._started: list[subprocess.Popen[str]] = []
        self._starting, self._closed = threading.Lock(), False

    def capacity(self) -> int:
        return self._count

    def submit(self, start: int, stop: int) -> "Future[Batch]":
        return self._threads.submit(self._ask, start, stop)

    def finished(self, futures: Collection["Future[Batch]"]) -> set["Future[Batch]"]:
        return wait(futures, 1, FIRST_COMPLETED).done

    def result(self, future: "Future[Batch]") -> Batch:
        return future.result()

    def _launch(self) -> Any:
        with self._starting:
            if self._closed:
                raise WorkerDied
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "robustcheck.api.sweeping.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                start_new_session=True,  # Ctrl-C is for the parent, which then stops its workers.
            )
            self._started.append(process)
        return process

    def _ask(self, start: int, stop: int) -> Batch:
        for _ in range(ATTEMPTS):
            if getattr(self._own, "process", None) is None:
                self._own.process = self._launch()
                with suppress(WorkerDied):
                    self._exchange(self._task)
            if self._own.process is not None:
                return self._exchange(json.dumps([start, stop]))
        raise InputError(
            "worker processes stop as soon as they start; sweep in one process, with --workers 1"
        )

    def _exchange(self, request: str) -> Any:
        process = self._own.process
        try:
            process.stdin.write(request + "\n")
            process.stdin.flush()
            return json.loads(process.stdout.readline())
        except (OSError, ValueError):
            self._own.process = None
            raise WorkerDied from None

    def close(self) -> None:
        with self._starting:
            self._closed = True
        for process in self._started:
            process.kill()
        self._threads.shutdown(cancel_futures=True)
        for process in self._started:
            with suppress(OSError), process:
                pass  # Leaving the context closes the pipes and waits.
