"""Enclosures, gaps and exact ties, on parallel roads whose equilibrium has a closed form."""

from fractions import Fraction

import robustcheck


def roads(costs: list[str], demand: int) -> dict:
    links = [{"from": "s", "to": "t", "cost": cost} for cost in costs]
    links += [{"from": "t", "to": "u", "cost": cost} for cost in ("sqrt(x)", "3")]
    return {"network": {"links": links, "demand": [["s", "t", demand], ["t", "u", 2]]}}


def check(holds: bool, claim: str) -> None:
    if not holds:
        raise AssertionError(claim)


def main() -> None:
    # x² = 2 + (3 − x)² has the root 11/6; x² = 2 has none in the rationals.
    result = robustcheck.verify(robustcheck.certify(roads(["x^2", "2 + x^2"], 3)))
    low, high = map(Fraction, result.links[0]["cost"])
    check(low <= Fraction(121, 36) <= high and high - low < 1e-6, "the enclosure holds the cost (11/6)²")

    result = robustcheck.verify(robustcheck.certify(roads(["x^2", "2"], 3)))
    low, high = map(Fraction, result.links[0]["flow_bounds"])
    check(low**2 < 2 < high**2, "the enclosure holds the flow √2")
    split, firm = result.pairs
    check(split["verdict"] == "not-robust" and result.relative_gap != "0", "an inexact flow proves the tie")
    least, most = Fraction(firm["gap"]), Fraction(firm["gap_upper"])
    check((3 - most) ** 2 <= 2 <= (3 - least) ** 2 and most - least < 1e-6, "the gap is 3 − √2")

    false = result.to_dict() | {"pairs": [split, firm | {"gap": str(most)}]}
    try:
        robustcheck.verify(false)
    except robustcheck.InvalidCertificate:
        return
    raise AssertionError("a gap just beyond the true one was accepted")


if __name__ == "__main__":
    main()
