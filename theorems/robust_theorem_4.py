"""Theorem 4 of "Robust Equilibria in Continuous Games": convergence from payoffs alone, at the same rate."""

from fractions import Fraction

import numpy as np

import robustcheck

COORDINATION = [[[1, 0], [0, 1]], [[1, 0], [0, 1]]]


def main() -> None:
    game = robustcheck.game(COORDINATION, point=[0, 0])
    options = {"feedback": "payoff", "radius_exponent": 0.1, "start": "[0.95,0.05],[0.95,0.05]"}
    result = robustcheck.guarantee(game, confidence=0.95, **options)
    assert (result.verdict, result.basis) == ("converges", "theorem-4")
    exact = robustcheck.guarantee(game, step_size=result.step_size, start=options["start"])
    assert result.rate == exact.rate
    steps = int(result.envelope["steps"])
    runs = robustcheck.simulate(
        game, runs=100, steps=2 * steps, step_size=result.step_size, radius=result.radius, **options
    )
    assert runs.cross_check == "consistent" and (runs.worst[:, -1] <= 1e-3).mean() >= 0.95
    print(f"the step {float(Fraction(result.step_size))} gives 95%, within 0.001 from step {steps:,}")

    slanted = np.array([[1, 0, -1], [0, 1, -1]]) / np.sqrt(2)  # unit vectors that are not orthogonal
    payoffs = np.array([0, -4, -1])
    assert np.argmax(slanted.T @ slanted @ payoffs) == 2
    single = robustcheck.game([payoffs], point=[0])
    runs = robustcheck.simulate(single, runs=100, steps=5000, feedback="payoff", dual_start=0)
    assert np.median(runs.final[:, 0]) > 0.99
    print("an orthonormal basis finds the best vertex, where a slanted one points to another")


if __name__ == "__main__":
    main()
