"""One stored certificate of each kind. They must stay valid, and no mutation may fool or crash `verify`."""

import copy
import json
import random
import tomllib
from pathlib import Path

import pytest
from helpers import run

import robustcheck
from robustcheck.check.certificate import ENVELOPE, NOTE, RULES

STORED = sorted(Path(__file__).with_name("stored").glob("*.json"))
JUNK = (None, True, -1, 10**40, "", "0", "-7/3", "10^400", "1/0", "inf", "x", [], {}, [[]], {"x": 1})
MUTATIONS = 120  # per certificate


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


def places(node, path=()):
    children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    for key, child in children:
        if key != NOTE:
            yield (*path, key)
            yield from places(child, (*path, key))


def mutations(certificate, fields, rng):
    """Copies in which one entry under `fields` is nudged, replaced by junk or by a sibling, or removed."""
    paths = [path for path in places(certificate) if path[0] in fields]
    rng.shuffle(paths)
    for *parents, last in (paths * MUTATIONS)[:MUTATIONS]:
        node = mutant = copy.deepcopy(certificate)
        for key in parents:
            node = node[key]
        old, siblings = node[last], list(node.values()) if isinstance(node, dict) else node
        nudged = old + 1 if type(old) is int else f"({old})*1.001 + 0.001" if type(old) is str else not old
        new = rng.choice([nudged, nudged, rng.choice(JUNK), rng.choice(siblings), "remove"])
        if new == "remove":
            del node[last]
        else:
            node[last] = copy.deepcopy(new)
        if json.dumps(mutant) != json.dumps(certificate):
            yield [*parents, last], mutant


def is_accepted(certificate):
    try:
        robustcheck.verify(certificate)
    except (robustcheck.InvalidCertificate, robustcheck.InputError):
        return False
    return True


def test_every_kind_is_stored():
    assert {read(path)["kind"] for path in STORED} == set(RULES)


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_it_is_still_valid_and_readable(path):
    result = robustcheck.verify(path)
    assert result.kind == read(path)["kind"]
    assert str(result)


def test_what_a_release_issued_is_still_valid():
    """Each file has a certificate per line, for every pair of a method and an outcome that its tests met."""
    lines = [line for path in STORED[0].parent.glob("*.jsonl") for line in path.read_text().splitlines()]
    assert {robustcheck.verify(json.loads(line)).kind for line in lines} == set(RULES)


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_no_claim_can_be_changed(path):
    certificate = read(path)
    for place, mutant in mutations(certificate, certificate.keys() - set(ENVELOPE), random.Random(0)):
        assert not is_accepted(mutant), place


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_the_claims_depend_on_what_is_stated(path):
    """A changed model, question or witness is refused cleanly, or else its claims were derived again."""
    mutants = mutations(read(path), ("model", "question", "witness"), random.Random(1))
    outcomes = [is_accepted(mutant) for _, mutant in mutants]
    assert sum(outcomes) < len(outcomes) / 2


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_a_question_and_a_witness_have_one_spelling(path):
    """Reports read them as they are stored, so the checker must not read them more kindly."""
    certificate = read(path)
    for field in ("question", "witness"):
        for key in certificate[field]:
            part = {name.swapcase() if name == key else name: x for name, x in certificate[field].items()}
            assert not is_accepted(certificate | {field: part}), (field, key)


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_verify_can_show_the_model(path):
    shown = [
        line[4:] for line in run("verify", path, "--model").stdout.splitlines() if line.startswith("  |")
    ]
    assert tomllib.loads("\n".join(shown)) == read(path)["model"]


def test_a_name_cannot_add_a_line_to_the_claims():
    name, pigou = "p\nFORGED", robustcheck.load("pigou").document()
    player = {"variables": "x", "constraints": "0 <= x <= 1", "payoff": "a*x - x^2"}
    game = {"title": name, "parameters": {"a": 3}, "players": {name: player}, "point": {"x": 1}}
    pair = game | {
        "players": {
            name: player,
            "q": player | {"variables": "y", "constraints": "0 <= y <= 1", "payoff": "-y^2"},
        }
    }
    results = [
        *(
            job(game)
            for job in (robustcheck.certify, robustcheck.find, robustcheck.breaks, robustcheck.guarantee)
        ),
        robustcheck.guarantee(game, "x=0"),
        robustcheck.region(game, "a=0..9"),
        robustcheck.compare(game, game),
        robustcheck.learner(pair, updates=[0, 1]),
        robustcheck.certify(json.loads(json.dumps(pigou).replace('"home"', json.dumps(name)))),
    ]
    for result in results:
        assert "FORGED" in str(result) and "\nFORGED" not in str(result), result.kind
