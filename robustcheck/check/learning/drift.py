"""How fast each lead grows on average while play stays near x*, and how noisy its steps are."""

from collections.abc import Sequence
from functools import cache, cached_property
from itertools import accumulate, chain
from typing import Any, NamedTuple

from flint import fmpq

from robustcheck.check.jobs import job, spend
from robustcheck.check.learning.corners import Corner, Ray, touching
from robustcheck.check.learning.tails import raised
from robustcheck.errors import DomainError
from robustcheck.formulas.expression import ONE, ZERO, Expr, Node, is_affine
from robustcheck.formulas.intervals import INF, NEG_INF, Box, Interval, Ranges, halves, hull
from robustcheck.formulas.reals import bounds
from robustcheck.models.games.game import Game
from robustcheck.models.games.norms import length
from robustcheck.models.games.polyhedra import inner
from robustcheck.models.learning.dynamics import Dynamics

FEW_VARIABLES, CUTS = 6, 4  # A small nonlinear game is enclosed on 2^CUTS cells.
PRODUCT_STEPS = 2  # of work, for one entry of a ray against one vector of a basis


class Push(NamedTuple):
    """−⟨v̂_t, z⟩ has conditional mean >= `drift`, and is sub-Gaussian with proxy `variance` · t^(2p).

    p is the radius exponent under payoff feedback, and otherwise 0. In the first steps the means may fall
    short of `drift`, by at most `setback` in all. If `sure`, it is never negative.
    """

    drift: Any
    variance: Any
    setback: Any
    sure: bool


