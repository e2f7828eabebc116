"""Proposition 2 of "Robust Equilibria in Continuous Games": limits are stationary, and no more than that."""

import robustcheck


def main() -> None:
    game = robustcheck.game({"x": "x^3"}, ["-1 <= x <= 1"])
    options = {"regularizer": "euclidean", "feedback": "exact"}
    result = robustcheck.guarantee(game, "x=1/2", **options)
    assert (result.verdict, result.basis) == ("refuted", "proposition-2")
    runs = robustcheck.simulate(game, "x=1/2", runs=1, steps=200, start="x=1/2", **options)
    assert runs.final_mean["x"] == 1
    print("play leaves x = 1/2, which is not stationary")

    assert robustcheck.simulate(game, "x=0", runs=1, steps=200, start="x=0", **options).final_mean["x"] == 0
    assert robustcheck.certify(game, "x=0").nash not in ("local", "global")
    assert robustcheck.guarantee(game, "x=0", **options).verdict == "undecided"
    print("play stays at x = 0, which is stationary but no local equilibrium")


if __name__ == "__main__":
    main()
