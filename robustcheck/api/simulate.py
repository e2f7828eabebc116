"""Run a model's dynamics, and hold the runs against its certificate."""

import json
import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from robustcheck.api.arguments import read_axes
from robustcheck.api.certify import certify
from robustcheck.api.load import load, take_tntp
from robustcheck.api.quiet import quiet_floats
from robustcheck.check.certificate import Certificate
from robustcheck.errors import InputError, unknown
from robustcheck.models.collector import few_collections
from robustcheck.models.documents import Document
from robustcheck.models.files import write_file
from robustcheck.models.games.norms import read_norm
from robustcheck.models.learning.setup import KEYS, setup_of
from robustcheck.models.recursions.learner import DEFAULTS
from robustcheck.reporting.progress import progress_bar
from robustcheck.simulation.runs import CONTRADICTS, Job, Outcome


@dataclass(frozen=True, repr=False, kw_only=True)
class Simulation(Outcome):
    """Evidence, not proof. The arrays of `runs` are attributes too: `final`, `trajectories`, `times` and so on."""

    title: str
    job: Job
    certificate: Certificate | None

    def __getattr__(self, name: str) -> Any:
        if "runs" not in vars(self) or not hasattr(self.runs, name):
            raise AttributeError(f"a simulation has no '{name}'")
        return getattr(self.runs, name)

    @property
    def exit_status(self) -> int:
        return int(self.cross_check == CONTRADICTS)

    def to_dict(self) -> Document:
        """A summary in plain data. A number that is not finite is None."""
        sizes = {name: getattr(self.job, name) for name in ("runs", "steps", "seed", "first_run")}
        return _finite(
            {
                "cross_check": self.cross_check,
                "findings": list(map(asdict, self.findings)),
                "final_mean": self.runs.final_mean,
                "final_deviation": self.runs.final_deviation,
                "failed_runs": int((~self.runs.finite).sum()),
                **sizes,
                "settings": self.settings,
            }
        )

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=1, allow_nan=False) + "\n"

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write the trajectories if any were kept, and otherwise each run's last iterate."""
        from robustcheck.reporting.tables import to_csv

        own = [name + "#" * (name in self.runs.names) for name in ("run", "step", "failed_at")]
        write_file(path, to_csv([*own, *self.runs.names], self._rows()))

    def _rows(self) -> Iterator[list[object]]:
        runs = self.runs
        paths, times = (
            (runs.trajectories, runs.times)
            if len(runs.times)
            else (runs.final[:, None], runs.checkpoints[-1:])
        )
        for number, (path, failed) in enumerate(
            zip(paths, runs.failed_at.tolist(), strict=False), self.job.first_run
        ):
            for t, values in zip(times.tolist(), path.tolist(), strict=True):
                yield [number, t, failed or "", *([""] * len(values) if 0 < failed <= t else values)]

    def plot(self, axes: Any = None) -> Any:
        """Draw the trajectories if any were kept, and otherwise the distances. Returns the matplotlib Axes."""
        from robustcheck.reporting.runs import plot_distance, plot_trajectories

        axes = read_axes(axes)
        (plot_trajectories if len(self.runs.times) else plot_distance)(self.runs, axes)
        return axes

    def __repr__(self) -> str:
        from robustcheck.reporting.terminal.simulation import describe

        return describe(self, self.job, self.title)


