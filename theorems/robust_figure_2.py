"""Figure 2 of "Robust Equilibria in Continuous Games": noisy FTRL near four kinds of equilibrium."""

import robustcheck

KINDS = {  # payoff, point, verdict, basis
    "interior": ("-(x - 1/2)^2 - (y - 1/2)^2", "x=1/2,y=1/2", "refuted", "proposition-3"),
    "on an edge": ("-(x - 1/2)^2 - y", "x=1/2,y=0", "refuted", "proposition-3"),
    "a corner, not robust": ("-x^2 - y", "x=0,y=0", "refuted", "lamperti"),
    "a robust corner": ("-x - y", "x=0,y=0", "converges", "theorem-2"),
}


def main() -> None:
    options = {"regularizer": "euclidean", "step_size": 0.1, "start": "x=0.3,y=0.3"}
    for name, (payoff, point, verdict, basis) in KINDS.items():
        game = robustcheck.game({("x", "y"): payoff}, ["0 <= x <= 1", "0 <= y <= 1"])
        result = robustcheck.guarantee(game, point, **options)
        assert (result.verdict, result.basis) == (verdict, basis), name
        runs = robustcheck.simulate(game, point, runs=400, steps=4000, **options)
        straying = (runs.worst[:, runs.checkpoints > 2000].max(axis=1) > 0.01).mean()
        assert runs.cross_check == "consistent" and (
            straying == 0 if verdict == "converges" else straying > 0.3
        )
        print(f"{name}: {verdict}; {straying:.0%} of the runs still stray in their second half")


if __name__ == "__main__":
    main()
