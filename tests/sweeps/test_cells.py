"""Cells of every kind of model, against `certify` and against results known on paper."""

import csv
import itertools

import numpy as np
import pytest
from helpers import run
from parametric.games import cournot, one_player

import robustcheck
from robustcheck import InputError
from robustcheck.api.sweeping import cells
from robustcheck.formulas import derivative, syntax
from robustcheck.kernels import compiler

CONE = ["sqrt(x^2 + y^2) <= z", "z <= 1"]


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (cournot(), {"a": "8..12:5", "K": [-1, 0, 4]}),
        (cournot(), {"n": "1..9", "b": ["1/2", "sqrt(2)"]}),
        (cournot("q[i]*(a - b*Q) - c[i]*q[i]", c=[1, 2, 3]), {"c[2]": "11..13:3"}),
        (cournot(c="a/2"), {"a": "14..18:3"}),
        (cournot() | {"point": {"q": 4}}, {"K": "3..5:3"}),
        (one_player("-x^p - x", point={"x": 0}, p=2), {"p": ["1/2", 1, 2]}),
        (one_player("t*sqrt(x) - x", point={"x": 0}, t=0), {"t": [0, 1]}),
        (one_player("x*log(t) + abs(x - t)/9", t=2), {"t": "-1..3:5"}),
        (one_player("x", t=1, unused="1/t"), {"t": [0, 1]}),
        (one_player("t*x - z", CONE, {"x": 0, "y": 0, "z": 0}, t=0), {"t": [0, "1/2", 1, 2]}),
    ],
)
@pytest.mark.parametrize("norm", [1, 2])
def test_each_cell_agrees_with_certify(model, grid, norm):
    result = robustcheck.sweep(model, grid, norm=norm, workers=1)
    for at, (verdict, margin, _) in zip(itertools.product(*result.grid.values()), result.cells, strict=True):
        try:
            plain = robustcheck.certify(model, norm=norm, parameters=dict(zip(grid, at, strict=True)))
        except InputError:
            assert verdict == "error"
        else:
            assert (verdict, margin) == (plain.verdict, plain.margin and pytest.approx(float(plain.margin)))


def test_a_vanishing_term_takes_its_infinite_slope_with_it():
    model = one_player("t*sqrt(x) - x", t=1)
    del model["point"]
    assert robustcheck.sweep(model, "t=0").cells == [["robust", 1, "1 robust"]]


def test_numbers_past_the_range_of_floats():
    model = one_player("t^2*x", t=1)
    assert robustcheck.sweep(model, "t=1e200").cells == [["robust", np.finfo(float).max, "p"]]
    for axis in ("t=[1, 1e400]", "t=0..1e400:2"):
        with pytest.raises(InputError, match=r"grid\.t.*too large"):
            robustcheck.sweep(model, axis)


def test_a_game_is_differentiated_once(monkeypatch):
    calls, real = [], derivative.derivative
    monkeypatch.setattr(derivative, "derivative", lambda *args: calls.append(args) or real(*args))
    result = robustcheck.sweep(cournot(a=21), {"a": "1..40:20", "K": "1..5:5"}, workers=1)
    assert len(calls) == 3
    a, capacity = np.meshgrid(*result.ticks.values(), indexing="ij")
    assert ((result["verdict"] == "robust") == (a > 2 + 2 * capacity)).all()