def _finite(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return _finite(value.tolist())
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


@few_collections()
@quiet_floats()
def simulate(
    model: Any,
    at: Any = None,
    *,
    runs: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    first_run: int = 0,
    trajectories: int | bool = 0,
    every: int | None = None,
    threads: int | None = None,
    scheduler: Any = None,
    check: bool = True,
    progress: bool | None = None,
    norm: Any = None,
    parameters: Mapping[str, Any] | None = None,
    **options: Any,
) -> Simulation:
    """Simulate learning in a game or on a network, a recursion, or Q-learning, and cross-check the certificate.

    `model`, `at`, `norm` and `parameters` are as for `certify`; a result of `certify` or `find` is checked as it
    is. `options` are the keys of a learning setup, such as `step_size`, `noise`, `regularizer` and `feedback`.
    With `algorithm="learner"`, or a result of `learner` as the model, they are those of `learner`.
    A run depends only on `seed` and its number, counted from `first_run`. The first `trajectories` runs (all, if
    True) keep every `every`-th iterate. With `check=False` nothing is certified, and an open start is y = 0.
    `scheduler` is a Dask client or address, among whose workers the runs are shared.
    """
    options = {key: value for key, value in options.items() if value is not None}
    tntp = take_tntp(options)
    if strange := [key for key in options if key not in (*KEYS, *DEFAULTS)]:
        raise unknown("option", strange[0], [*KEYS, *DEFAULTS, *simulate.__annotations__])
    loaded: Any = load(model, parameters, **tntp)
    given = model if isinstance(model, Certificate) else None
    stated = given.question if given and given.kind == "learner" else {}
    norm = read_norm((given.question.get("norm", 2) if given else 2) if norm is None else norm)
    if given and (at is not None or parameters or given.question.get("norm", norm) != norm):
        at, given = given.question.get("point") if at is None else at, None
    kind = loaded.kind
    if str(options.get("algorithm", "learner" if stated else "")).lower() == "learner":
        from robustcheck.api.learner import learner

        options.pop("algorithm", None)
        own = stated | {key: options.pop(key) for key in DEFAULTS if key in options}
        kind, given = "learner", given if given and stated and own == stated else learner(loaded, **own)
    usual = _usual_size(loaded, kind)
    runs, steps = usual[0] if runs is None else runs, usual[1] if steps is None else steps
    kept = runs if trajectories is True else trajectories or 0
    job = Job(runs, steps, seed, first_run, kept, every, threads)
    if every is not None and not kept:
        raise InputError("every spaces the iterates of trajectories; ask for some trajectories too")
    options = _options(loaded, kind, options)
    if at is not None and kind not in ("game", "finite"):
        raise InputError(f"a {kind} model is not simulated at a point")
    certificate = None
    if check or kind in ("network", "learner"):
        usable = given and given.kind in ("point", "equilibria", kind)
        certificate = given if usable else _certify(loaded, at, norm)
    if scheduler is not None:
        from robustcheck.api.sweeping.montecarlo import spread

        shared = {"check": check, "norm": norm, **options}
        job = replace(job, elsewhere=partial(spread, scheduler, certificate or loaded, shared))
    with progress_bar("Simulating", progress) as advance:
        outcome = _outcome(loaded, kind, certificate, replace(job, progress=advance), options, norm)
    findings = outcome.findings if check else []
    return Simulation(
        outcome.runs,
        findings,
        outcome.settings,
        title=loaded.title,
        job=replace(job, elsewhere=None),
        certificate=certificate,
    )


def _usual_size(model: Any, kind: str) -> tuple[int, int]:
    """Runs and steps. A large asynchronous recursion gets enough steps to update each component many times."""
    if kind in ("game", "finite", "network"):
        return 16 if kind == "network" else 1000, 2000
    steps = 0 if kind == "learner" or model.schedule.kind == "all" else 200 * len(model.names)
    return 256, max(steps, 100_000)


def _certify(model: Any, at: Any, norm: str) -> Certificate:
    """As `certify`, but the slow search for equilibria that are not robust waits until it is needed."""
    if model.kind in ("game", "finite") and at is None and model.point is None:
        from robustcheck.api.find import find

        if (found := find(model, norm=norm, robust_only=True)).claims["equilibria"]:
            return found
    return certify(model, at, norm=norm)


def _options(model: Any, kind: str, options: Document) -> Document:
    """The options with their defaults, refused here if they are bad, before any time goes into certifying."""
    if strange := [key for key in options if key not in KEYS]:
        raise InputError(
            f"{strange[0]} is an option of the algorithm 'learner'; a model file has its own {strange[0]}"
        )
    if kind == "learner" and (strange := [key for key in options if key != "distribution"]):
        raise InputError(f"the learner takes {', '.join(DEFAULTS)} and distribution, not {strange[0]}")
    if kind in ("game", "finite"):
        from robustcheck.models.learning.dynamics import default_regularizer

        options = {"regularizer": default_regularizer(model)} | options
    elif kind != "network" and (
        strange := [key for key in options if key != "distribution" or kind == "mdp"]
    ):
        raise InputError(
            f"{strange[0]} applies to learning in games; this model states its own step and noise, so change "
            "them there, or make them parameters and use --set"
        )
    setup_of(**options)
    return options


def _outcome(model: Any, kind: str, certificate: Any, job: Job, options: Document, norm: str) -> Outcome:
    setup = setup_of(**options)
    if kind == "network":
        from robustcheck.simulation import networks

        return networks.cross_check(model, certificate, job, options)
    if kind == "learner":
        from robustcheck.simulation.recursions import learner

        return learner.cross_check(certificate, job, setup.distribution)
    if kind in ("recursion", "mdp"):
        from robustcheck.simulation.recursions import checks

        return checks.cross_check(model, certificate, job, setup.distribution)
    if certificate is None:
        from robustcheck.models.learning.dynamics import Dynamics
        from robustcheck.simulation.games.play import DEFAULT_STEP_SIZE, play

        setup = setup if setup.step_size else setup.changed(step_size=DEFAULT_STEP_SIZE)
        return Outcome(play(Dynamics(model, setup), job), [], setup.document())
    from robustcheck.api.guarantee import plan
    from robustcheck.simulation.games import checks as game_checks

    return game_checks.cross_check(plan(model, certificate, setup, norm), job)