class Drift:
    """`Drift(dynamics, corners)(shares, radius, settled)` is the Push of every ray, player by player.

    `running` asks for the running sums of `_simplex_drifts`. They enclose the same means, with other digits.
    """

    def __init__(self, dynamics: Dynamics, corners: Sequence[Corner], running: bool) -> None:
        self.dynamics, self.corners, self.setup = dynamics, corners, dynamics.setup
        self.sampled = self.setup.feedback == "payoff"
        self._running = [running and self.sampled and corner.actions.shape == "simplex" for corner in corners]
        self._variance = self.setup.variance
        self._sizes = [
            (i, bounds(inner(z, z)).high, bounds(length(z.values(), "1")).high)
            for i, corner in enumerate(corners)
            for z in (ray.direction for ray in corner.rays)
        ]

    def __call__(self, shares: Sequence[fmpq], radius: fmpq, settled: fmpq) -> list[Push]:
        """`shares` confine the players as in `Corner.box`.

        Under payoff feedback `radius` is δ_1, and the drift is that of the steps with δ_t <= `settled`.
        """
        setup, found = self.setup, []
        drifts, payoffs = self._enclose(shares, radius)
        if not self.sampled:
            for (_, square, size), drift in zip(self._sizes, drifts, strict=True):
                sure = not setup.noise or (setup.distribution != "gaussian" and setup.noise * size <= drift)
                found.append(Push(drift, square * self._variance, ZERO, sure))
            return found
        late = self._enclose(shares, settled)[0] if settled < radius else drifts
        early_steps = raised(radius / settled, 1 / setup.radius_exponent).high
        for (i, square, _), first, drift in zip(self._sizes, drifts, late, strict=True):
            factor = square * (len(self.dynamics.samplers[i].basis) / radius) ** 2
            setback = INF if first is NEG_INF else early_steps * max(ZERO, drift - first)
            found.append(Push(drift, (payoffs[i] * payoffs[i] + self._variance) * factor, setback, False))
        return found

    def _enclose(self, shares: Sequence[fmpq], radius: fmpq) -> tuple[list[Any], list[Any]]:
        """The least drift of each ray, and each player's largest |payoff|, while δ_t <= radius."""
        pulls = [radius / each.reach for each in self.dynamics.samplers] if self.sampled else []
        return (self._formulas if isinstance(self.dynamics.game, Game) else self._tables)(shares, pulls)

    @cached_property
    def _parts(self) -> list[list[list[tuple[Interval, Expr]]]]:
        """By player and ray, the drift as Σ weight · formula. SPSA may take each formula at a point of its own."""
        players = self.dynamics.game.as_formulas().players
        moves = [
            (p.gradient, [ray.direction for ray in c.rays])
            for p, c in zip(players, self.corners, strict=True)
        ]
        if not self.sampled:
            return [[[(Interval(-ONE, -ONE), inner(z, gradient))] for z in rays] for gradient, rays in moves]
        found: list[Any] = [[] for _ in players]
        weight = cache(bounds)
        with job():
            for i, (gradient, rays) in enumerate(moves):
                if self._running[i]:
                    continue
                basis = self.dynamics.samplers[i].basis
                slopes, near = [inner(w, gradient) for w in basis], touching(basis)
                spend(PRODUCT_STEPS * sum(len(z) * len(near(z)) for z in rays))
                for z in rays:
                    parts = [(weight(-inner(z, basis[j])), slopes[j]) for j in near(z)]
                    found[i].append([part for part in parts if part[0].magnitude])
        return found

    @cached_property
    def _slopes(self) -> list[list[Expr]]:
        """For each player with running sums, v[0] + … + v[j − 1] − j v[j] for every j."""
        found = []
        for player, running in zip(self.dynamics.game.as_formulas().players, self._running, strict=True):
            v = player.gradient if running else []
            found.append(
                [before - j * v[j] for j, before in zip(range(len(v)), accumulate([ZERO, *v]), strict=False)]
            )
        return found

    @cached_property
    def _is_curved(self) -> bool:
        weighted = (formula for own in self._parts for parts in own for _, formula in parts)
        return not all(map(is_affine, chain(weighted, *self._slopes)))

    def _formulas(self, shares: Sequence[fmpq], pulls: Sequence[fmpq]) -> tuple[list[Any], list[Any]]:
        box: dict[Node, Interval] = {}
        for i, (corner, share) in enumerate(zip(self.corners, shares, strict=True)):
            box |= self._widened(corner.box(share), i, pulls[i]) if pulls else corner.box(share)
        players, cells = self.dynamics.game.as_formulas().players, list[Box]([box])
        if (
            self._is_curved
            and len(box) <= FEW_VARIABLES
            and (loose := [s for s in box if box[s].low != box[s].high])
        ):
            for k in range(CUTS):
                cells = [half for cell in cells for half in halves(cell, loose[k % len(loose)])]
        all_ranges = list(map(Ranges, cells))

        @cache
        def span(formula: Expr) -> Interval:
            return hull(*(ranges(formula) for ranges in all_ranges))

        try:  # A gradient can be defined where its payoff is not.
            payoffs = [
                span(p.payoff).magnitude
                if pulls or (isinstance(p.payoff, Node) and p.payoff.partial)
                else INF
                for p in players
            ]
            drifts = []
            for corner, own, slopes in zip(self.corners, self._parts, self._slopes, strict=True):
                if slopes:
                    drifts += _simplex_drifts(corner.rays, list(map(span, slopes)))
                else:
                    drifts += [sum(span(f).times(weight).low for weight, f in parts) + ZERO for parts in own]
        except DomainError:
            return [NEG_INF] * len(self._sizes), [INF] * len(players)
        return drifts, payoffs

    @cached_property
    def _samples(self) -> list[list[Interval]]:
        """For each player and variable, the range of pivot ± reach · w."""
        found, size = [], cache(lambda entry: bounds(entry).magnitude)
        for pivot, reach, basis in self.dynamics.samplers:
            rooms = [ZERO] * len(pivot)
            for k, entry in (pair for w in basis for pair in w.items()):
                rooms[k] = max(rooms[k], size(entry))
            found.append(
                [bounds(p).plus(Interval(-r, r).scaled(reach)) for p, r in zip(pivot, rooms, strict=True)]
            )
        return found

    def _widened(self, box: dict[Node, Interval], i: int, pull: fmpq) -> dict[Node, Interval]:
        """A box around every action that player i samples from `box` when δ/reach <= pull."""
        found, basis = {}, self.dynamics.samplers[i].basis
        for k, (symbol, side) in enumerate(box.items()):
            far = side.scaled(1 - pull).plus(self._samples[i][k].scaled(pull))
            wide = hull(side, far)
            found[symbol] = wide.meet(self.corners[i].sides[k]) if basis else side
        return found

    @cached_property
    def _arrays(self) -> Any:
        from robustcheck.check.learning.tables import Tables

        return Tables(self.dynamics.game, self.corners)

    def _tables(self, shares: Sequence[fmpq], pulls: Sequence[fmpq]) -> tuple[list[Any], list[Any]]:
        caps = list(shares)
        for i, pull in enumerate(pulls):
            most = max(bounds(p).high for p in self.dynamics.samplers[i].pivot)
            caps[i] = max(caps[i], (1 - pull) * caps[i] + pull * most)
        return self._arrays.drifts(caps), self._arrays.largest


def _simplex_drifts(rays: Sequence[Ray], slopes: Sequence[Interval]) -> list[Any]:
    """The least of −Σ_j ⟨w_j, z⟩ ⟨v(ζ_j), w_j⟩ for each ray z, in time that is linear in their number.

    Helmert's w_j is h_j/√(j(j + 1)) with h_j = (1, …, 1, −j, 0, …), and slopes[j] encloses ⟨v, h_j⟩. Put
    T_j = slopes[j]/(j(j + 1)). For z = e_b − e_a with a < b, the sum is −a T_a + T_(a+1) + … + T_(b−1) + (b + 1) T_b.
    """
    if not all(slope.bounded for slope in slopes):
        return [NEG_INF] * len(rays)
    terms = [slope.scaled(fmpq(1, j * (j + 1) or 1)) for j, slope in enumerate(slopes)]
    sums, found = list(accumulate(terms, Interval.plus)), []
    for ray in rays:
        a, b = sorted(ray.direction)
        between = Interval(sums[b - 1].low - sums[a].low, sums[b - 1].high - sums[a].high)
        whole = terms[a].scaled(fmpq(-a)).plus(between).plus(terms[b].scaled(fmpq(b + 1)))
        found.append(whole.low if ray.direction[b] == ONE else -whole.high)
    return found
