"""Finds sums that many players' gradients share, such as total output, and gives each a symbol.

Finding them is a heuristic, but the rewriting is an identity whatever it finds.
"""

from collections.abc import Collection, Mapping

from flint import fmpq

from robustcheck.formulas.expression import ONE, ZERO, Expr, Node, fold, linear, operands, rebuild, variable
from robustcheck.models.games.game import Game

Weights = dict[Node, fmpq]
Combination = tuple[fmpq, Weights]  # constant + Σ weight * node
MAX_SUMS = 12
MAX_OPENED = 2_000  # variables, up to which each player may cost a pass over a whole sum


def with_sums(game: Game, terms: Mapping[Node, Node]) -> tuple[list[Expr], dict[Node, Weights]]:
    """v rewritten with symbols for shared sums, and each symbol's weights on its terms.

    `terms` are the nodes that a sum may hold, each with the one variable on which it depends.
    """
    functions = [slope for player in game.players for slope in player.gradient]
    sums, uses = _shared_sums(game, terms)
    memo: dict[Node, Expr] = {name: name for name in sums}

    def below(node: Node) -> list[Node]:
        return [part for part in uses[node][1] if part not in terms] if node in uses else [*node.children]

    def rule(node: Node) -> Expr:
        if node in uses:
            constant, rest = uses[node]
            return linear(((weight, memo.get(part, part)) for part, weight in rest.items()), constant)
        args = operands(node, memo)
        return node if all(a is b for a, b in zip(args, node.args, strict=True)) else rebuild(node, args)

    return [fold(f, rule, memo, below) if sums and isinstance(f, Node) else f for f in functions], sums


def _spelled_out(node: Node, is_small: bool) -> Combination:
    """An addition's terms. A sum that leaves out one index is stored as several blocks, which are opened."""
    blocks = [arg for arg in node.args if arg.op == "add"]
    if not (is_small and blocks and (len(blocks) > 1 or len(node.args) > 4)):
        return node.data[0], dict(zip(node.args, node.data[1], strict=True))
    constant, pending = ZERO, [(ONE, node)]
    found: Weights = {}
    while pending:
        scale, block = pending.pop()
        constant += scale * block.data[0]
        for weight, arg in zip(block.data[1], block.args, strict=True):
            if arg.op == "add":
                pending.append((scale * weight, arg))
            else:
                found[arg] = found[arg] + scale * weight if arg in found else scale * weight
    return constant, found


def _shared_sums(
    game: Game, terms: Mapping[Node, Node]
) -> tuple[dict[Node, Weights], dict[Node, Combination]]:
    """Sums that two players' gradients hold, up to scale and own terms; and additions rewritten with them."""
    found: list[tuple[Weights, Collection[Node]]] = []  # with the variables of the player who met it first
    shared: set[int] = set()
    uses: dict[Node, tuple[int, fmpq]] = {}
    visits: dict[Node, int] = {}
    is_small = len(game.variables) <= MAX_OPENED

    def multiple(
        others: Weights, own: Collection[Node], weights: Weights, first: Collection[Node]
    ) -> fmpq | None:
        if (common := next((term for term in others if term in weights), None)) is None:
            return None
        scale = others[common] / weights[common]
        fits = all(w == scale * weights[t] if t in weights else terms[t] in first for t, w in others.items())
        return scale if fits and all(t in others or terms[t] in own for t in weights) else None

    for player in game.players:
        own, pending, seen = set(player.variables), list(player.gradient), set()
        while pending:
            node = pending.pop()
            if not isinstance(node, Node) or node in terms or node in seen or visits.get(node) == 2:
                continue
            seen.add(node)
            visits[node] = visits.get(node, 0) + 1
            if node.op != "add":
                pending += node.children
                continue
            parts = _spelled_out(node, is_small)[1]
            pending += [part for part in parts if part not in terms]
            others = {arg: w for arg, w in parts.items() if w and arg in terms and terms[arg] not in own}
            if len(others) < 3:
                continue
            for k, (weights, first) in enumerate(found):
                if scale := multiple(others, own, weights, first):
                    weights.update({t: weight / scale for t, weight in others.items() if t not in weights})
                    uses[node] = k, scale
                    shared.update([] if first is own else [k])
                    break
            else:
                if len(found) < MAX_SUMS:
                    uses[node] = len(found), ONE
                    found.append((others, own))
    names = {k: variable(f"sum {k}") for k in sorted(shared)}  # No user's name holds a space.
    rewritten = {}
    for node, (k, scale) in uses.items():
        if k in names:
            constant, parts = _spelled_out(node, is_small)
            for term, weight in found[k][0].items():
                if left := parts.pop(term, ZERO) - scale * weight:
                    parts[term] = left
            rewritten[node] = constant, {names[k]: scale, **parts}
    return {name: found[k][0] for k, name in names.items()}, rewritten
