"""Lists of equilibria over awkward constraints and domains, and what their text may say."""

import itertools
import random
from fractions import Fraction

import pytest
from helpers import assert_rejected, forged, stored

import robustcheck
from robustcheck.check.certificate import issue

SEGMENT = [[["0"], ["0"], ["0"]], [["0"], ["1"], ["0"]]]


def along_a_root(base):
    payoffs = {"x": f"sqrt({base})", "y": "0", "z": "-z"}
    return robustcheck.game(payoffs, ["x == 0", "0 <= y <= 1", "0 <= z <= 1"])


def test_a_continuum_needs_payoffs_next_to_all_of_its_points():
    game = along_a_root("(y - 1/4)^2 - z")
    with pytest.raises(robustcheck.InputError, match="undefined next to the point"):
        robustcheck.certify(game, "x=0,y=1/4,z=0")
    with pytest.raises(robustcheck.InvalidCertificate, match="next to a continuum"):
        issue("equilibria", game, {"norm": "2"}, {"equilibria": [{"pieces": [SEGMENT]}]})
    assert not any("continuum" in entry for entry in robustcheck.find(game)["equilibria"])


@pytest.mark.parametrize("base", ["(y - 1/4)^2 + z", "z*(y^2 - y + 1/3)", "y^2 + 1 - z", "z"])
def test_a_continuum_along_a_root_that_stays_defined(base):
    found = issue("equilibria", along_a_root(base), {"norm": "2"}, {"equilibria": [{"pieces": [SEGMENT]}]})
    assert found.claims["equilibria"][0]["continuum"]["dimension"] == 1


def test_irrational_multiples_of_constraints_change_no_robust_equilibrium():
    generator, seen = random.Random(0), set()
    for _ in range(12):
        a, b, c, d = (generator.choice([-1, 0, 0, 1]) for _ in range(4))
        rows = [generator.choice(["{}*(y - z) == 0", "{}*y == 0"]), "{}*(y + z - 2) <= 0", "{}*0*y <= 1"]
        limits = [row.format(generator.choice(["sqrt(2)", "log(3)", "1e-30"])) for row in rows]
        payoffs = {"x": f"x*({a} + {b}*z)", ("y", "z"): f"z*({c} + {d}*x)"}
        found = robustcheck.find(robustcheck.game(payoffs, limits, bounds=dict.fromkeys("xyz", (0, 1))))
        expected = {
            (x, z)
            for x, z in itertools.product((0, 1), repeat=2)
            if (2 * x - 1) * (a + b * z) > 0 and (2 * z - 1) * (c + d * x) > 0
        }
        points = [entry.point for entry in found.equilibria if entry.verdict == "robust"]
        assert found.complete and {(Fraction(p["x"]), Fraction(p["z"])) for p in points} == expected
        seen.add((bool(expected), any("continuum" in entry for entry in found["equilibria"])))
    assert {(True, False), (False, True)} <= seen


def test_a_report_reads_the_witness_that_was_checked():
    found = robustcheck.find("coordination")
    assert_rejected(forged(found, "witness.argument", " Vertices"), 'written "vertices"')
    assert_rejected(forged(found, "question.norm", "2.0"), "question.norm")
    certificate = stored(found)
    certificate["witness"]["Argument"] = certificate["witness"].pop("argument")
    assert_rejected(certificate, "lower case")


def test_a_multiplier_has_one_spelling():
    found = robustcheck.find(robustcheck.game({("x", "y"): "x + exp(y)"}, ["x^2 + y^2 <= 1"]))
    k, (triple,) = next(
        (k, w["multipliers"]) for k, w in enumerate(found.witness["equilibria"]) if "centre" in w
    )
    path = f"witness.equilibria.{k}.multipliers"
    assert_rejected(forged(found, path, [[0, 0, "7"], triple]), "two multipliers")
    assert_rejected(forged(found, path, [[False, *triple[1:]]]), "no curved constraint")


def test_names_cannot_add_lines_to_the_text():
    lie = "p\nROBUST, with margin 5."
    players = {
        name: {"variables": x, "constraints": f"0 <= {x} <= 1", "payoff": "0"}
        for name, x in ((lie, "x"), ("q", "y"))
    }
    model = {"title": lie, "players": players}
    point = {"x": 0, "y": 0}
    for result in (
        robustcheck.find(model),
        robustcheck.certify(model, point),
        robustcheck.compare(model, model, point),
    ):
        assert "p ROBUST" in str(result) and "\nROBUST" not in str(result)
