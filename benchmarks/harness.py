"""Timing and memory for the benchmarks. Each area is a module with `measure() -> Iterator[Row]`."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

COMMAND = (sys.executable, "-m", "robustcheck")
HEADER = (
    "| Job | Through | Seconds | Peak MB | Against | Its seconds | Ratio | Target |\n"
    "|---|---|---:|---:|---|---:|---:|---:|"
)


@dataclass(frozen=True)
class Row:
    """One job beside a peer or a stated baseline, timed in the same run. The ratio is theirs over ours."""

    job: str
    through: str  # "CLI" or "API"
    seconds: float
    against: str
    their_seconds: float | None  # None when the peer is not installed
    target: float | None = None  # the least ratio wanted
    megabytes: float | None = None

    def __str__(self) -> str:
        ratio = self.their_seconds and self.their_seconds / self.seconds
        numbers = (self.seconds, self.megabytes, self.their_seconds, ratio, self.target)
        ours, memory, theirs, times, target = (
            "" if x is None else f"{x:,.0f}" if x >= 100 else f"{x:.3g}" for x in numbers
        )
        cells = (self.job, self.through, ours, memory, self.against, theirs or "not installed", times, target)
        return f"| {' | '.join(cells)} |"


def timed(job: Callable[[], object], repeat: int = 3) -> float:
    """The least wall time of some calls."""
    times = []
    for _ in range(repeat):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


# A child's peak memory starts from its parent's, so a small process stands between us and the command.
_LAUNCHER = (
    "import os, subprocess, sys, time; start = time.perf_counter();"
    "child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL);"
    "_, status, usage = os.wait4(child.pid, 0);"
    "print(time.perf_counter() - start, usage.ru_maxrss, os.waitstatus_to_exitcode(status))"
)


def timed_process(*command: str | os.PathLike[str], repeat: int = 3) -> tuple[float, float]:
    """The least wall time of a whole process, and its peak memory in MB. It must reach a verdict."""
    runs = []
    for _ in range(repeat):
        done = subprocess.run(
            [sys.executable, "-S", "-c", _LAUNCHER, *command], capture_output=True, text=True
        )
        seconds, peak, status = done.stdout.split()
        if status not in ("0", "1", "3") or "Traceback" in done.stderr:
            raise RuntimeError(f"{command} failed: {done.stderr}")
        runs.append((float(seconds), int(peak) / (2**20 if sys.platform == "darwin" else 2**10)))
    return min(runs)


def timed_command(*args: object, repeat: int = 3) -> tuple[float, float]:
    """`timed_process` for `robustcheck ARGS`."""
    return timed_process(*COMMAND, *map(str, args), repeat=repeat)


def show(rows: Iterable[Row]) -> None:
    print(HEADER)
    for row in rows:
        print(row, flush=True)
