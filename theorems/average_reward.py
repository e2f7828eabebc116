"""Weak communication decides stability; a period does no harm; the zeros may form a segment."""

import robustcheck

STAY_OR_SWITCH = [[[1, 0], [0, 1]], [[0, 1], [1, 0]]]
SWAP = {"transitions": [[[0, 1]], [[1, 0]]], "rewards": [[1], [0]]}
CASES = [
    (SWAP, ("bounded", "1/2", "point")),
    (SWAP | {"algorithm": "differential", "holding_times": [[1], [3]]}, ("bounded", "1/4", "point")),
    ({"transitions": STAY_OR_SWITCH, "rewards": [[1, 0], [1, 0]]}, ("bounded", "1", "set")),
    (
        {"transitions": [STAY_OR_SWITCH[0], [[0, 1]]], "rewards": [[2, 0], [1]]},
        ("hypothesis-fails", None, "unproved"),
    ),
]


def main() -> None:
    for process, expected in CASES:
        result = robustcheck.verify(robustcheck.certify({"mdp": process}))
        if (found := (result.verdict, result.gain, result.convergence)) != expected:
            raise AssertionError(f"{process}: {found}, expected {expected}")


if __name__ == "__main__":
    main()
