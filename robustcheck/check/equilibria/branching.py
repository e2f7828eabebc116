"""Branch and prune over the vertices of a product of polytopes, with interval bounds on v.

At a robust vertex ⟨v, z⟩ < 0 along every edge z. A region is a set of vertices for each block and a range
for each shared sum; a block's vertex is dropped when one of its edges has ⟨v, z⟩ >= 0 on the whole region.
Where v may be undefined at the vertex, the bound is taken on the first stretch of the edge instead: the
payoff then does not fall along it, so the vertex is not held firm whether or not there is a gradient.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from flint import fmpq

from robustcheck.check.equilibria.field import game_box, slopes_at
from robustcheck.check.equilibria.meter import Meter
from robustcheck.check.equilibria.sums import with_sums
from robustcheck.errors import DomainError, InputError
from robustcheck.formulas.expression import ZERO, Expr, Node, linear, substitute, variable, walk
from robustcheck.formulas.intervals import EVERYTHING, INF, Interval, Ranges, hull
from robustcheck.formulas.reals import Evaluation, bounds
from robustcheck.formulas.work import weight
from robustcheck.models.games.game import Game
from robustcheck.models.games.polyhedra import Vector, inner

ALONG = variable("along the edge")  # No user's name has a space.
STRETCH = Interval(ZERO, fmpq(1, 2**200))
# After each step, the share done and the newly reached choices of vertices.
Progress = Iterator[tuple[float, list[Sequence[int]]]]


@dataclass(frozen=True)
class Block:
    """One coordinate of a box, or all of another polytope. `edges[k]` generate the cone at `vertices[k]`."""

    symbols: Sequence[Node]
    vertices: Sequence[Sequence[Expr]]
    edges: Sequence[Sequence[Vector]]


@dataclass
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


def _may_be_steep(game: Game) -> bool:
    """Whether v may be undefined where the payoffs are defined, which takes a root of something that vanishes."""
    ranges = Ranges(game_box(game))
    nodes = walk(player.payoff for player in game.players)
    roots = (node for node in nodes if node.op == "pow" and 0 < node.data < 1)
    return any(_range(ranges, root.args[0]).low <= 0 for root in roots)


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

    def __init__(self, game: Game, blocks: Sequence[Block], meter: Meter) -> None:
        terms = _terms(game)
        functions, sums = with_sums(game, terms)
        self.blocks, self.slopes = blocks, dict(zip(game.variables, functions, strict=True))
        self.meter, self.may_be_steep = meter, _may_be_steep(game)
        self.corners = [[list(map(bounds, vertex)) for vertex in block.vertices] for block in blocks]
        self.shares: dict[Node, list[Expr]] = {}  # what each block adds to each sum
        self.parts: dict[Node, list[list[Interval]]] = {}  # the same at each vertex
        owner = {symbol: b for b, block in enumerate(blocks) for symbol in block.symbols}
        for name, weights in sums.items():
            shares: list[list[tuple[fmpq, Expr]]] = [[] for _ in blocks]
            for term, factor in weights.items():
                shares[owner[terms[term]]].append((factor, term))
            self.shares[name] = list(map(linear, shares))
            self.parts[name] = [
                [bounds(Evaluation(dict(zip(block.symbols, x, strict=True)))(share)) for x in block.vertices]
                for block, share in zip(blocks, self.shares[name], strict=True)
            ]
        self.units = {name: _unit(parts) for name, parts in self.parts.items()}
        added = sum(weight(side.high) for parts in self.parts.values() for own in parts for side in own)
        self.overhead = 50 + len(blocks) // 8 + added  # the work of a step, apart from its bounds on v
        self.footprint = 2 * len(game.variables)  # the entries of a region that waits
        self.readers: dict[Node, list[int]] = {}
        self.sizes = []  # of each block's slopes
        for b, block in enumerate(blocks):
            nodes = walk(self.slopes[x] for x in block.symbols)
            self.sizes.append(meter.size(nodes))
            meter.spend(self.sizes[b])
            for symbol in (node for node in nodes if node.op == "var"):
                self.readers.setdefault(symbol, []).append(b)
        self.at_vertex: dict[tuple[int, int], list[Expr] | None] = {}
        self.on_edge: dict[tuple[int, int, int], Expr | None] = {}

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
            self.meter.spend(self.overhead, held=-self.footprint)
            if not self._narrow_sums(region) or not self._prune(region):
                done += region.share
            elif region.stale:
                self.meter.spend(0, held=self.footprint)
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
        self.meter.spend(len(options) * len(self.blocks[b].symbols))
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

    def _gains_at_vertex(self, b: int, option: int) -> list[Expr] | None:
        """⟨v, z⟩ for each edge z, with the block at the vertex; None if v has no exact value there."""
        if (b, option) not in self.at_vertex:
            block, self.at_vertex[b, option] = self.blocks[b], None
            size = self.sizes[b] + 4 * sum(map(len, block.edges[option]))
            self.meter.spend(size, held=size)
            vertex = dict(zip(block.symbols, block.vertices[option], strict=True))
            with suppress(InputError):
                slopes = slopes_at([self.slopes[symbol] for symbol in block.symbols], vertex)
                self.at_vertex[b, option] = [inner(edge, slopes) for edge in block.edges[option]]
        return self.at_vertex[b, option]

    def _gain_on_edge(self, b: int, option: int, e: int) -> Expr | None:
        """⟨v, z⟩ at the vertex plus ALONG times the edge z. A sum's symbol keeps its value at the vertex."""
        if (b, option, e) not in self.on_edge:
            block, self.on_edge[b, option, e] = self.blocks[b], None
            self.meter.spend(2 * self.sizes[b] + 4 * len(block.symbols), held=self.sizes[b])
            vertex, edge = (
                dict(zip(block.symbols, block.vertices[option], strict=True)),
                block.edges[option][e],
            )
            moved = {x: at + edge.get(k, ZERO) * ALONG for k, (x, at) in enumerate(vertex.items())}
            with suppress(InputError):
                for name, shares in self.shares.items():
                    (before,), (after,) = substitute([shares[b]], vertex), substitute([shares[b]], moved)
                    moved[name] = name + after - before
                gain = inner(edge, [self.slopes[symbol] for symbol in block.symbols])
                (self.on_edge[b, option, e],) = slopes_at([gain], moved)
        return self.on_edge[b, option, e]

    def _gains(self, b: int, option: int, exact: Ranges, nearby: Ranges) -> Iterator[Interval]:
        """The range of ⟨v, z⟩ for each edge z."""
        gains = self._gains_at_vertex(b, option)
        for e in range(len(self.blocks[b].edges[option])):
            side = EVERYTHING if gains is None else _range(exact, gains[e])
            if side is EVERYTHING and (gains is None or self.may_be_steep):
                gain = self._gain_on_edge(b, option, e)
                side = side if gain is None else _range_past_poles(nearby, gain)
            yield side

    def _prune(self, region: _Region) -> bool:
        """One pass over the stale blocks; False if a block is left with no vertex."""
        # A range that lets a pole lie on the boundary says nothing at the pole. That is harmless only
        # if a payoff is undefined there too.
        exact = Ranges(region.box, edges=not self.may_be_steep)
        nearby = Ranges(region.box | {ALONG: STRETCH}, edges=True)
        stale, region.stale = sorted(region.stale), set()
        kept: tuple[int, ...] = (0,)
        for b in stale:
            dropped = set()
            for option in (k for k in region.options[b] if (b, k) not in region.safe):
                sides = list(self._gains(b, option, exact, nearby))
                self.meter.spend(5 + len(sides))
                if any(side.low >= 0 for side in sides):
                    dropped.add(option)
                elif all(side.high < 0 for side in sides):
                    region.safe.add((b, option))
            if not (kept := tuple(k for k in region.options[b] if k not in dropped)):
                break
            if dropped:
                self._keep(region, b, kept)
        self.meter.spend(
            self.meter.size(node for ranges in (exact, nearby) for node in ranges.memo if node.args)
        )
        return bool(kept)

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
            self.meter.spend(0, held=count * self.footprint)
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


def _range_past_poles(ranges: Ranges, gain: Expr) -> Interval:
    """A range of a slope in which the base of a root may touch zero, affine or not.

    Where such a base stays at zero the root adds nothing to the slope. The range covers that too: the base's
    own slope is a factor of the term, its range then holds zero, and zero times infinity counts as zero.
    """
    for node in walk([gain]):
        if node.op == "pow" and node.data < 0 and node not in ranges.memo:
            low, high = _range(ranges, node.args[0])
            if low == 0 < high < INF:
                ranges.memo[node] = Interval(
                    _range(Ranges({node.args[0]: Interval(high, high)}), node).low, INF
                )
    return _range(ranges, gain)
