"""The simulation that goes into a report: sized to be quick, and run under the guarantee that it tests."""

from collections.abc import Mapping
from typing import Any

from flint import fmpq

from robustcheck.api.certify import certify
from robustcheck.api.guarantee import plan
from robustcheck.api.simulate import simulate
from robustcheck.check.certificate import Certificate
from robustcheck.errors import InputError
from robustcheck.formulas.reals import rounded
from robustcheck.models.learning.dynamics import default_regularizer
from robustcheck.models.learning.setup import KEYS, read_setup, setup_of
from robustcheck.reporting.latex.crosscheck import Evidence
from robustcheck.reporting.progress import progress_bar
from robustcheck.simulation.games import checks as game_checks
from robustcheck.simulation.runs import Job

PATHS, KEPT = 4, 2_000_000  # runs that are drawn, and numbers kept of them
BUDGET = 40_000_000  # updates of one variable, over all runs and steps
BRIEF, VISIBLE = 25, 100  # steps: an approach too short to see, and the length that it is slowed to


def gather(result: Certificate, sizes: Mapping[str, int]) -> Evidence:
    """`sizes` holds the seed, and the runs and steps if the user chose them."""
    model = result.model
    if result.kind == "comparison":
        raise InputError("a comparison of two games makes no claim about learning")
    if result.kind in ("point", "equilibria", "parametric", "learning"):
        count = sum(map(len, model.variable_names))
        work = _work(model, count)
        steps = min(2000, max(100, BUDGET // (8 * work)))
        size = _sized({"runs": min(1000, max(8, BUDGET // (steps * work))), "steps": steps, **sizes}, count)
        chosen = _plan(result)
        with progress_bar("Simulating") as advance:
            outcome = game_checks.cross_check(chosen, job := Job(**size, progress=advance))
        return Evidence(outcome, job, chosen.setup, chosen.learning)
    if result.kind == "network":
        size = _sized({"runs": 16, "steps": 2000, **sizes}, min(3 * len(model.pairs), 3000))
    else:
        count = sum(map(len, model.variable_names)) if result.kind == "learner" else len(model.names)
        size = _sized({"runs": 256 if count <= 100 else 16, "steps": 100_000, **sizes}, count)
    simulation = simulate(result, **size)
    if result.kind != "network":
        return Evidence(simulation, simulation.job)
    setup = read_setup({key: value for key, value in simulation.settings.items() if key in KEYS})
    return Evidence(simulation, simulation.job, setup)


def _work(game: Any, variables: int) -> int:
    """About what one step costs. An action outside a box or simplex is found by iteration."""
    if game.kind == "finite":
        return max(variables, game.payoffs[0].size // 4)
    return variables * (1 if all(p.actions.shape in ("box", "simplex") for p in game.players) else 10)


def _sized(size: dict[str, int], variables: int) -> dict[str, Any]:
    kept = min(PATHS, size["runs"])
    return size | {"trajectories": kept, "every": 1 + kept * size["steps"] * variables // KEPT}


def _plan(result: Certificate) -> game_checks.Plan:
    game, question = result.model, result.question
    norm = question.get("norm", "2")
    if "enclosure" in question:
        centre = {"verdict": result.claims["equilibrium"], "point": result.claims["point"], "binding": None}
        return game_checks.Plan.of(game, read_setup(question["learning"]), centre, result, norm)
    point = result if result.kind in ("point", "equilibria") else certify(game, question["point"], norm=norm)
    if result.kind == "learning":
        return game_checks.Plan.of(game, read_setup(question["learning"]), point.claims, result, norm)
    setup = setup_of(regularizer=default_regularizer(game))
    found = plan(game, point, setup, norm)
    for _ in range(3):
        if not 1 < (steps := int(found.claims.get("envelope", {}).get("steps") or 0)) < BRIEF:
            break
        step = rounded(fmpq(found.claims["step_size"]) * (steps - 1) / VISIBLE, up=False, digits=1)
        found = plan(game, point, setup.changed(step_size=step), norm)
    return found
