"""Two Cournot firms, one updating nine times as often as the other, learn an equilibrium that is not robust."""

import numpy as np

import robustcheck

FIRM = {
    "for": "i in range(2)",
    "variables": ["q[i]"],
    "constraints": ["0 <= q[i] <= 10"],
    "payoff": "q[i]*(12 - q[0] - q[1])",
}


def main() -> None:
    result = robustcheck.verify(robustcheck.learner({"players": {"firm": FIRM}}, updates=["9/10", "1/10"]))
    if (result.verdict, result.equilibrium["verdict"]) != ("converges", "not-robust"):
        raise AssertionError(str(result))
    rng, scores, counts = np.random.default_rng(0), np.array([30.0, -30.0]), np.zeros(2)
    for firm in (rng.random(20_000) < 0.1).astype(int):
        actions = scores.clip(0, 10)
        counts[firm] += 1
        gradient = 12 - actions.sum() - actions[firm] + rng.normal()
        scores[firm] += (gradient - scores[firm] + actions[firm]) / counts[firm]
    if np.abs(scores - [float(value) for value in result.equilibrium["point"].values()]).max() > 0.2:
        raise AssertionError(f"the scores end at {scores}")


if __name__ == "__main__":
    main()
