"""Looks for an action that pays a player more than the point does."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import reduce
from itertools import islice
from operator import mul

from flint import arb, fmpq

from robustcheck.errors import InputError, Undecided
from robustcheck.formulas.expression import ZERO, Expr, Node, fold, walk
from robustcheck.formulas.intervals import working_precision
from robustcheck.formulas.printing import exact_text
from robustcheck.formulas.reals import Evaluation, bounds
from robustcheck.models.documents import Document, number
from robustcheck.models.games.action_sets import ActionSet
from robustcheck.models.games.game import Game, Profile

PLAYERS_TRIED = 4
SAMPLES = 48
MANY_VARIABLES = 30
MOST_TRIALS = 220  # that `_trials` yields
WORK = 1_500_000  # operands that the trials of one player may evaluate at one precision
PRECISIONS = (192, 2048)  # The second serves gains that are lost in the first's rounding.
CONFIRMED = 3  # of the best trials, at most, in exact arithmetic
Action = Sequence[Expr]


def better_action(game: Game, profile: Profile, claims: Document) -> Document | None:
    """The best deviation among some trials, for a player whose action is not proved to be a best reply."""
    value, entries = game.evaluation(profile), claims.get("players", [])
    binding = claims.get("binding") if claims["verdict"] == "not-equilibrium" else None
    doubtful = (
        k
        for k, entry in enumerate(entries)
        if (entry["name"] == binding["player"] if binding else entry["nash"] != "global")
    )
    for k in islice(doubtful, PLAYERS_TRIED):
        player = game.players[k]
        own = player.own_payoff(value)
        moves = binding["direction"] if binding else {}
        direction = [
            number(moves[x.data], "direction") if x.data in moves else ZERO for x in player.variables
        ]
        size = sum(len(node.args) for node in walk([own]) if not node.constant)
        trials = islice(
            _trials(player.actions, profile[k], direction), 0, None, 1 + MOST_TRIALS * size // WORK
        )
        for action in islice(_ranked(own, player.actions, profile[k], trials), CONFIRMED):
            with suppress(InputError, Undecided):
                paid = Evaluation(dict(zip(player.variables, action, strict=True)))(own)
                if bounds(paid - value(player.payoff)).low > 0:
                    return {"player": player.name, "action": list(map(exact_text, action))}
    return None


def _ranked(own: Expr, actions: ActionSet, start: Action, trials: Iterable[Action]) -> Iterator[Action]:
    """The feasible trials that seem to gain, the best first."""
    for precision in PRECISIONS:
        found: list[tuple[arb, Action]] = []
        with working_precision(precision):
            payoff, close = _estimator(own, actions.variables), []
            level = payoff(start)
            for action in trials:
                if (gain := payoff(action) - level) > 0:
                    found.append((gain, action))
                    if len(action) > MANY_VARIABLES and _is_feasible(actions, action):
                        break  # Trials are dear, so the first gain will do.
                elif gain.is_finite() and not gain <= 0:
                    close.append(action)
        with working_precision(53):  # Rounding lets the earlier of two equal gains come first.
            found.sort(key=lambda pair: (-1 * pair[0].mid()).mid())
        yield from (action for _, action in found if _is_feasible(actions, action))
        if not (trials := close):
            return


def _is_feasible(actions: ActionSet, action: Action) -> bool:
    try:
        return actions.violation(action) is None
    except (InputError, Undecided):
        return False


def _estimator(function: Expr, symbols: Sequence[Node]) -> Callable[[Action], arb]:
    """A function's value as a ball at the current precision, not finite where it is undefined. It proves nothing."""
    memo: dict[Node, arb] = {}
    moving = [node for node in walk([function]) if node.args and not node.constant]

    def ball(value: Expr) -> arb:
        return fold(value, rule, memo) if isinstance(value, Node) else arb(value)

    def rule(node: Node) -> arb:
        args = [ball(arg) for arg in node.args]
        match node.op:
            case "add":
                return sum(map(mul, args, node.data[1]), arb(node.data[0]))
            case "mul" | "max" | "min":
                return reduce(mul if node.op == "mul" else getattr(arb, node.op), args)
            case "pow":
                return arb(0) if node.data > 0 and args[0].contains(0) else args[0] ** arb(node.data)
        return abs(args[0]) if node.op == "abs" else getattr(args[0], node.op)()

    def estimate(action: Action) -> arb:
        memo.update(zip(symbols, map(ball, action), strict=True))
        for node in moving:
            memo[node] = rule(node)
        return ball(function)

    return estimate


def _trials(actions: ActionSet, start: Action, direction: Action) -> Iterator[Action]:
    """Vertices, points of a grid, and ever shorter steps towards those or along the improving direction."""
    generator, sides = random.Random(0), list(actions.box.values())
    vertices = (actions.vertices() if len(sides) <= 8 else None) or []
    targets: list[Action] = [*vertices[:SAMPLES]]
    for _ in range(SAMPLES if len(sides) <= MANY_VARIABLES else 0):
        targets.append(
            [side.low + (side.high - side.low) * fmpq(generator.randint(0, 40), 40) for side in sides]
        )
    yield from targets
    for target in targets[:8]:
        for share in (fmpq(3, 4), fmpq(1, 2), fmpq(1, 4), fmpq(1, 10), fmpq(1, 100)):
            yield [a + share * (b - a) for a, b in zip(start, target, strict=True)]
    for exponent in range(3, -25, -1) if any(direction) else ():
        for digit in (5, 2, 1):
            yield [a + digit * fmpq(10) ** exponent * z for a, z in zip(start, direction, strict=True)]
