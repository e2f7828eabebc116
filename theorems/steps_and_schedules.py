"""The three admissible step sizes on each schedule, and the weights that slower steps give to components."""

import numpy as np

import robustcheck


def main() -> None:
    for step in ("1/n", "1/((n + 1)*log(n + 1))", "log(n)/n", "n^(-2/3)"):
        for updates in ("round-robin", ["27/28", "1/28"], [[0, 1], ["1/2", "1/2"]]):
            result = robustcheck.certify(
                robustcheck.recursion({"x": "-x", "y": "-y"}, step=step, updates=updates)
            )
            if (
                result.failed != (["3iii"] if step == "n^(-2/3)" else [])
                or result.assumptions["4ii"] != "proved"
            ):
                raise AssertionError(f"{step} with {updates}: {result.assumptions}")
    for power, expected in ((-1, 1), (-2 / 3, 3)):  # The sums of 4(ii), at frequencies 27 to 1.
        often, seldom = ((np.arange(1000 * share, 2000 * share, 1.0) ** power).sum() for share in (27, 1))
        if abs(often / seldom - expected) > 0.01:
            raise AssertionError(f"the ratio for n^{power} is {often / seldom}")


if __name__ == "__main__":
    main()
