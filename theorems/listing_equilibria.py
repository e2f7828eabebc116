"""A complete list out of 2^60 vertices, an enclosed equilibrium, and a segment of equilibria."""

from fractions import Fraction

import robustcheck


def main() -> None:
    # Each of 60 players wants to join once more than 20.5 others have: all join, or none does.
    player = {"for": "i in range(60)", "variables": ["x[i]"], "constraints": ["0 <= x[i] <= 1"]}
    result = robustcheck.find({"players": {"p": player | {"payoff": "x[i]*(sum(x) - x[i] - 20.5)"}}})
    margins = [entry.margin.lower for entry in result.equilibria if entry.verdict == "robust"]
    assert robustcheck.verify(result).complete and margins == [20.5, 38.5]
    print("60 players: two robust equilibria, and no other")

    (entry,) = robustcheck.find(robustcheck.game({"x": "2*x - x^3/3"}, ["0 <= x <= 2"])).equilibria
    centre, radius = Fraction(entry.point["x"]), Fraction(entry.radius)
    assert (centre - radius) ** 2 < 2 < (centre + radius) ** 2 and radius < 1e-20
    print(f"√2 is enclosed to within {float(radius):.0e}")

    _, segment = robustcheck.find([[[2, 0], [2, 1]], [[3, 0], [0, 1]]]).equilibria
    assert {corner["x[0][0]"] for corner in segment.continuum["pieces"][0]} == {"1/4", "1"}
    print("a bimatrix game: the first row's probability ranges from 1/4 to 1")


if __name__ == "__main__":
    main()
