"""Theorem 2 of "Robust Equilibria in Continuous Games", and how sharp its explicit bound is."""

from fractions import Fraction

import robustcheck

COORDINATION = [[[1, 0], [0, 1]], [[1, 0], [0, 1]]]
NEAR_ONE_PERCENT = [(6, 0.9, 1), (10, 1.7, 1), (6, 0.2, 2)]  # lead at the start, step size, noise


def main() -> None:
    game = robustcheck.game(COORDINATION, point=[0, 0])
    for regularizer in ("euclidean", "entropy", "sqrt"):
        options = {"regularizer": regularizer, "start": "[0.9,0.1],[0.9,0.1]"}
        result = robustcheck.guarantee(game, confidence=0.99, **options)
        assert result.verdict == "converges" and Fraction(result.probability) >= Fraction(99, 100)
        runs = robustcheck.simulate(game, runs=1000, steps=3000, step_size=result.step_size, **options)
        assert runs.cross_check == "consistent" and (runs.worst[:, -1] < 1e-3).mean() >= 0.99
        print(f"{regularizer}: the step {float(Fraction(result.step_size))} gives 99%")
    for lead, step, noise in NEAR_ONE_PERCENT:
        runs = robustcheck.simulate(
            game, runs=50_000, steps=300, step_size=step, noise=noise, dual_start=[lead, 0, lead, 0]
        )
        (exits,) = (finding.numbers for finding in runs.findings if finding.claim == "exit")
        low, high = exits["interval"]
        assert low > 0.005 and high < 0.02 and high < exits["bound"] < 10 * low
        print(
            f"lead {lead}, step {step}, noise {noise}: {exits['frequency']:.4f} left; bound {exits['bound']:.4f}"
        )


if __name__ == "__main__":
    main()
