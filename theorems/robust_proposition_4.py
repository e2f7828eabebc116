"""Proposition 4 of "Robust Equilibria in Continuous Games": the regularizer decides at a non-robust point."""

import robustcheck


def main() -> None:
    game = robustcheck.game({"x": "-3/4*x^(4/3)"}, ["0 <= x <= 1"], point={"x": 0})
    for kernel, verdict, probability in (("x*log(x)", "refuted", "0"), ("-2*sqrt(x)", "converges", "1")):
        result = robustcheck.guarantee(game, regularizer=kernel)
        assert (result.equilibrium, result.basis) == ("not-robust", "lamperti")
        assert (result.verdict, result.probability) == (verdict, probability)
        print(f"{kernel}: converges with probability {probability}")
    returns = {}
    for regularizer in ("entropy", "sqrt"):
        runs = robustcheck.simulate(game, runs=500, steps=20_000, step_size=0.9, regularizer=regularizer)
        returns[regularizer] = (runs.worst[:, runs.checkpoints > 10_000].max(axis=1) > 1e-3).mean()
    assert returns["entropy"] > 0.2 and returns["sqrt"] < 0.01
    print(
        f"runs that come back beyond 0.001 in their second half: {returns['entropy']:.0%} and {returns['sqrt']:.0%}"
    )


if __name__ == "__main__":
    main()
