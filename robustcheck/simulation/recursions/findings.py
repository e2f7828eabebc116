"""Holds runs of a recursion against boundedness, the limit, and the tracking of the ODE.

All three claims are about the long run, and a true one allows any transient. So the runs contradict a claim
only where the ODE, solved from their own iterates, cannot account for what they did or fails the claim too.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from robustcheck.simulation.recursions.flow import Flow
from robustcheck.simulation.runs import CONSISTENT, CONTRADICTS, INCONCLUSIVE, Finding, Runs

STEADY, EXPLOSIVE = 2.0, 1e4  # growth while the number of steps grows tenfold
FALLEN = 0.7  # what is left of an error that is taken to be vanishing
NEGLIGIBLE = 1e-9  # relative to the iterates
WINDOW = 1.0  # of ODE time, at most
HORIZON = 8192  # Runge–Kutta steps, when the ODE's own fate is wanted
HUGE = 1e150  # Past this the iterates are too large to start the ODE from.


def _sizes(points: np.ndarray) -> np.ndarray:
    return np.abs(points).max(axis=-1)


def _median(values: np.ndarray) -> float:
    """NaN, which stands for an overflow, counts as infinite."""
    return float(np.sort(np.where(np.isnan(values), np.inf, values))[len(values) // 2])


class Limit(NamedTuple):
    """A claim that `error`, which maps points to numbers and is called `what`, tends to 0."""

    claim: str
    what: str
    error: Callable[[np.ndarray], np.ndarray]


class Field(NamedTuple):
    """The ODE, and what else moves the iterates.

    `lipschitz` bounds h's slopes everywhere. `disturbances` maps points and a step to the largest noise and the
    largest bias there, each relative to 1 + ‖x‖.
    """

    flow: Flow
    lipschitz: float
    disturbances: Callable[[np.ndarray, int], Sequence[float]] = lambda points, step: (0.0, 0.0)


def findings(runs: Runs, field: Field, bounded: bool, limits: Sequence[Limit]) -> list[Finding]:
    """What the runs say of the claims. Where `bounded` is not claimed, the findings only describe them."""
    evidence = _Evidence(runs, field)
    with np.errstate(all="ignore"):
        reached = [evidence.limit(*limit) for limit in limits if bounded]
        return [evidence.boundedness(bounded), *reached, evidence.tracking(bounded)]


class _Evidence:
    """The runs of one recursion, and its ODE."""

    def __init__(self, runs: Runs, field: Field) -> None:
        self.runs, self.field, self.flow, self.times = runs, field, field.flow, runs.checkpoints
        failed = runs.failed_at[: len(runs.extras["states"]), None]
        self.states = runs.extras["states"].reshape(len(failed), len(self.times), len(runs.names)).copy()
        self.states[(failed > 0) & (self.times >= failed)] = np.nan
        self.clock = runs.extras["ode_time"]
        self.last = len(self.times) - 1

    def before(self, checkpoint: int, factor: float) -> int:
        """The last checkpoint with at most 1/factor as many steps."""
        return max(int(np.searchsorted(self.times, self.times[checkpoint] / factor, side="right")) - 1, 0)

    @cached_property
    def end(self) -> int | None:
        """The last checkpoint at which the followed runs are all of a workable size."""
        workable = np.logical_and.accumulate((_sizes(self.states) < HUGE).all(axis=0))
        return int(workable.sum()) - 1 if workable[0] else None

    @cached_property
    def steepness(self) -> float:
        found = self.flow.steepness(self.states[:, self.end])
        return max(found, 1e-9) if math.isfinite(found) else math.inf

    @cached_property
    def fate(self) -> list[np.ndarray]:
        """The ODE's solutions from the last iterates after a long time, and after twice as long."""
        found, step = [self.states[:, self.end]], 1 / max(4 * self.steepness, self.field.lipschitz)
        for _ in range(2):
            found.append(self.flow(found[-1], HORIZON * step, HORIZON)[0])
        return found[1:]

    def boundedness(self, claimed: bool) -> Finding:
        runs, earlier = self.runs, self.before(self.last, 10)
        peaks = np.maximum.accumulate(runs.worst, axis=1)
        size, failures = _median(peaks[:, -1]), int((~runs.finite).sum())
        growth = _median(np.where(peaks[:, -1] == 0, 1.0, peaks[:, -1] / peaks[:, earlier]))
        behaviour = (
            "exploding" if growth >= EXPLOSIVE and earlier else "bounded" if growth <= STEADY else "growing"
        )
        what = "‖x‖∞" if runs.target is None else "distance from the limit"
        if math.isfinite(size) and earlier:
            detail = f"The typical run's largest {what} is {size:.3g}, {growth:.3g} times what it was after "
            detail += f"{self.times[earlier]:,} steps: the runs look {behaviour}."
        elif earlier:
            detail = "Most runs overflowed or became undefined."
        else:
            behaviour, detail = "unknown", "There are too few steps to tell."
        verdict = CONSISTENT if behaviour == "bounded" and not failures else INCONCLUSIVE
        if not claimed:
            verdict, detail = INCONCLUSIVE, f"{detail} The certificate claims nothing about this."
        elif behaviour in ("exploding", "growing"):
            if cause := self._unbounded():
                verdict, detail = CONTRADICTS, f"{detail} {cause}"
            else:
                detail += " A transient can explain that; try smaller steps, or more of them."
        numbers = {"behaviour": behaviour, "largest": size, "growth": growth, "failed_runs": failures}
        return Finding("boundedness", verdict, detail, numbers)

    def _unbounded(self) -> str | None:
        """Why growth is no transient, if it is none."""
        if not self.end or math.isinf(self.steepness):
            return None
        start = self.before(self.end, 10)
        first, last = self.states[:, start], self.states[:, self.end]
        near, far = (_median(_sizes(points)) for points in self.fate)
        if far >= HUGE * (1 + _median(_sizes(last))) and far >= EXPLOSIVE * near:
            return "The ODE explodes from their last iterates too."
        durations = self.clock[:, self.end] - self.clock[:, start]
        steps = 64 + math.ceil(min(2 * self.steepness * durations.max(), 1e18))
        if steps > HORIZON:
            return None
        explained = 1 + np.maximum(_sizes(self.flow(first, durations, steps)[0]), _sizes(first))
        squares = self.runs.extras["squares"][:, self.end] - self.runs.extras["squares"][:, start]
        noise, bias = self.field.disturbances(np.concatenate([first, last]), self.times[start])
        # What the coarseness of the steps, the noise and the bias can add to the ODE's own growth
        explained *= np.exp(np.square(self.steepness + noise) * squares + bias * first.shape[1] * durations)
        if _median(np.nan_to_num(_sizes(last) / explained)) >= EXPLOSIVE:
            return "Their steps are small by now, and the ODE does not grow like that."
        return None

    def limit(self, claim: str, what: str, error: Callable[[np.ndarray], np.ndarray]) -> Finding:
        if self.end != self.last or self.times[-1] < 100:
            return Finding(claim, INCONCLUSIVE, "The runs are too short, or overflowed.")
        windows = [range(self.before(c, 2), c + 1) for c in (self.before(self.last, 30), self.last)]
        points = self.states[:, [*windows[0], *windows[1]]]
        errors = error(points.reshape(-1, points.shape[-1])).reshape(points.shape[:2])
        early, late = (_median(part.mean(axis=1)) for part in np.split(errors, [len(windows[0])], axis=1))
        detail = f"{what} went from {early:.3g} to {late:.3g} while the number of steps grew thirtyfold."
        noise = NEGLIGIBLE * (1 + _median(_sizes(self.states[:, -1])))
        verdict = CONSISTENT if late <= max(FALLEN * early, noise) else INCONCLUSIVE
        if late > noise and math.isfinite(self.steepness) and self._quick(verdict):
            near, far = self.fate
            missed = error(far)
            resting = _sizes(far - near) <= 1e-14 * (missed + _sizes(far))  # Only rounding moves it.
            if (resting & (missed > max(late / 100, 1000 * noise))).mean() > 0.25:
                verdict = CONTRADICTS
                detail += f" From their last iterates the ODE comes to rest where it is {missed[resting].max():.3g}."
        return Finding(claim, verdict, detail, {"early": early, "late": late})

    def _quick(self, verdict: str) -> bool:
        """Whether to ask the ODE: always when the runs leave doubt, and otherwise when it costs little."""
        return verdict != CONSISTENT or len(self.runs.names) <= 20

    def tracking(self, claimed: bool) -> Finding:
        """Theorem 3: over windows of one length in ODE time, the distance from the ODE's solution vanishes."""
        claim = "tracking of the ODE"
        if self.end != self.last or self.times[-1] < 100 or math.isinf(self.steepness):
            return Finding(claim, INCONCLUSIVE, "The runs are too short, or overflowed.")
        ends = (self.before(self.last, 30), self.last)
        clock = self.clock.mean(axis=0)
        length = min(WINDOW, clock[-1] - clock[self.before(self.last, 3)])
        pairs = []
        for end in ends:
            start = max(min(int(np.searchsorted(clock, clock[end] - length)), end - 1), 0)
            pairs += [(start, int(stop)) for stop in np.ceil(np.linspace(start, end, 4)[1:])]
        starts, stops = map(list, zip(*pairs, strict=True))
        durations = (self.clock[:, stops] - self.clock[:, starts]).ravel()
        steps = 8 + math.ceil(min(2 * self.steepness * durations.max(), 1e18))
        if steps > HORIZON:
            return Finding(claim, INCONCLUSIVE, "The ODE is too stiff to solve over a window.")
        reached = self.states[:, stops]
        solved = self.flow(self.states[:, starts].reshape(len(durations), -1), durations, steps)[0]
        errors = _sizes(solved.reshape(reached.shape) - reached).reshape(len(reached), 2, -1).max(axis=2)
        early, late = _median(errors[:, 0]), _median(errors[:, 1])
        detail = f"Over a window of ODE time, the distance from the ODE's solution went from {early:.3g} to "
        detail += f"{late:.3g} while the number of steps grew thirtyfold."
        tracks = late <= max(FALLEN * early, NEGLIGIBLE * (1 + _median(_sizes(self.states[:, -1]))))
        verdict = CONSISTENT if claimed and tracks and math.isfinite(late) else INCONCLUSIVE
        return Finding(claim, verdict, detail, {"early": early, "late": late, "window": float(length)})
