"""Theorem 3 of "Robust Equilibria in Continuous Games": three rates, their constants and the step count."""

from fractions import Fraction

import numpy as np

import robustcheck

PAYOFFS = np.diag([2, 1, 1])  # The gap at the first action is 2.
STEP, STEPS = 0.05, 4000


def main() -> None:
    game = robustcheck.game([PAYOFFS, PAYOFFS], point=[0, 0])
    for regularizer, law in (("entropy", "geometric"), ("sqrt", "power"), ("euclidean", "finite-time")):
        options = {"regularizer": regularizer, "step_size": STEP}
        result = robustcheck.guarantee(game, **options)
        runs = robustcheck.simulate(game, runs=500, steps=STEPS, **options)
        unused = runs.final[:, 1]
        assert result.rate["law"] == law
        if law == "geometric":
            assert Fraction(result.rate["constant"][0]) == Fraction(1, 10)
            assert abs(np.mean(-np.log(unused)) / STEPS / 0.1 - 1) < 0.02
            assert (unused * np.exp(0.1 * STEPS)).max() > 100  # The limit is no envelope.
        elif law == "power":
            assert (result.rate["exponent"], result.rate["constant"]) == ("2", ["100", "100"])
            assert abs(np.mean(unused) * STEPS**2 / 100 - 1) < 0.05
        else:
            assert (runs.worst[:, -1] == 0).mean() >= 0.99
        steps = int(result.envelope["steps"])
        late = runs.worst[:, 1:][:, runs.checkpoints[:-1] >= steps]
        assert (late.max(axis=1) <= 1e-3).mean() >= 0.99
        print(f"{regularizer}: {law}; within 0.001 from step {steps}")


if __name__ == "__main__":
    main()
