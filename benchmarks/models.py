"""The models that several areas share."""

import random
from typing import Any

Document = dict[str, Any]
DEMANDS = {
    "linear": "q[i]*(a - b*Q) - c[i]*q[i]",
    "isoelastic": "q[i]*a*Q^(-2/3) - c[i]*q[i]",
    "isoelastic, rising costs": "a*q[i]*Q^(-1/3) - c[i]*q[i] - q[i]^2/8",
    "leave-one-out": "q[i]*(a - b*q[i] - sum(q[j] for j in range(n) if j != i)/3) - c[i]*q[i]",
}


def firms(payoff: str, limits: str = "0 <= q[i] <= K", point: Any = None, **parameters: Any) -> Document:
    """n players with one variable each, q[i], whose sum is Q."""
    players = {"for": "i in range(n)", "variables": ["q[i]"], "constraints": [limits], "payoff": payoff}
    definitions = {"Q": "sum(q[j] for j in range(n))"}
    game = {"parameters": parameters, "definitions": definitions, "players": {"firm": players}}
    return game if point is None else game | {"point": {"q": point}}


def costs(n: int, low: float = 1, high: float = 2, digits: int = 2) -> list[float]:
    draw = random.Random(n)
    return [round(draw.uniform(low, high), digits) for _ in range(n)]


def at_capacity(n: int, demand: str = "linear") -> Document:
    """Cournot firms that all produce as much as they can."""
    return firms(DEMANDS[demand], point=[4] * n, n=n, a=10 * n + 1000, b="1/2", K=4, c=costs(n, 1, 50))
