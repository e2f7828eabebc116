"""Model files, .nfg files, arrays and sympy, as people really write them."""

import os
import random
import subprocess
import sys
import tomllib
from fractions import Fraction

import numpy as np
import pytest
import sympy
from helpers import run, stored

import robustcheck
from robustcheck import InputError
from robustcheck.models.games.nfg import parse_nfg
from robustcheck.models.loading import studies

COURNOT = studies()["cournot"].read_text()
PAYOFF_LAYOUT = 'NFG 1 R "A \\"test\\"" { "Row" "Müller" } { 2 3 }\n\n3 2  1 0  0 0  1 1  -1/2 1e-1  0 .5\n'
OUTCOME_LAYOUT = """NFG 1 D "A \\"test\\"" { "Row" "Müller" }
{ { "U" "D" } { "L" "M" "R" } }
"a comment {
on two lines"
{ { "" 3, 2 } { "b" 1 0 } { "" 1,1 } { "" -0.5, 0.1 } { "" 0, 1/2 } }
1 2 0 3 4 5
"""


def certify_text(tmp_path, text, *options, suffix=".toml"):
    path = (tmp_path / "model").with_suffix(suffix)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return run("certify", path, *options)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + COURNOT.replace("\n", "\r\n\r\n"),
        COURNOT.replace("[parameters]", "[Parameters]").replace("payoff", "PAYOFF"),
        COURNOT.replace("<=", "≤").replace("*", "×").replace(" - ", " − "),
        COURNOT.replace('"1/2"', "0.5").replace('q = "K"', "q = [4, 4.0, 4e0]"),
        COURNOT.replace("[1, 2, 3]", '"[1 + j for j in range(n)]"').replace(
            "sum(q[j] for j in range(n))", "sum(q)"
        ),
        COURNOT.replace("b*Q", "b*(q[i] + sum(q[j] for j in range(n) if j != i))"),
        COURNOT.replace('payoff = "', 'cost = "-(').replace('c[i]*q[i]"', 'c[i]*q[i])"'),
    ],
    ids=range(7),
)
def test_other_spellings_give_the_same_result(tmp_path, text):
    assert certify_text(tmp_path, text).stdout == run("certify", "cournot").stdout


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("payoff =", "payof =", "players.firm: unknown key 'payof'; did you mean 'payoff'?"),
        ("[parameters]", "[parameter]", "did you mean 'parameters'?"),
        ("[players.firm]", "[player.firm]", "did you mean 'players'?"),
        ("b*Q", "b*QQ", "players.firm.payoff: unknown name 'QQ'; did you mean 'Q'?"),
        ("[1, 2, 3]", "[1, 2]", "c has no entry 2"),
        ('"1/2"', "1/2", "goes in quotes"),
        ('"1/2"', "nan", "parameters.b: nan is not a finite number"),
        ('"1/2"', "true", "parameters.b: expected a number"),
        ('"1/2"', "1979-05-27", "expected a number"),
        ('"1/2"', "[" * 5000 + "]" * 5000, "nested too deeply"),
        ('"1/2"', "9" * 5000, "not valid TOML"),
        ("n = 3", "n = 1e9", "more than"),
        ("K = 4", "K = 4\nq = 1", "'q' is declared twice"),
        ('["q[i]"]', '["q"]', "declared twice"),
        ("<= K", "<= q[1] + 1", "uses q[1], another player's variable"),
        ('q = "K"', "q = [4, 4]", "expected 3 values, not 2"),
        ('q = "K"', '"q[0]" = 4', "no value is given for q[1], q[2]"),
        ('q = "K"', "p = 4", "unknown variable 'p'"),
        ('q = "K"', "q = [4, 4, 5]", "player firm[2]: the point is outside the action set: q[2] = 5"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes_name_their_place(tmp_path, old, new, message):
    done = certify_text(tmp_path, COURNOT.replace(old, new))
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr


def test_other_encodings_are_named(tmp_path):
    assert "UTF-8" in certify_text(tmp_path, COURNOT.encode("utf-16")).stderr


def test_options(tmp_path):
    assert "margin 8 " in run("certify", "cournot", "--set", "c[2]=4").stdout
    assert "margin 7 " in run("certify", "cournot", "--set", "c=[1, 5, 3]; a=20", "--norm", "INF").stdout
    assert run("certify", "cournot", "--at", "q=4, q[1]=1/2").exit_code == 1
    for option in (
        ["--set", "z=1"],
        ["--at", "4,4,4"],
        ["--norm", "3"],
        ["--trips", "x"],
        ["-o", tmp_path / "a" / "b"],
    ):
        assert run("certify", "cournot", *option).exit_code == 2


def test_a_model_and_a_certificate_are_not_mistaken_for_each_other(tmp_path):
    assert "goes to `verify`" in certify_text(tmp_path, "{}", suffix=".json").stderr
    assert "this is a model" in run("verify", studies()["cournot"]).stderr


def test_nothing_is_overwritten(tmp_path):
    assert run("examples", "cournot", "-o", tmp_path).exit_code == 0
    path = tmp_path / "cournot.toml"
    assert (
        run("examples", "cournot", "-o", tmp_path).exit_code
        == run("certify", path, "-o", path).exit_code
        == 2
    )
    assert path.read_text() == COURNOT


def test_outputs_are_checked_before_anything_is_written(tmp_path):
    first, missing = tmp_path / "first.toml", tmp_path / "no" / "second.json"
    for second in (missing, first, "", tmp_path / "x_trips.tntp"):
        assert run("learner", "cournot", "--recursion", first, "-o", second).exit_code == 2
    assert not list(tmp_path.iterdir())


def test_a_private_file_stays_private(tmp_path):
    (path := tmp_path / "certificate.json").touch(mode=0o600)
    assert run("certify", "cournot", "-o", path).exit_code == 0
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_closed_pipe_is_not_a_refutation():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "robustcheck", "certify", "cournot"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_result_keeps_its_point():
    result = robustcheck.certify("cournot", "q=1")
    assert (
        robustcheck.certify(result, norm=1).verdict
        == robustcheck.verify(result.to_json()).verdict
        == "not-equilibrium"
    )
    assert robustcheck.compare(result, "cournot").verdict == "destroyed"


def test_a_document_is_a_model():
    assert robustcheck.certify(tomllib.loads(COURNOT), parameters={"a": 20.1}).margin.lower == Fraction(
        91, 10
    )


def test_sympy_needs_no_file():
    x, y, price = sympy.symbols("x y lambda")
    game = robustcheck.game(
        {x: x * (price - x - y), y: y * (8.5 - x - y)},
        [x >= 0, x <= 2],
        bounds={y: (0, 2)},
        parameters={price: 9},
    )
    assert robustcheck.certify(game, {x: 2, y: sympy.Integer(2)}).margin.exact == "5/2"


def test_sympy_that_cannot_be_read_is_refused_by_name():
    x, positive = sympy.Symbol("x"), sympy.Symbol("p", positive=True)
    for payoff, constraint, message in [
        (sympy.floor(x), x >= 0, "floor"),
        (x, positive >= 0, "assumptions"),
        (sympy.Symbol("x + 1"), x >= 0, "plain name"),
    ]:
        with pytest.raises(InputError, match=message):
            robustcheck.game({x: payoff}, [constraint], bounds={x: (0, 1)})


@pytest.mark.parametrize("text", [PAYOFF_LAYOUT, OUTCOME_LAYOUT])
def test_nfg_layouts(text, tmp_path):
    game = parse_nfg(text)
    assert (game.title, list(game.player_names)) == ('A "test"', ["Row", "Müller"])
    assert game.document()["finite"]["payoffs"] == [
        [["3", "0", "-1/2"], ["1", "1", "0"]],
        [["2", "0", "1/10"], ["0", "1", "1/2"]],
    ]
    saved = "\ufeff" + text.replace("\n", "\r\n")
    assert (
        "margin 1.9 " in certify_text(tmp_path, saved, "--at", "0;0", "--norm", "inf", suffix=".NFG").stdout
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PAYOFF_LAYOUT + "7", "expected 12 payoffs .* found 13"),
        ('NFG 1 R "" { "a" "b" } { 2 2 } 1 2 3', "expected 8 payoffs .* found 3"),
        ('NFG 1 R "" { "a" } { 1 } \n', "expected 1 payoffs .* found 0"),
        (PAYOFF_LAYOUT.replace("1e-1", "one"), "line 3: expected a number, found 'one'"),
        (PAYOFF_LAYOUT.replace("2 3 }", "99999 99999 }"), "too large"),
        (PAYOFF_LAYOUT.replace("NFG 1", "EFG 2"), "NFG 1 R"),
        (OUTCOME_LAYOUT.replace("3, 2", "3"), "expected 2 payoffs"),
        (OUTCOME_LAYOUT.replace("4 5\n", "4 6"), "names outcome 6"),
        (OUTCOME_LAYOUT[:80], "never closed"),
    ],
    ids=range(9),
)
def test_nfg_mistakes(text, message):
    with pytest.raises(InputError, match=message):
        parse_nfg(text)


