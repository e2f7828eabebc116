"""Boundedness is not convergence, and the synchronous theorem asks less of the steps."""

import robustcheck

SPIRAL = {"x": "x - 2*y", "y": "2*x - 2*y"}
CYCLE = {"x": "-x - y + 2*x/sqrt(1 + x^2 + y^2)", "y": "x - y + 2*y/sqrt(1 + x^2 + y^2)"}
CASES = [
    (SPIRAL, {"updates": "uniform"}, ("bounded", "asynchronous", "point")),
    (CYCLE, {"updates": "uniform"}, ("bounded", "asynchronous", "unproved")),
    (SPIRAL, {"step": "n^(-2/3)", "bias": "(1 + abs(x))/log(n + 1)"}, ("bounded", "synchronous", "point")),
    (
        SPIRAL,
        {"updates": ["27/28", "1/28"], "clock": "global"},
        ("hypothesis-fails", "asynchronous", "unproved"),
    ),
]


def main() -> None:
    for drift, options, expected in CASES:
        result = robustcheck.verify(robustcheck.certify(robustcheck.recursion(drift, **options)))
        if (found := (result.verdict, result.theorem, result.convergence)) != expected:
            raise AssertionError(f"{options}: {found}, expected {expected}")


if __name__ == "__main__":
    main()
