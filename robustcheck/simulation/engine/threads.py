"""Runs a kernel on threads, which share out the blocks of runs and can be stopped at any step."""

import os
import threading
from collections.abc import Callable, Iterator

import numpy as np

from robustcheck.kernels.compiler import compiled
from robustcheck.kernels.kernel import Kernel
from robustcheck.kernels.values import WORD, Value

LINE = 16  # words between the counters of different threads, so that they share no cache line
POLL = 0.05  # seconds between reports of progress


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def aligned(count: int) -> np.ndarray:
    """`count` zero words that start on a cache line."""
    spare = np.zeros(count + 8, dtype=np.int64)
    return spare[-spare.ctypes.data % 64 // 8 :][:count]


class Crew:
    """The threads of one launch. Their shared words are: stop, the next block, and each thread's steps done."""

    def __init__(self, k: Kernel, blocks: int, threads: int | None) -> None:
        self._kernel, self._blocks = k, k.data([blocks], int)
        self._count = min(threads or cores(), blocks)
        self._words = aligned(LINE * (2 + self._count))
        self._shared = k.data(self._words, int)
        self._own, self._done = self._shared.part((k.thread + 2) * LINE), k.cell(0, WORD, 1)

    def blocks(self) -> Iterator[Value]:
        """A loop over the blocks that this thread is first to claim."""
        k = self._kernel
        with k.loop() as only_if:
            block = k.value(f"atomicrmw add ptr {self._shared.part(LINE).pointer}, i64 1 monotonic", WORD, 1)
            only_if(block < self._blocks[0])
            yield block

    def count_step(self) -> None:
        """Report one step of one block, and return from the kernel if it has been told to stop."""
        k = self._kernel
        self._done.add(1)
        k.emit(f"store volatile {self._done.get()}, ptr {self._own.pointer}")
        with k.when(k.value(f"load volatile i64, ptr {self._shared.pointer}", WORD, 1) > 0):
            k.emit("ret void")

    def launch(self, total: int, progress: Callable[[float], None] | None) -> None:
        """Run to the end of `total` steps. Any exception here, such as Ctrl-C, stops the threads first."""
        function, arrays = compiled(self._kernel.text()), self._kernel.arguments()
        addresses = np.array([array.ctypes.data for array in arrays], dtype=np.uintp)
        finished = threading.Semaphore(
            0
        )  # An interrupted Thread.join would mark a running thread as stopped.

        def work(memory: np.ndarray, number: int, _alive: object) -> None:
            try:
                function(addresses.ctypes.data, memory.ctypes.data, number)
            finally:
                finished.release()

        threads = [
            threading.Thread(target=work, args=(aligned(self._kernel.work_size), number, arrays))
            for number in range(self._count)
        ]
        try:
            for thread in threads:
                thread.start()
            running = len(threads)
            while running:
                running -= finished.acquire(timeout=POLL)
                if progress:
                    progress(int(self._words[2 * LINE :].sum()) / total)
        finally:
            self._words[0] = 1
            for thread in threads:
                if thread.is_alive():
                    thread.join()
