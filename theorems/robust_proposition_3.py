"""Proposition 3 of "Robust Equilibria in Continuous Games", and a point with margin 0 that it does not cover."""

import robustcheck


def main() -> None:
    game = robustcheck.game({"x": "-(x - 1/2)^2"}, ["0 <= x <= 1"], point={"x": "1/2"})
    for regularizer in ("euclidean", "entropy", "sqrt"):
        result = robustcheck.guarantee(game, regularizer=regularizer, step_size=0.1)
        assert (result.verdict, result.basis) == ("refuted", "proposition-3")
        runs = robustcheck.simulate(game, runs=200, steps=5000, regularizer=regularizer, start="x=1/2")
        assert runs.worst[:, -1].min() > 0.05
        print(f"{regularizer}: every run keeps straying from the interior equilibrium")

    disc = robustcheck.game({("x", "y"): "y"}, ["x^2 + y^2 <= 1"], point={"x": 0, "y": 1})
    result = robustcheck.guarantee(disc)
    assert (result.equilibrium, result.verdict) == ("not-robust", "undecided")
    assert robustcheck.simulate(disc, runs=16, steps=10_000).worst[:, -1].max() < 0.05
    print("on a disc the margin is 0, yet play converges")


if __name__ == "__main__":
    main()
