"""What a simulation is asked to do, and what comes back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from robustcheck.errors import InputError, shorten

CHECKPOINTS = 32  # evenly spaced, and up to as many again in geometric progression
FOLLOWED, FOLLOWED_EXTRAS = 16, ("states", "ode_time", "squares")  # Only the first runs of a job keep these.
CONSISTENT, CONTRADICTS, INCONCLUSIVE = "consistent", "contradicts", "inconclusive"
_RANGES = {
    "runs": (1, 10**9),
    "steps": (1, 10**15),
    "seed": (0, 2**64 - 1),
    "first_run": (0, 2**62),
    "trajectories": (0, 10**9),
    "every": (1, 10**15),
    "threads": (1, 4096),
}


@dataclass(frozen=True)
class Job:
    """The runs numbered first_run, ..., first_run + runs - 1. A run depends only on `seed` and its number.

    Time counts iterates: x_1 is the start and x_steps the last. The first `trajectories` runs keep their
    iterates at t = 1, 1 + every, ... and the last; by default `every` gives about a thousand of them.
    """

    runs: int = 1000
    steps: int = 10_000
    seed: int = 0
    first_run: int = 0
    trajectories: int = 0
    every: int | None = None
    threads: int | None = None
    progress: Callable[[float], None] | None = None
    elsewhere: Callable[["Job"], "Runs"] | None = None  # makes the runs on a cluster instead

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            value = getattr(self, name)
            if value is None and name in ("every", "threads"):
                continue
            whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
            if not whole or isinstance(value, bool) or not low <= value <= high:
                raise InputError(
                    f"{name} must be a whole number from {low} to {high:,}, not {shorten(value)}"
                )
            object.__setattr__(self, name, int(value))

    @cached_property
    def checkpoints(self) -> np.ndarray:
        """The times at which every run is measured. They include 1 and `steps`."""
        grids = (space(1, self.steps, CHECKPOINTS + 1) for space in (np.linspace, np.geomspace))
        return np.array(
            sorted({min(round(t), self.steps) for grid in grids for t in grid.tolist()}), np.int64
        )

    @property
    def stride(self) -> int:
        return self.every or max(1, self.steps // 1000)


@dataclass(frozen=True)
class Region:
    """The scores y with ⟨y_t, rays[k]⟩ <= levels[k] − slopes[k] · (t − 1) for every k.

    A ray is dense, or maps places among all the players' variables to weights.
    """

    rays: Sequence[Sequence[float] | Mapping[int, float]] | np.ndarray
    levels: Sequence[float] | np.ndarray
    slopes: Sequence[float] | np.ndarray | float = 0.0


@dataclass(frozen=True, eq=False, repr=False)
class Runs:
    """Independent runs. Every array but `checkpoints` and `times` has the run as its first axis.

    | field | shape | holds |
    |---|---|---|
    | final | runs, variables | the last iterate; NaN in a failed run |
    | failed_at | runs | the first t with an overflow or an undefined value, or 0 |
    | distance | runs, checkpoints | ‖x_t − target‖∞, where the target is 0 if none was given |
    | worst | runs, checkpoints | the largest distance since the checkpoint before |
    | trajectories | kept runs, times, variables | x_t |
    | final_scores | runs, variables | in a game, the last y |
    | exit_step | runs, regions | in a game, the first t with y_t outside each region, or 0 |
    | extras | | further measurements of one algorithm, by name |

    From `failed_at` on, a run's distances and iterates are NaN, and its exits are not counted.
    """

    names: Sequence[str]
    checkpoints: np.ndarray
    times: np.ndarray
    final: np.ndarray
    failed_at: np.ndarray
    distance: np.ndarray
    worst: np.ndarray
    trajectories: np.ndarray
    target: np.ndarray | None = None
    final_scores: np.ndarray | None = None
    exit_step: np.ndarray | None = None
    extras: Mapping[str, np.ndarray] = field(default_factory=dict)

    @property
    def finite(self) -> np.ndarray:
        """Which runs did not fail."""
        return self.failed_at == 0

    @property
    def stretches(self) -> np.ndarray:
        """The first step of each stretch that `worst` covers."""
        return np.append(1, self.checkpoints[:-1] + 1)

    def _final_statistic(self, statistic: Callable[..., np.ndarray]) -> dict[str, float | None]:
        if not len(kept := self.final[self.finite]):
            return dict.fromkeys(self.names)
        unit = np.ldexp(
            1.0, np.frexp(np.abs(kept).max(axis=0))[1] - 1
        )  # Sums of huge values must not overflow.
        return dict(zip(self.names, (statistic(kept / unit, axis=0) * unit).tolist(), strict=True))

    @property
    def final_mean(self) -> dict[str, float | None]:
        """Each variable's mean last value over the runs that did not fail; None if all did."""
        return self._final_statistic(np.mean)

    @property
    def final_deviation(self) -> dict[str, float | None]:
        """The standard deviations that go with `final_mean`."""
        return self._final_statistic(np.std)

    def __repr__(self) -> str:
        return (
            f"<{len(self.final):,} runs of {self.checkpoints[-1]:,} steps in {len(self.names):,} variables>"
        )


def joined(parts: Sequence[Runs]) -> Runs:
    """The parts of a job that was split by `first_run`, as the one job would have returned them."""
    fields = vars(parts[0])
    shared = ("names", "checkpoints", "times", "target", "extras", "trajectories")
    own = [name for name, value in fields.items() if name not in shared and value is not None]
    merged: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in own}
    keeping = [part for part in parts if len(part.times)] or parts
    merged |= {"times": keeping[0].times, "trajectories": np.concatenate([p.trajectories for p in keeping])}
    merged["extras"] = {
        key: np.concatenate([part.extras[key] for part in parts])[
            : FOLLOWED if key in FOLLOWED_EXTRAS else None
        ]
        for key in parts[0].extras
    }
    return Runs(**(fields | merged))


@dataclass(frozen=True)
class Finding:
    """One claim held against the runs. `detail` is a sentence; `numbers` is plain data for JSON."""

    claim: str
    verdict: str
    detail: str
    numbers: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    """The runs of one model, the `settings` that they had (plain data), and what they say of its claims."""

    runs: Runs
    findings: Sequence[Finding]
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def cross_check(self) -> str:
        """One contradiction decides. Otherwise the runs are consistent if they bear out any claim."""
        verdicts = {finding.verdict for finding in self.findings}
        return next((verdict for verdict in (CONTRADICTS, CONSISTENT) if verdict in verdicts), INCONCLUSIVE)