@pytest.mark.parametrize("seed", range(4))
def test_nfg_numbers_are_exact_by_either_route(seed):
    draw = random.Random(seed)
    plain = ["7", "-0", "007", "-12", "0.1", "-2.50", "9" * 15, "0.12345678901234", "99999999999999.9"]
    rare = ["9" * 18, "9" * 19, "0.1000000000000000055", "9007199254740993", "1/3", "1e3", ".5", "-.5", "+2"]
    for _ in range(100):
        words = [draw.choice(rare if draw.random() < 0.2 else plain[: 4 + 5 * (seed % 2)]) for _ in range(3)]
        game = parse_nfg('NFG 1 R "" { "a" } { 3 } ' + draw.choice([" ", ",", "\n", " ,\t"]).join(words))
        assert [Fraction(str(x)) for x in game.document()["finite"]["payoffs"][0]] == list(
            map(Fraction, words)
        )


@pytest.mark.parametrize("word", ["1-2", "-", "--1", "1.2.3", "1.22.3", ".", "1_0x", "٣x"])
def test_nfg_words_that_only_look_like_numbers(word):
    with pytest.raises(InputError, match="expected a number"):
        parse_nfg(f'NFG 1 R "" {{ "a" }} {{ 3 }} 1 {word} 2')


def test_a_damaged_nfg_file_is_read_or_refused():
    rng, outcomes = random.Random(0), set()
    for _ in range(1500):
        text = list(rng.choice([PAYOFF_LAYOUT, OUTCOME_LAYOUT]))
        for _ in range(rng.randint(1, 3)):
            text[rng.randrange(len(text))] = rng.choice(
                ["", "", '"', "{", "}", "\\", "0", "-", "/", "e9", "9" * 30, "²", "\0"]
            )
        try:
            outcomes.add(parse_nfg("".join(text)).kind)
        except InputError:
            outcomes.add("refused")
    assert outcomes == {"finite", "refused"}


