"""Proofs that learning converges to a point with probability zero, from any start."""

from collections.abc import Sequence

from robustcheck.check.learning.kernels import Kernel
from robustcheck.check.learning.standings import Standing
from robustcheck.errors import Undecided
from robustcheck.formulas.expression import HALF, Expr
from robustcheck.formulas.reals import compare, sign
from robustcheck.models.games.action_sets import ActionSet
from robustcheck.models.games.norms import length
from robustcheck.models.games.polyhedra import Vector, inner
from robustcheck.models.games.tangents import View
from robustcheck.models.learning.setup import Setup


def is_lazy(setup: Setup, kernel: Kernel, actions: ActionSet) -> bool:
    """Whether a player's leads add up as in FTRL. In mirror descent they do if no boundary is ever reached."""
    return setup.algorithm == "ftrl" or (
        kernel.steep and (actions.shape != "box" or setup.regularizer.two_sided)
    )


def require_sampling_exponent(setup: Setup) -> None:
    if setup.feedback == "payoff" and not 0 < setup.radius_exponent < HALF:
        raise Undecided("payoff feedback is covered for a radius_exponent strictly between 0 and 1/2")


def is_restless(setup: Setup) -> bool:
    """Whether each step adds a fresh draw of the same size."""
    return setup.feedback == "gradient" and setup.noise > 0 and not setup.step_exponent


def obstacle(setup: Setup, players: Sequence[Standing]) -> tuple[str, str] | None:
    """The result that rules the point out, and the player to whom it applies."""
    kernel = Kernel(setup.regularizer)
    for actions, action, view, finding in players:
        lazy, cone = is_lazy(setup, kernel, actions), view.cone
        exact = setup.feedback == "gradient" and not setup.noise
        if finding.verdict == "not-equilibrium" and (lazy or exact):
            require_sampling_exponent(setup)
            return "proposition-2", view.player
        if not is_restless(setup):
            continue
        flat = not cone.bends and not cone.apexes  # Then the set is a polyhedron near x*, and this its cone.
        if flat and cone.lines:
            return "proposition-3", view.player
        if lazy or not (flat or finding.verdict == "robust"):
            continue
        if flat and any(_dislodges(setup, kernel, actions, action, view, z) for z in cone.rays or ()):
            return "remark-7", view.player
        if not flat and setup.distribution == "gaussian" and finding.direction:
            return "remark-7", view.player  # There is a feasible move, and some draw favours it.
    return None


def _dislodges(
    setup: Setup, kernel: Kernel, actions: ActionSet, action: Sequence[Expr], view: View, z: Vector
) -> bool:
    """Whether h has a slope at x* along z, and one draw of noise can make z look like a gain."""
    if kernel.steep and any(
        sign(inner(z, slack.weights)) and not sign(slack.at(action))
        for slack in setup.regularizer.slacks(actions)
    ):
        return False
    most = setup.noise * length(z.values(), "1")
    return setup.distribution == "gaussian" or compare(most, -inner(z, view.gradient)) > 0
