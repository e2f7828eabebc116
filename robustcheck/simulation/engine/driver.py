"""The loop that every algorithm shares: blocks of runs, steps, measurements, and the result."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from robustcheck.errors import InputError
from robustcheck.kernels.compiler import host
from robustcheck.kernels.kernel import Kernel
from robustcheck.kernels.values import REAL, WORD, Array, Index, Value
from robustcheck.simulation.engine.threads import Crew
from robustcheck.simulation.runs import Job, Runs

MOST_BYTES = 8 * 2**30  # of results


class Algorithm:
    """Traces the dynamics of one block of runs. Its constructor traces their start."""

    x: Array

    def advance(self, t: Value) -> None:
        """Step from time t to t + 1."""
        raise NotImplementedError

    def observe(self, t: Value) -> None:
        """Finish x_t, and show the `Watch` whatever has changed."""

    def measure(self, checkpoint: Value) -> None:
        """Save further measurements at the checkpoint of this number."""

    def finish(self) -> None:
        """Save further results after the last step."""


class Watch:
    """What an algorithm knows of its block of runs, and where it reports to."""

    def __init__(self, k: Kernel, job: Job, block: Value, target: np.ndarray) -> None:
        self.kernel, self.job = k, job
        self._padded = -(-job.runs // k.width) * k.width
        self.first = block * k.width
        self.run = self.first + k.data([job.first_run], int)[0] + k.lanes
        self._target, self.size = k.data(target), len(target)
        self.worst, self._poison = k.cell(0.0), k.cell(0.0)
        self.saved: dict[str, np.ndarray] = {}

    def distance(self, i: Index, value: Value) -> Value:
        return abs(value - self._target[i])

    def moved(self, i: Index, value: Value) -> None:
        """Variable i has a new value."""
        self.worst.raise_to(self.distance(i, value))

    def require_finite(self, value: Value) -> None:
        self._poison.set(value.times_plus(0.0, self._poison.get()))

    def sound(self) -> Value:
        """Whether everything so far was finite."""
        return self._poison.get().equals(0)

    def saver(
        self, name: str, rows: int, kind: str = REAL, runs: int | None = None
    ) -> Callable[[Index, Value], None]:
        """A function that saves a value as one row of the result `name`, for all runs or the first `runs`."""
        k = self.kernel
        columns = self._padded if runs is None else -(-runs // k.width) * k.width
        require_room(rows * columns + sum(array.size for array in self.saved.values()))
        array = np.zeros((rows, columns), dtype=float if kind == REAL else np.int64)
        self.saved[name] = array[:, : self.job.runs if runs is None else runs].T
        memory, stride = k.data(array, array.dtype), k.data([columns], int)

        def save(row: Index, value: Value) -> None:
            memory.part(stride[0] * row + self.first).viewed(k.width)[0] = value

        return save

    def save_all(self, name: str, rows: Array, count: int) -> None:
        save = self.saver(name, count, rows.kind)
        for i in self.kernel.range(count):
            save(i, rows[i])


def require_room(words: int) -> None:
    if 8 * words > MOST_BYTES:
        raise InputError(
            f"the results would take {8 * words / 2**30:,.0f} GB (the limit is {MOST_BYTES >> 30}); ask for fewer "
            "runs or trajectories, a larger 'every', or split the job with 'first_run'"
        )


def drive(
    job: Job,
    names: Sequence[str],
    target: Sequence[float] | np.ndarray | None,
    algorithm: Callable[[Watch], Algorithm],
    scalar: bool = False,
) -> Runs:
    """Trace, compile and run an algorithm. `scalar` is for one that branches on a run's own values."""
    if job.elsewhere:
        return job.elsewhere(job)
    size, kept = len(names), min(job.trajectories, job.runs)
    require_room(kept and job.steps // job.stride * (kept * size + 4))
    times = np.append(np.arange(1, job.steps, job.stride), job.steps) if kept else np.zeros(0, dtype=np.int64)
    goal = None if target is None else np.array(target, dtype=float).reshape(size)
    k = Kernel(1 if scalar or job.runs <= 2 else host().width, host().fused)
    blocks = -(-job.runs // k.width)
    crew = Crew(k, blocks, job.threads)
    for block in crew.blocks():
        watch = Watch(k, job, block, np.zeros(size) if goal is None else goal)
        _trace(watch, algorithm(watch), crew, times, kept)
    crew.launch(blocks * job.steps, job.progress)
    return _collected(watch.saved, job, names, times, goal)


def _trace(watch: Watch, algorithm: Algorithm, crew: Crew, times: np.ndarray, kept: int) -> None:
    k, checkpoints, size = watch.kernel, watch.job.checkpoints, watch.size
    save_distance, save_worst = (watch.saver(name, len(checkpoints)) for name in ("distance", "worst"))
    save_path = watch.saver("trajectories", len(times) * size, runs=kept)
    due, path_due = k.data(checkpoints, int), k.data(np.append(times, 0), int)
    counts = k.data([len(checkpoints), kept], int)
    clock, recorded, sound_steps = k.cell(1, WORD, 1), k.cell(0, WORD, 1), k.cell(0, WORD)
    for checkpoint in k.span(0, counts[0]):
        for t in k.span(clock.get(), due[checkpoint] + 1):
            with k.when(t > 1):
                algorithm.advance(t - 1)
            algorithm.observe(t)
            sound_steps.set(watch.sound().select(t, sound_steps.get()))
            with k.when(t.equals(path_due[recorded.get()])):
                with k.when(watch.first < counts[1]):
                    for i in k.range(size):
                        save_path(recorded.get() * size + i, algorithm.x[i])
                recorded.add(1)
            crew.count_step()
        clock.set(due[checkpoint] + 1)
        distance = k.cell(0.0)
        for i in k.range(size):
            distance.raise_to(watch.distance(i, algorithm.x[i]))
        save_distance(checkpoint, distance.get())
        save_worst(checkpoint, watch.worst.get().at_least(distance.get()))
        watch.worst.set(0.0)
        algorithm.measure(checkpoint)
    watch.save_all("final", algorithm.x, size)
    watch.saver("failed_at", 1, WORD)(0, watch.sound().select(0, sound_steps.get() + 1))
    algorithm.finish()


def _collected(
    saved: dict[str, np.ndarray], job: Job, names: Sequence[str], times: np.ndarray, target: np.ndarray | None
) -> Runs:
    failed_at, paths = saved.pop("failed_at")[:, 0], saved.pop("trajectories")
    paths = paths.reshape(len(paths), len(times), len(names))
    if failed_at.any():
        end = np.where(failed_at > 0, failed_at, job.steps + 1)[:, None]
        paths[times >= end[: len(paths)]] = math.nan
        saved["final"][failed_at > 0] = math.nan
        for name in ("distance", "worst"):
            saved[name][job.checkpoints >= end] = math.nan
    fields: dict[str, Any] = {name: saved.pop(name) for name in list(saved) if name in Runs.__annotations__}
    return Runs(
        names,
        job.checkpoints,
        times,
        failed_at=failed_at,
        trajectories=paths,
        target=target,
        extras=saved,
        **fields,
    )