def test_a_game_is_differentiated_once_for_each_size(monkeypatch):
    calls, real = [], derivative.derivative
    monkeypatch.setattr(derivative, "derivative", lambda *args: calls.append(args) or real(*args))
    result = robustcheck.sweep(cournot(a=22), {"a": "1..40:20", "n": [2, 4]}, workers=1)
    assert len(calls) < 20
    a, n = np.meshgrid(*result.ticks.values(), indexing="ij")
    assert ((result["verdict"] == "robust") == (a > 2 + 2 * (n + 1))).all()


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        ("cournot", "a=13..40:12"),
        ("skewed", "share=0.1..0.9:12"),
        ("queue-admission", "fee=3..20:12"),
        ("atomic-congestion", "c=2.1..2.9:12"),
        ("braess", "toll=0.11..0.2:12"),
    ],
)
def test_no_kind_is_parsed_or_compiled_for_each_cell(model, grid):
    def sweep(axis):
        return robustcheck.sweep(model, axis, simulate=True, runs=2, steps=50, workers=1)

    caches = (syntax._remembered, compiler._loaded)
    for cache in caches:
        cache.cache_clear()
    sweep(grid.replace(":12", ":3"))
    work = [cache.cache_info().misses for cache in caches]
    assert all(work)
    assert not np.isnan(sweep(grid)["failed"]).any()
    assert [cache.cache_info().misses for cache in caches] == work


def test_a_slow_cell_is_given_up_and_the_rest_go_on():
    model = one_player("x + 0*sum(j for j in range(m))", m=1)
    result = robustcheck.sweep(model, {"m": [1, 2_900_000, 2]}, time_limit=0.3, workers=1)
    assert result["verdict"].tolist() == ["robust", "undecided", "robust"]
    assert result["detail"][1] == "the time limit of 0.3 s was reached"


def test_an_entry_of_a_list_given_by_a_formula():
    model = cournot("q[i]*(a - b*Q) - c[i]*q[i]", c="[j for j in range(n)]")
    assert robustcheck.sweep(model, {"c[1]": [11, 12]})["verdict"].tolist() == ["robust", "not-robust"]


@pytest.mark.parametrize(("n", "capacity"), [(3, 4), (7, 2)])
def test_a_game_without_a_point_has_three_regimes(n, capacity):
    model = {key: value for key, value in cournot(n=n, K=capacity).items() if key != "point"}
    result = robustcheck.sweep(model, {"a": [1, 2, 6, 10, 13]})
    assert result["verdict"].tolist() == ["robust", *["not-robust"] * 3, "robust"]
    assert result["margin"].tolist() == [1, 0, 0, 0, 3]


def test_the_best_of_several_robust_equilibria():
    model = one_player("x^2 - t*x", t=1)
    del model["point"]
    assert robustcheck.sweep(model, {"t": ["1/2", 3]}).cells == [
        ["robust", 1.5, "2 robust"],
        ["robust", 3, "1 robust"],
    ]


def test_a_recursion_with_its_simulation():
    model = {"parameters": {"k": 1}, "recursion": {"step": "1/n", "drift": {"x": "1 - k*x"}}}
    result = robustcheck.sweep(model, {"k": [-1, 2]}, simulate=True, runs=16)
    assert result["verdict"].tolist() == ["hypothesis-fails", "bounded"]
    assert result["settled"].tolist() == [0, 1]
    assert result["converged"][1] == 1


def test_a_decision_process():
    process = {"algorithm": "rvi", "transitions": [[["1 - p", "p"]], [["p", "1 - p"]]], "rewards": [[1], [0]]}
    result = robustcheck.sweep({"parameters": {"p": 1}, "mdp": process | {"step": "1/n"}}, {"p": [0, 0.5, 2]})
    assert result["verdict"].tolist() == ["hypothesis-fails", "bounded", "error"]


def test_a_network():
    result = robustcheck.sweep("pigou", {"d": [0.25, 2]})
    assert [row[:2] for row in result.cells] == [["robust", 0.75], ["not-robust", 0]]


def test_learning_converges_to_a_robust_point_until_noise_swamps_it():
    result = robustcheck.sweep(
        "cournot", {"a": [20, 5], "noise": [1, 10**4]}, simulate=True, regularizer="euclidean"
    )
    assert result["converged"][0, 0] == 1
    assert result["converged"][0, 1] < 0.5
    assert result["converged"][1, 0] == 0


