"""Time and memory of a job, each in a fresh process. An area is a module with `measure(folder) -> Iterator[Row]`."""

import json
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

import robustcheck

HEADER = (
    "| Job | CLI | API | Against | Its script | Its call | CLI ratio | API ratio | Target |\n"
    "|---|---:|---:|---|---:|---:|---:|---:|---|"
)

# A child's peak memory starts from its parent's, so a small process stands between us and the job.
_LAUNCHER = (
    "import os, subprocess, sys, time; start = time.perf_counter();"
    "child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL);"
    "_, status, usage = os.wait4(child.pid, 0);"
    "print(time.perf_counter() - start, usage.ru_maxrss, os.waitstatus_to_exitcode(status))"
)


class Cost(NamedTuple):
    seconds: float
    megabytes: float | None = None  # the peak of the whole process

    def __str__(self) -> str:
        return f"{_figure(self.seconds)} s" + (f", {self.megabytes:,.0f} MB" if self.megabytes else "")


class Peer(NamedTuple):
    """What a job is held against: a whole process for the command, and one call for the function."""

    name: str
    script: Cost | None = None
    call: Cost | None = None
    answer: Any = None

    def scaled(self, factor: float) -> "Peer":
        """As if the call did `factor` times the work."""
        if not (self.script and self.call):
            return self
        more = (factor - 1) * self.call.seconds
        return Peer(self.name, Cost(self.script.seconds + more), Cost(self.call.seconds + more))


@dataclass(frozen=True)
class Row:
    """One job beside a peer or a stated baseline, timed in the same run. A ratio is theirs over ours."""

    job: str
    cli: Cost | None
    api: Cost | None
    peer: Peer
    target: str = ""

    def __str__(self) -> str:
        name, *theirs, _ = self.peer
        pairs = zip((self.cli, self.api), theirs, strict=True)
        ratios = [_figure(other.seconds / own.seconds) if own and other else "" for own, other in pairs]
        cells = (self.job, self.cli, self.api, name, *theirs, *ratios, self.target)
        return f"| {' | '.join(str(cell or '') for cell in cells)} |"


def _figure(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def budget(seconds: float) -> Peer:
    return Peer(f"a budget of {seconds} s", Cost(seconds), Cost(seconds))


def written(path: Path, document: Mapping[str, Any]) -> Path:
    path.write_text(tomli_w.dumps(document), encoding="utf-8")
    return path


def process(*words: object, repeat: int = 3) -> Cost:
    """The best of some runs of a whole process, which must reach a verdict."""
    runs = []
    for _ in range(repeat):
        launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, words)]
        done = subprocess.run(launch, capture_output=True, text=True, check=True)
        seconds, peak, status = done.stdout.split()
        if status not in ("0", "1") or "Traceback" in done.stderr:
            raise RuntimeError(f"{words} ended with status {status}: {done.stderr}")
        runs.append(Cost(float(seconds), int(peak) / (2**20 if sys.platform == "darwin" else 2**10)))
    return min(runs)


def command(*words: object, repeat: int = 3) -> Cost:
    return process(sys.executable, "-m", "robustcheck", *words, repeat=repeat)


def peer(name: str, prepare: Callable[..., Any], *args: Any, repeat: int = 2, needs: str = "") -> Peer:
    """Time `prepare(*args)()`. Imports and preparation count for the script, and not for the call."""
    if needs and not find_spec(needs):
        return Peer(f"{name} (not installed)")
    path = Path(os.environ["BENCHMARK_FOLDER"], "job")
    path.write_bytes(pickle.dumps((prepare, args, repeat)))
    whole = process(sys.executable, "-m", "benchmarks.child", path, repeat=1)
    best, repeats, answer = json.loads(path.read_text())
    return Peer(name, Cost(whole.seconds - repeats, whole.megabytes), Cost(best), answer)


def call(prepare: Callable[..., Any], *args: Any, repeat: int = 3) -> Cost:
    """`peer`, for a job of our own."""
    _, script, best, _ = peer("", prepare, *args, repeat=repeat)
    assert script and best
    return Cost(best.seconds, script.megabytes)


def both(
    function: str, *args: Any, flags: list[Any] | None = None, repeat: int = 3, **options: Any
) -> tuple[Cost, Cost]:
    """The command and the function of one name. `flags` replaces options that the command spells differently."""
    spelt = [word for name, value in options.items() for word in (f"--{name.replace('_', '-')}", value)]
    job = partial(getattr(robustcheck, function), *args, **options)
    cli = command(function, *args, *(spelt if flags is None else flags), repeat=repeat)
    return cli, call(partial, job, repeat=max(repeat, 2))
