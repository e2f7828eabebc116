"""Remark 7 of "Robust Equilibria in Continuous Games", which needs noise ±2 in place of ±1."""

import robustcheck

CASES = [("mirror-descent", 1, "converges"), ("mirror-descent", 2, "refuted"), ("ftrl", 2, "converges")]


def main() -> None:
    game = robustcheck.game({"x": "x"}, ["0 <= x <= 1"], point={"x": 1})
    for algorithm, noise, verdict in CASES:
        options = {"algorithm": algorithm, "noise": noise, "regularizer": "euclidean", "distribution": "sign"}
        result = robustcheck.guarantee(game, step_size=0.1, **options)
        assert (result.verdict, result.probability) == (verdict, str(int(verdict == "converges")))
        runs = robustcheck.simulate(game, runs=200, steps=2000, step_size=0.1, start="x=1/2", **options)
        settled = runs.worst[:, -1] == 0
        assert settled.all() if verdict == "converges" else not settled.any()
        assert (runs.final == 1).mean() > 0.3  # The last iterate does not tell the cases apart.
        print(f"{algorithm} with noise ±{noise}: {verdict}")


if __name__ == "__main__":
    main()
