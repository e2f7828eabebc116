"""Branch and prune over the pure profiles of an atomic routing game, by bounds on the links' loads.

A region is a set of routes per player, which bounds each link's load from both sides. Costs do not fall
with load, so a route is dropped when, on the links where they differ, it costs at its lightest no less than
some other route does at its heaviest: it is then the only best reply nowhere in the region.
"""

from collections.abc import Iterator, Sequence

from flint import fmpq

from robustcheck.formulas.expression import ZERO
from robustcheck.formulas.work import Work
from robustcheck.models.networks.atomic import CongestionGame
from robustcheck.models.networks.costs import in_units, prices

Region = list[tuple[int, ...]]  # the numbers of each player's remaining routes
PAUSE = 20_000  # steps of work between two reports from within one region


def walk_profiles(game: CongestionGame) -> Iterator[tuple[float, list[Sequence[int]]]]:
    """Reach every strict equilibrium of an unperturbed game, and perhaps other profiles and some twice.

    Yields the share done, and the profiles newly reached. The ends of best-response dynamics come first,
    so that a walk that is cut short has found some.
    """
    yield 0.0, [[action.index(fmpq(1)) for action in map(list, profile)] for profile in game.starts()]
    pruning = _Pruning(game)
    pending, done = [([tuple(range(len(own))) for own in pruning.routes], 1.0)], 0.0
    while pending:
        region, share = pending.pop()
        for _ in pruning.narrow(region):
            yield done, []
        if not all(region):
            done += share
        elif free := [player for player, options in enumerate(region) if len(options) > 1]:
            player = min(free, key=lambda player: (len(region[player]), -pruning.weights[player]))
            part = share / len(region[player])
            pending += [
                ([*region[:player], (k,), *region[player + 1 :]], part) for k in reversed(region[player])
            ]
        else:
            done += share
            yield done, [[options[0] for options in region]]
            continue
        yield done, []


class _Pruning:
    def __init__(self, game: CongestionGame) -> None:
        unit, self.weights = in_units([traveller.weight for traveller in game.travellers])
        self.routes = [list(map(frozenset, traveller.routes)) for traveller in game.travellers]
        self.links = [frozenset().union(*own) for own in self.routes]
        self.sizes = [sum(map(len, own)) for own in self.routes]
        self.size, self.work = len(game.costs), Work("going through the players' routes")
        self.price = prices(game.costs, unit, self.work)

    def _span(self, player: int, options: Sequence[int]) -> tuple[frozenset[int], frozenset[int]]:
        """The links on all of these routes, and those on any."""
        first, *rest = (self.routes[player][k] for k in options)
        return first.intersection(*rest), first.union(*rest)

    def narrow(self, region: Region) -> Iterator[None]:
        """Drop routes until no more can be dropped, or a player is left with none. Yields now and then."""
        spans = [self._span(player, options) for player, options in enumerate(region)]
        least, most = [0] * self.size, [0] * self.size

        def count(player: int, sign: int) -> None:
            for loads, links in zip((least, most), spans[player], strict=True):
                for link in links:
                    loads[link] += sign * self.weights[player]

        for player in range(len(region)):
            count(player, 1)
        player = quiet = steps = 0
        while quiet < len(region):
            self.work.spend(visit := (2 + len(region[player])) * self.sizes[player])
            if (steps := steps + visit) > PAUSE:
                steps = 0
                yield
            count(player, -1)
            kept = self._kept(player, region[player], least, most)
            if not kept:
                region[player] = kept
                return
            quiet = quiet + 1 if kept == region[player] else 1
            region[player], spans[player] = kept, self._span(player, kept)
            count(player, 1)
            player = (player + 1) % len(region)

    def _kept(
        self, player: int, options: Sequence[int], least: list[int], most: list[int]
    ) -> tuple[int, ...]:
        """`least` and `most` bound the load of the other players."""
        weight, routes = self.weights[player], self.routes[player]
        low = {link: self.price(link, least[link] + weight).low for link in self.links[player]}
        high = {link: self.price(link, most[link] + weight).high for link in self.links[player]}

        def beaten(own: frozenset[int], other: frozenset[int]) -> bool:
            return sum((low[k] for k in own - other), ZERO) >= sum((high[k] for k in other - own), ZERO)

        return tuple(
            k
            for k in options
            if not any(j != k and beaten(routes[k], other) for j, other in enumerate(routes))
        )
