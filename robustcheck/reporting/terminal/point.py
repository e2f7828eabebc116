"""A point's verdict, in words that say what to do about it."""

from contextlib import suppress
from typing import Any

from flint import fmpq

from robustcheck.check.certificate import NOTE, Certificate
from robustcheck.errors import InputError, Undecided
from robustcheck.formulas.expression import walk
from robustcheck.models.documents import Document
from robustcheck.models.games.norms import DUAL
from robustcheck.reporting.decimals import outwards
from robustcheck.reporting.terminal.layout import MOST_ROWS, columns, listing, page, show, who

NASH = {
    "global": "global: no player gains by any other action",
    "local": "local: no player gains nearby; a gain farther away is not ruled out",
    "no": "no: a player gains by an arbitrarily small move",
    "undecided": "undecided: neither a local optimum nor a gaining move was proved",
}
ROLES = {"robust": "held firm", "not-robust": "free to drift", "not-equilibrium": "wants to move"}
# Past these, a proof of monotonicity is not started for the sake of a hint.
MAX_OFFER_VARIABLES, MAX_OFFER_TERMS = 500, 4_000


def margin_text(margin: Document) -> str:
    if margin["exact"] is not None and len(margin["exact"]) <= 60:
        return show(margin["exact"], longest=60)
    lower, upper = (show(margin[end]).rpartition("≈")[2].strip() for end in ("lower", "upper"))
    if lower == upper:
        return f"≈{lower}"
    lower, upper = outwards((margin["lower"], margin["upper"]), 6)
    return f"at least {lower}" if upper == "inf" else f"between {lower} and {upper}"


def point_text(game: Any, claims: Document) -> str:
    """The profile: values of variables, or the actions that each player uses where they have labels."""
    if not hasattr(game, "label"):
        return values_text(claims["point"])
    plays = []
    for i, (name, variables) in enumerate(zip(game.player_names, game.variable_names, strict=True)):
        mix = [claims["point"][variable] for variable in variables]
        used = [
            game.label(i, k) + ("" if p == "1" else f" ({show(p)})") for k, p in enumerate(mix) if p != "0"
        ]
        plays.append(f"{name} plays {' + '.join(used[:6])}{' + …' * (len(used) > 6)}")
    return listing(plays)


def values_text(values: Document) -> str:
    shown = [f"{name} = {show(value)}" if k < 8 else "" for k, (name, value) in enumerate(values.items())]
    return listing(shown).replace("= ≈", "≈ ")


def move_text(game: Any, binding: Document) -> str:
    """What the binding player does, as in "lowering q[2]"."""
    direction = binding["direction"]
    if hasattr(game, "label"):
        player = game.player_names.index(binding["player"])
        places = {entry: game.variable_names[player].index(name) for name, entry in direction.items()}
        return f"shifting weight from {game.label(player, places['-1'])} to {game.label(player, places['1'])}"
    if len(direction) == 1 and (entry := next(iter(direction.values()))) in ("1", "-1"):
        return f"{'raising' if entry == '1' else 'lowering'} {next(iter(direction))}"
    entries = listing(show(x).rpartition("≈")[2].strip() for x in direction.values())
    return f"moving ({listing(direction)}) along ({entries})"


def _verdict_lines(game: Any, claims: Document) -> list[str]:
    verdict, binding = claims["verdict"], claims.get("binding") or {}
    if verdict == "undecided":
        return [f"UNDECIDED: {claims[NOTE]}."]
    if verdict == "not-equilibrium":
        gain = f", at the rate {show(binding['slope'])}" if binding["slope"] else ""
        return [
            "NOT AN EQUILIBRIUM.",
            f"{who(binding['player'])} gains by {move_text(game, binding)}{gain}.",
        ]
    if verdict == "not-robust":
        return [
            "NOT ROBUST: the point is stationary, and its margin is 0.",
            f"{who(binding['player'])} loses nothing, to first order, by {move_text(game, binding)}.",
            "A reward for that move, however small, ends the equilibrium; `robustcheck perturb` writes that game.",
        ]
    margin = claims["margin"]
    lines = [
        f"ROBUST, with margin {margin_text(margin)} in the {margin['norm']}-norm.",
        f"It survives any smaller change of the gradients, measured in the {DUAL[margin['norm']]}-norm.",
    ]
    return lines + ([f"{who(binding['player'])} binds, by {move_text(game, binding)}."] if binding else [])


def urgency(entry: Document) -> tuple[bool, fmpq]:
    """A sort key that puts players without a margin first, and then the least margins."""
    lower = entry["margin"]["lower"] if "margin" in entry else "-1"
    return lower == "inf", fmpq(0 if lower == "inf" else fmpq(lower))


def describe_claims(game: Any, claims: Document) -> str:
    nash = NASH[claims["nash"]]
    if deviation := claims.get("deviation"):
        nash = "local, not global" if claims["nash"] == "local" else nash
    lines = [*_verdict_lines(game, claims), "", f"Point  {point_text(game, claims)}", f"Nash   {nash}"]
    if deviation:
        move = values_text(deviation["action"])
        lines.append(f"       {who(deviation['player'])} gains {show(deviation['gain'])} at {move}")
    if nearby := claims.get("nearby"):
        from robustcheck.reporting.terminal.equilibria import entry_lines

        kind = (
            "robust equilibrium" if nearby["verdict"] == "robust" else "stationary point that is not robust"
        )
        kind = (
            kind.replace("stationary point", "equilibrium") if nearby["nash"] in ("global", "local") else kind
        )
        lines += ["", f"If the point was rounded, you may mean this {kind}:"]
        lines += [f"  {line}" for line in entry_lines(game, nearby)]
    if len(players := claims.get("players", [])) > 1:
        rows = [
            (
                entry["name"],
                ROLES.get(entry["verdict"], "undecided"),
                margin_text(entry["margin"]) if "margin" in entry else "",
            )
            for entry in sorted(players, key=urgency)[:MOST_ROWS]
        ]
        lines += ["", columns(("player", "status", "margin"), rows, len(players))]
    return page(lines)


def learner_offer(game: Any) -> list[str]:
    """A line to follow an equilibrium that is not robust, if the formula game meets the hypotheses."""
    from robustcheck.check.equilibria.monotone import lipschitz, modulus

    with suppress(InputError, Undecided):
        if modulus(game) and lipschitz(game) is not None:
            return [
                "The game is strongly monotone: `robustcheck learner` certifies a learning rule "
                "that reaches its equilibrium."
            ]
    return []


def _is_small(game: Any) -> bool:
    if game.kind != "game" or len(game.variables) > MAX_OFFER_VARIABLES:
        return False
    nodes = walk(slope for player in game.players for slope in player.gradient)
    return sum(len(node.args) for node in nodes) <= MAX_OFFER_TERMS


def describe(certificate: Certificate) -> str:
    game, claims = certificate.model, certificate.claims
    is_due = claims.get("nearby", claims)["verdict"] == "not-robust" and _is_small(game)
    return "\n\n".join([describe_claims(game, claims), *(learner_offer(game) if is_due else [])])
