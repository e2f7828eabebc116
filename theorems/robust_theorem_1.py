"""Theorem 1, Figure 1 and Proposition 1 of "Robust Equilibria in Continuous Games"."""

from fractions import Fraction

import robustcheck

TRIANGLE = ["x >= 0", "y >= 0", "x + y <= 1"]
FIGURE_1 = {  # payoff, point, verdict
    "interior": ("-(x - 1/4)^2 - (y - 1/4)^2", "x=1/4,y=1/4", "not-robust"),
    "on an edge": ("-(x - 1/2)^2 - y", "x=1/2,y=0", "not-robust"),
    "extreme, with v on the normal cone's boundary": ("-x^2 - y", "x=0,y=0", "not-robust"),
    "extreme, with v inside the normal cone": ("-2*x - y", "x=0,y=0", "robust"),
}


def main() -> None:
    tiny = Fraction(1, 10**12)
    for name, (payoff, point, verdict) in FIGURE_1.items():
        result = robustcheck.certify(robustcheck.game({("x", "y"): payoff}, TRIANGLE), point)
        margin = result.margin.lower
        assert (result.verdict, result.nash) == (verdict, "global"), name
        assert robustcheck.certify(robustcheck.perturb(result, margin + tiny)).nash == "no", name
        assert (
            not margin or robustcheck.certify(robustcheck.perturb(result, margin - tiny)).verdict == "robust"
        )
        assert robustcheck.certify(robustcheck.perturb(result, tiny, metric="payoff")).nash == "no", name
        print(f"{name}: {verdict}, margin {margin}; a payoff change of 1e-12 ends it")


if __name__ == "__main__":
    main()