def test_numeric_labels_are_never_taken_for_indices():
    game = robustcheck.game([np.eye(2), np.eye(2)], strategies=[["1", "2"]] * 2)
    assert robustcheck.certify(game, "1,1").strategies == [["1", "0"], ["1", "0"]]
    with pytest.raises(InputError, match="unknown action '0'"):
        robustcheck.certify(game, "0,1")


@pytest.mark.parametrize("kind", [np.float64, np.float32, lambda x: Fraction(str(x))])
def test_floats_mean_their_decimals(kind):
    row = np.array([[kind(0.1), kind(0.3)], [kind(0.2), kind(0.2)]])
    result = robustcheck.certify([row, np.zeros((2, 2))], [[0.5, 0.5], [0.5, 0.5]])
    assert result.verdict == robustcheck.verify(stored(result)).verdict == "not-robust"


def test_large_integers_stay_exact():
    for payoffs in (
        np.array([2**64 - 1, 0], dtype=np.uint64),
        [10**30 + 1, 0.5],
        np.array([127, -128], dtype=np.int8),
    ):
        gap = int(payoffs[0]) - Fraction(str(payoffs[1]))
        result = robustcheck.certify([payoffs], [0], norm="inf")
        assert result.margin.lower == robustcheck.verify(stored(result)).margin.lower == gap


def test_arrays_are_copied():
    payoffs = np.eye(2)
    game = robustcheck.game([payoffs, payoffs])
    payoffs[0, 0] = -1
    assert robustcheck.certify(game, [0, 0]).verdict == "robust"


@pytest.mark.parametrize(
    ("payoffs", "message"),
    [
        ([np.eye(2), np.ones((2, 3))], r"payoffs\[1\]: expected 4 payoffs"),
        ([np.eye(2)], "1 nonempty axes"),
        ([np.eye(2), np.full((2, 2), np.nan)], "not a finite number"),
        ([[[1, 2], [3]], [[1, 2], [3, 4]]], "differ in length"),
        (np.zeros((2, 2, 2)), "one array per player"),
        ([np.eye(2) * 1j, np.eye(2)], "real numbers"),
    ],
)
def test_array_mistakes(payoffs, message):
    with pytest.raises(InputError, match=message):
        robustcheck.game(payoffs)
