"""Proofs that learning converges to a point with probability zero, from any start."""

from collections.abc import Sequence

from robustcheck.check.learning.kernels import Kernel
from robustcheck.check.learning.standings import Standing
from robustcheck.errors import Undecided
from robustcheck.formulas.expression import HALF
from robustcheck.formulas.reals import compare, sign
from robustcheck.models.games.action_sets import ActionSet
from robustcheck.models.games.norms import length
from robustcheck.models.games.polyhedra import inner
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
    """The result that rules the point out, and the first player to whom one applies.

    Proposition 2: the player gains to first order, and either its leads add up or its feedback is exact.
    Proposition 3: the noise is restless, and the player's set is flat at x* and holds a line through it.
    Remark 7: the noise is restless, the player's leads do not add up, and one draw can dislodge it.
    """
    kernel = Kernel(setup.regularizer)
    for player in players:
        lazy, cone, finding = is_lazy(setup, kernel, player.actions), player.view.cone, player.finding
        exact = setup.feedback == "gradient" and not setup.noise
        if finding.verdict == "not-equilibrium" and (lazy or exact):
            require_sampling_exponent(setup)
            return "proposition-2", player.view.player
        if not is_restless(setup):
            continue
        flat = not cone.bends and not cone.apexes  # Then the set is a polyhedron near x*, and this its cone.
        if flat and cone.lines:
            return "proposition-3", player.view.player
        if lazy:
            continue
        if flat and _is_dislodged(setup, kernel, player):
            return "remark-7", player.view.player
        # A robust finding names a direction only if some move is feasible, and a Gaussian draw may favour any.
        if (
            not flat
            and finding.verdict == "robust"
            and finding.direction
            and setup.distribution == "gaussian"
        ):
            return "remark-7", player.view.player
    return None


def _is_dislodged(setup: Setup, kernel: Kernel, player: Standing) -> bool:
    """Whether h has a slope at x* along some ray, which one draw of noise can make look like a gain."""
    slacks = setup.regularizer.slacks(player.actions) if kernel.steep else []
    steep = {k for slack in slacks if not sign(slack.at(player.action)) for k in slack.weights}
    return any(
        setup.distribution == "gaussian"
        or compare(setup.noise * length(z.values(), "1"), -inner(z, player.view.gradient)) > 0
        for z in player.view.cone.rays or ()
        if steep.isdisjoint(z)
    )
