"""Branch and prune over the vertices of a product of polytopes, with interval bounds on v.

At a robust vertex ⟨v, z⟩ < 0 along every edge z. A region is a set of vertices for each block and a range
for each shared sum; a block's vertex is dropped when one of its edges has ⟨v, z⟩ >= 0 on the whole region.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from flint import fmpq

from robustcheck.check.equilibria.field import game_box, slopes_at
from robustcheck.check.equilibria.sums import with_sums
from robustcheck.errors import DomainError
from robustcheck.formulas.expression import ZERO, Expr, Node, linear, variable, variables, walk
from robustcheck.formulas.intervals import EVERYTHING, Interval, Ranges, hull
from robustcheck.formulas.reals import Evaluation, bounds
from robustcheck.models.games.game import Game
from robustcheck.models.games.polyhedra import Vector, inner

NEAR = Interval(-fmpq(1, 2**200), fmpq(1, 2**200))
Progress = Iterator[
    tuple[float, list[Sequence[int]]]
]  # the share done, and newly reached choices of vertices


@dataclass(frozen=True)
class Block:
    """One coordinate of a box, or all of another polytope. `edges[k]` generate the cone at `vertices[k]`."""

    symbols: Sequence[Node]
    vertices: Sequence[Sequence[Expr]]
    edges: Sequence[Sequence[Vector]]


@dataclass(frozen=True)
class _Region:
    options: list[tuple[int, ...]]
    box: dict[Node, Interval]  # of the variables and the sums
    safe: set[tuple[int, int]]  # (block, vertex) pairs that pass everywhere in the region
    stale: set[int]  # blocks to test again
    share: float  # of the whole job, for the progress bar only


def _terms(game: Game) -> dict[Node, Node]:
    """The variables, and the functions of one variable in v that are defined on the whole box."""
    found, ranges = {symbol: symbol for symbol in game.variables}, Ranges(game_box(game))
    for node in walk(slope for player in game.players for slope in player.gradient):
        below = {found.get(child) for child in node.children if not child.constant}
        symbol = below.pop() if len(below) == 1 and not node.kinked else None
        if symbol and (not node.partial or _range(ranges, node).bounded):
            found[node] = symbol
    return found


def _unit(parts: Sequence[Sequence[Interval]]) -> fmpq:
    """A number of which a sum is a whole multiple at every vertex, or zero."""
    unit = ZERO
    for side in (side for own in parts for side in own):
        if side.low != side.high or unit.q.bit_length() > 64:
            return ZERO
        unit = fmpq(unit.p.gcd(side.low.p), unit.q.lcm(side.low.q))
    return unit


class Branching:
    """`run()` reaches every robust vertex, and perhaps some others and some twice."""

    def __init__(self, game: Game, blocks: Sequence[Block]) -> None:
        terms = _terms(game)
        functions, sums = with_sums(game, terms)
        self.blocks, self.slopes = blocks, dict(zip(game.variables, functions, strict=True))
        self.corners = [[list(map(bounds, vertex)) for vertex in block.vertices] for block in blocks]
        self.parts: dict[Node, list[list[Interval]]] = {}  # what each vertex of each block adds to each sum
        owner = {symbol: b for b, block in enumerate(blocks) for symbol in block.symbols}
        for name, weights in sums.items():
            shares: list[list[tuple[fmpq, Expr]]] = [[] for _ in blocks]
            for term, weight in weights.items():
                shares[owner[terms[term]]].append((weight, term))
            self.parts[name] = [
                [bounds(Evaluation(dict(zip(block.symbols, x, strict=True)))(share)) for x in block.vertices]
                for block, share in zip(blocks, map(linear, shares), strict=True)
            ]
        self.units = {name: _unit(parts) for name, parts in self.parts.items()}
        self.readers: dict[Node, list[int]] = {}
        for b, block in enumerate(blocks):
            for symbol in variables(*(self.slopes[x] for x in block.symbols)):
                self.readers.setdefault(symbol, []).append(b)
        self.gains: dict[tuple[int, int], list[Expr]] = {}
        self.near: dict[Node, Interval] = {}

    def run(self) -> Progress:
        everyone = range(len(self.blocks))
        root = _Region(
            [() for _ in everyone], dict.fromkeys(self.parts, EVERYTHING), set(), set(everyone), 1.0
        )
        for b, block in enumerate(self.blocks):
            self._keep(root, b, tuple(range(len(block.vertices))))
        pending, done = [root], 0.0
        while pending:
            region = pending.pop()
            if not self._narrow_sums(region) or not self._prune(region):
                done += region.share
            elif region.stale:
                pending.append(region)
            elif all(len(options) == 1 for options in region.options):
                done += region.share
                yield done, [[options[0] for options in region.options]]
                continue
            else:
                pending += self._split(region)
            yield done, []

    def _keep(self, region: _Region, b: int, options: tuple[int, ...]) -> None:
        region.options[b] = options
        for k, symbol in enumerate(self.blocks[b].symbols):
            self._restrict(region, symbol, hull(*[self.corners[b][option][k] for option in options]))

    def _restrict(self, region: _Region, symbol: Node, side: Interval) -> None:
        if region.box.get(symbol) != side:
            region.box[symbol] = side
            region.stale.update(self.readers.get(symbol, ()))

    def _narrow_sums(self, region: _Region) -> bool:
        """Make the sums' ranges and the blocks' vertices agree; False if they cannot."""
        for name, parts in self.parts.items():
            sides = [hull(*[own[k] for k in kept]) for own, kept in zip(parts, region.options, strict=True)]
            low, high = (sum(ends, ZERO) for ends in zip(*sides, strict=True))
            allowed = region.box[name].meet(Interval(low, high))
            if unit := self.units[name]:
                allowed = Interval((allowed.low / unit).ceil() * unit, (allowed.high / unit).floor() * unit)
            if allowed.low > allowed.high:
                return False
            self._restrict(region, name, allowed)
            for b, options in enumerate(region.options):
                if len(options) > 1:
                    top, bottom = sides[b].low + allowed.high - low, sides[b].high + allowed.low - high
                    kept = tuple(k for k in options if parts[b][k].low <= top and parts[b][k].high >= bottom)
                    if not kept:
                        return False
                    if kept != options:
                        self._keep(region, b, kept)
        return True

    def _gains(self, b: int, option: int) -> list[Expr]:
        """⟨v, z⟩ along each edge, with the block at the vertex, or next to it where v is undefined there."""
        if (b, option) not in self.gains:
            block = self.blocks[b]
            slopes = [self.slopes[symbol] for symbol in block.symbols]
            try:
                slopes = slopes_at(slopes, dict(zip(block.symbols, block.vertices[option], strict=True)))
            except DomainError:
                stand_ins = {x: variable(f"near {option} {x.data}") for x in block.symbols}
                for k, symbol in enumerate(stand_ins.values()):
                    whole = hull(*[corner[k] for corner in self.corners[b]])
                    self.near[symbol] = self.corners[b][option][k].plus(NEAR).meet(whole)
                slopes = slopes_at(slopes, stand_ins)
            self.gains[b, option] = [inner(edge, slopes) for edge in block.edges[option]]
        return self.gains[b, option]

    def _prune(self, region: _Region) -> bool:
        """One pass over the stale blocks; False if a block is left with no vertex."""
        tests = {
            b: {k: self._gains(b, k) for k in region.options[b] if (b, k) not in region.safe}
            for b in sorted(region.stale)
        }
        ranges = Ranges(region.box | self.near, edges=True)
        region.stale.clear()
        for b, options in tests.items():
            dropped = set()
            for option, gains in options.items():
                sides = [_range(ranges, gain) for gain in gains]
                if any(side.low >= 0 for side in sides):
                    dropped.add(option)
                elif all(side.high < 0 for side in sides):
                    region.safe.add((b, option))
            if len(dropped) == len(region.options[b]):
                return False
            if dropped:
                self._keep(region, b, tuple(k for k in region.options[b] if k not in dropped))
        return True

    def _split(self, region: _Region) -> list[_Region]:
        """Halve a sum that is wide beside what a typical block adds to it; failing that, branch on a block."""
        undecided = [b for b, options in enumerate(region.options) if len(options) > 1]
        widths, sway = {}, dict.fromkeys(undecided, ZERO)
        for name, parts in self.parts.items():
            sides = {b: hull(*[parts[b][k] for k in region.options[b]]) for b in undecided}
            if steps := {b: side.high - side.low for b, side in sides.items() if side.high > side.low}:
                typical = sorted(steps.values())[len(steps) // 2]
                widths[name] = (region.box[name].high - region.box[name].low) / typical
                sway |= {b: sway[b] + step / typical for b, step in steps.items()}
        widest = max(widths, key=widths.__getitem__, default=None)

        def copies(count: int) -> list[_Region]:
            return [
                _Region(list(region.options), dict(region.box), set(region.safe), set(), region.share / count)
                for _ in range(count)
            ]

        if widest is not None and 4 * widths[widest] > len(widths) ** 2:
            side, children = region.box[widest], copies(2)
            self._restrict(children[0], widest, Interval(side.low, side.middle))
            self._restrict(children[1], widest, Interval(side.middle, side.high))
            return children
        b = min(undecided, key=lambda b: (len(region.options[b]), -sway[b]))
        children = copies(len(region.options[b]))
        for child, option in zip(children, region.options[b], strict=True):
            self._keep(child, b, (option,))
        return children


def _range(ranges: Ranges, gain: Expr) -> Interval:
    try:
        return ranges(gain)
    except DomainError:
        return EVERYTHING
