"""The rule for certificates of kind "point": is this profile robust, by what margin, and is it Nash?"""

from collections.abc import Sequence
from typing import Any

from robustcheck.check.certificate import NOTE, require
from robustcheck.check.games.findings import MAX_CLOSED_FORM, Finding, margin_claim, weakest
from robustcheck.check.games.margin import player_margin
from robustcheck.check.games.nash import best_reply, bisection_budget, is_thorough
from robustcheck.check.spelling import fields, word
from robustcheck.errors import Undecided
from robustcheck.formulas.expression import ONE, ZERO, Expr, Node
from robustcheck.formulas.printing import exact_text, to_text
from robustcheck.formulas.reals import Evaluation, bounds, sign
from robustcheck.models.documents import Document, mapping, number
from robustcheck.models.games.game import Profile
from robustcheck.models.games.norms import DUAL
from robustcheck.models.games.polyhedra import inner
from robustcheck.models.games.tangents import View

# The joint answer is the first of these that some player has.
VERDICTS = ("not-equilibrium", "undecided", "not-robust", "robust")
NASH = ("no", "undecided", "local", "global")


def derive(game: Any, question: Document, witness: Document) -> Document:
    require(game.kind in ("game", "finite"), "only a game has a point to certify")
    question = fields(question, "question", ("point", "norm"))
    norm, witness = word(question["norm"], "question.norm", DUAL), dict(mapping(witness, "witness"))
    nearby = witness.pop("nearby", None)
    claims = assess(game, game.read_point(question["point"]), norm, witness)
    if nearby is not None:
        from robustcheck.check.equilibria.entry import derive_entry

        claims["nearby"] = derive_entry(game, nearby, norm)
    return claims


def assess(game: Any, profile: Profile, norm: str, witness: Document) -> Document:
    """All claims about a feasible profile of a formula game or a finite game."""
    witness = fields(witness, "witness", optional=("cones", "deviation", "thorough"))
    cones = mapping(witness.get("cones", {}), "witness.cones")
    require(not cones or cones.keys() <= set(game.player_names), "a witness names an unknown player")
    value = game.evaluation(profile) if game.kind == "game" else None
    try:
        views = list(game.views(profile, value) if value else game.views(profile))
    except Undecided as reason:
        return {"verdict": "undecided", "nash": "undecided", NOTE: str(reason), **located_at(game, profile)}
    findings = [player_margin(view, norm, cones.get(view.player)) for view in views]
    verdict = min({finding.verdict for finding in findings}, key=VERDICTS.index)
    cells, thorough = bisection_budget(len(views)), is_thorough(witness, len(views))
    players = []
    for k, (view, finding) in enumerate(zip(views, findings, strict=True)):
        entry: Document = {"name": view.player, "verdict": finding.verdict}
        if finding.lower is None:
            entry["nash"] = "no" if finding.verdict == "not-equilibrium" else "undecided"
        else:  # A finite game is linear in each player's own mixture, so there stationary means best.
            is_robust = finding.verdict == "robust"
            entry["nash"] = (
                best_reply(game.players[k], view, value, is_robust, cells, thorough) if value else "global"
            )
            entry["margin"] = margin_claim([finding], norm)
        players.append(entry)
    claims: Document = {"verdict": verdict, "nash": min({entry["nash"] for entry in players}, key=NASH.index)}
    if verdict in ("robust", "not-robust"):
        claims["margin"] = margin_claim(findings, norm)
    claims |= _binding(views, findings, verdict)
    if "deviation" in witness:
        require(value and claims["nash"] != "global", "a deviation is given where none can gain")
        claims["deviation"] = _deviation(game, game.evaluation(profile), witness["deviation"])
    return claims | located_at(game, profile) | {"players": players}


def located_at(game: Any, profile: Profile) -> Document:
    """The claims `point` and, for a finite game, `strategies`."""
    values = [["0" if x is ZERO else "1" if x is ONE else _centre(x) for x in action] for action in profile]
    point: Document = {}
    for names, action in zip(game.variable_names, values, strict=True):
        point.update(zip(names, action, strict=True))
    return {"point": point, "strategies": values} if game.kind == "finite" else {"point": point}


def _centre(value: Expr) -> str:
    return str(bounds(value).middle if isinstance(value, Node) else value)


def _binding(views: Sequence[View], findings: Sequence[Finding], verdict: str) -> Document:
    """The player and move that decide the verdict."""
    k = next(k for k, finding in enumerate(findings) if finding.verdict == verdict)
    if verdict == "undecided":
        return {NOTE: f"player {views[k].player}: {findings[k].reason}"}
    if verdict == "robust":
        try:
            k = weakest([finding.upper for finding in findings])
        except Undecided:
            return {"binding": None}
    view, move = views[k], findings[k].direction
    if move is None:
        return {"binding": None}
    direction = {view.variables[j]: exact_text(entry) for j, entry in sorted(move.items())}
    slope = "0" if verdict == "not-robust" else to_text(inner(move, view.gradient), MAX_CLOSED_FORM)
    return {"binding": {"player": view.player, "direction": direction, "slope": slope}}


def _deviation(game: Any, value: Evaluation, witness: Any) -> Document:
    """An action that pays one player strictly more, so that the point is no global equilibrium."""
    witness = fields(witness, "witness.deviation", ("player", "action"))
    player = game.players[game.player_names.index(witness["player"])]
    action = dict(zip(player.variables, (number(x, "deviation") for x in witness["action"]), strict=True))
    require(player.actions.violation(list(action.values())) is None, "the deviation is not a feasible action")
    gain = Evaluation(action)(value.restricted(player.payoff, player.variables)) - value(player.payoff)
    require(sign(gain) > 0, "the deviation does not gain")
    moved = {symbol.data: exact_text(x) for symbol, x in action.items()}
    return {"player": player.name, "action": moved, "gain": str(bounds(gain).low)}
