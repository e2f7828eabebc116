"""h∞ by rules, the separate Lipschitz proof, and stability where solvers or single pieces mislead."""

import robustcheck

CASES = [
    ({"x": "-x + sin(x^2)"}, "refuted", "proved"),
    ({"x": "-x + log(1 + exp(x))"}, "proved", "refuted"),
    ({"x": "-x + 0.9*log(exp(x) + exp(y))", "y": "-y + 0.9*sqrt(1 + x^2)"}, "proved", "proved"),
    ({"x": "x", "y": "-y"}, "proved", "refuted"),
    ({"x": "-x/1000 + 1000*y", "y": "-y/1000"}, "proved", "proved"),
    ({"x": "y", "y": "-x + max(y, 0)/2 - min(y, 0)"}, "proved", "proved"),  # One piece is unstable.
]


def main() -> None:
    for drift, *expected in CASES:
        clauses = robustcheck.verify(robustcheck.certify(robustcheck.recursion(drift))).assumptions
        if [clauses["1i"], clauses["1ii"]] != expected:
            raise AssertionError(f"{drift}: {clauses}")


if __name__ == "__main__":
    main()