def test_an_unexpected_failure_is_recorded(monkeypatch):
    real = cells.at_point

    def flaky(game, profile, norm):
        return real(game, profile, norm) if profile[0][0] != 2 else 1 / 0

    monkeypatch.setattr(cells, "at_point", flaky)
    result = robustcheck.sweep("cournot", {"K": [1, 2, 3]}, workers=1)
    assert result["verdict"].tolist() == ["robust", "error", "robust"]
    assert "at K = 2: ZeroDivisionError" in str(result)


@pytest.mark.parametrize(
    ("axis", "values"),
    [
        ("1..2:3", ["1", "3/2", "2"]),
        ("(0, 1]:2", ["1/2", "1"]),
        ("0.01..1:3:log", ["0.01", "0.1", "1"]),
        ("[2^k for k in range(3)]", ["1", "2", "4"]),
        (np.array([0.1, 0.25]), ["1/10", "1/4"]),
        (7, ["7"]),
    ],
)
def test_axes(axis, values):
    assert robustcheck.sweep("cournot", {"a": axis}).grid == {"a": values}


def test_the_ranges_are_the_default_grid():
    result = robustcheck.sweep(cournot() | {"ranges": {"a": [10, 20], "n": [2, 5]}}, points=3)
    assert result.grid == {"a": ["10", "15", "20"], "n": ["2", "3", "4", "5"]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "nothing to sweep"),
        (["--grid", "aa=1..2"], "did you mean 'a'"),
        (["--grid", "a=0..inf"], "unbounded"),
        (["--grid", "a=1..2:0"], "from 1 to"),
        (["--grid", "a=0..2:3:log"], "positive ends"),
        (["--grid", "a=[1,1]"], "twice"),
        (["--grid", "a=1..2:9999,b=1..2:9999"], "more than"),
        (["--grid", "c=1..2"], "is a list"),
        (["--grid", "c[7]=1..2"], "no entry"),
        (["--grid", "noise=1..2"], "needs --simulate"),
        (["--grid", "a=1..2", "--at", "z=1"], "unknown variable"),
        (["--grid", "a=1..2", "--runs", 5], "without --simulate"),
        (["--grid", "a=1..2", "--simulate", "--regularizer", "entrpy"], "entr"),
        (["--grid", "a=1..2", "--simulate", "--tolerance", 0], "positive"),
        (["--grid", "a=1..2", "--simulate", "--start", "z=1"], "unknown variable"),
        (["--grid", "a=1..2", "--simulate", "--start", "q=5"], "start"),
        (["--grid", "a=1..2", "--time-limit", "nan"], "positive"),
        (["--grid", "a=1..2", "--workers", 0], "positive"),
        (["--grid", "a=1..2,b=1..2,K=1..2", "--plot", "p.png"], "two axes"),
        (["--grid", "a=1..2", "--plot", "p.txt"], ".png"),
        (["--grid", "a=1..2", "-o", "missing/out.csv"], "no such folder"),
        (["--grid", "a=1..2", "-o", "p.png", "--plot", "p.png"], "another output"),
    ],
)
def test_bad_requests_are_refused_before_any_work(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = run("sweep", "cournot", *arguments)
    assert (done.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert message in done.stderr


@pytest.mark.parametrize("grid", ["a=10..12:3", "a=10..12:3,K=[4,1]"])
def test_csv_and_picture(grid, tmp_path):
    table, picture = tmp_path / "out.csv", tmp_path / "out.png"
    assert run("sweep", "cournot", "--grid", grid, "-o", table, "--plot", picture).exit_code == 0
    rows = [row for row in csv.DictReader(table.read_text().splitlines()) if row.get("K", "4") == "4"]
    assert [(row["a"], row["margin"]) for row in rows] == [("10", ""), ("11", "0"), ("12", "1")]
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert sorted(tmp_path.iterdir()) == [table, picture]


def test_a_name_cannot_become_a_spreadsheet_formula():
    model = one_player("t*x", t=1)
    model["players"] = {"=1+1": model["players"]["p"]}
    assert robustcheck.sweep(model, {"t": [1]}).csv().splitlines()[1] == "1,robust,1,'=1+1"
