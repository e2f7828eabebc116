"""In a monotone game one equilibrium settles the list, on curved sets too."""

import robustcheck

UNIT = ["0 <= x <= 1", "0 <= y <= 1"]


def main() -> None:
    # J = [[-2, k], [k, -2]] is negative definite exactly when |k| < 2, and at k = 2 the diagonal is stationary.
    for k, unique in (("1.999", True), ("2", False)):
        game = robustcheck.game({"x": f"{k}*x*y - x^2", "y": f"{k}*x*y - y^2"}, UNIT)
        result = robustcheck.find(game)
        assert result.complete and result.unique == unique
        assert ("continuum" in result["equilibria"][0]) != unique
        print(f"k = {k}: {'one equilibrium' if unique else 'a segment of equilibria'}")
    lens = robustcheck.game({("x", "y"): "y"}, ["(x - 3)^2 + y^2 <= 25", "(x + 3)^2 + y^2 <= 25"])
    result = robustcheck.find(lens)
    assert result.unique and result.equilibria[0].point == {"x": "0", "y": "4"}
    print("a constant field on a lens: its robust corner is the only equilibrium")


if __name__ == "__main__":
    main()
