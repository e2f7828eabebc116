"""The public function and the command."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from helpers import run
from matplotlib.figure import Figure
from simulation.reference import one_player

import robustcheck
from robustcheck.reporting.runs import plot_distance, plot_trajectories, save_plots

EXPLODING = {"recursion": {"step": "1/n", "drift": {"x": "x^2"}, "start": 2, "noise": 0}}


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_the_command_prints_text_or_json():
    done = run("simulate", "cournot", "--runs", 50, "--steps", 200, "--regularizer", "euclidean", "--json")
    found = strict(done.stdout)
    assert done.exit_code == 0 and found["cross_check"] == "consistent"
    assert found["final_mean"] == {"q[0]": 4, "q[1]": 4, "q[2]": 4} and found["failed_runs"] == 0
    assert "Cross-check: consistent" in run("simulate", "cournot", "--runs", 5).stdout


def test_a_contradiction_exits_with_1(monkeypatch):
    true = robustcheck.certify("cournot")
    false = replace(true, claims=true.claims | {"margin": true["margin"] | {"lower": "100", "upper": "100"}})
    monkeypatch.setattr("robustcheck.api.simulate.certify", lambda *_, **__: false)
    done = run("simulate", "cournot", "--runs", 5)
    assert done.exit_code == 1 and "Cross-check: contradicts" in done.stdout


@pytest.mark.parametrize("norm", [None, 1, 2, "inf"])
def test_the_margin_is_tested_in_the_norm_of_the_certificate(norm):
    game = [np.diag([3, 1, 1]), np.diag([2, 1, 1])]
    direct = robustcheck.simulate(game, norm=norm, runs=8, steps=200)
    given = robustcheck.simulate(robustcheck.certify(game, [0, 0], norm=1), norm=norm, runs=8, steps=200)
    for result in (direct, given):
        margins = [finding.verdict for finding in result.findings if "margin" in finding.claim]
        assert margins == ["consistent"] * 2


def test_a_game_without_a_robust_equilibrium_is_held_against_another():
    result = robustcheck.simulate([np.eye(2), -np.eye(2)], runs=20, steps=300)
    assert result.certificate.equilibria[0].verdict == "not-robust" and result.cross_check == "consistent"


@pytest.mark.parametrize(
    ("constraints", "payoff", "point"),
    [
        (["0 <= x <= 1", "0 <= y <= 1"], "-x + 2*abs(x) - y", "x=0,y=0"),
        (["x >= 0", "y >= 0", "x + y <= 1"], "2*x + y + 3*abs(x + y - 1)", "x=1,y=0"),
    ],
)
def test_a_kink_on_the_boundary_has_the_slope_from_inside(constraints, payoff, point):
    options = {"regularizer": "euclidean", "feedback": "exact", "start": point, "runs": 1, "steps": 2}
    result = robustcheck.simulate(one_player(constraints, payoff), point, **options)
    assert result.certificate.verdict == "not-equilibrium" and result.cross_check == "consistent"
    assert result.distance[0, 1] > 0.01


def test_overflow_is_reported(tmp_path):
    result = robustcheck.simulate(EXPLODING, runs=4, steps=1000)
    found = strict(result.to_json())
    assert (found["failed_runs"], found["final_mean"], found["cross_check"]) == (
        4,
        {"x": None},
        "inconclusive",
    )
    assert "4 of the runs overflowed" in repr(result)
    result.to_csv(tmp_path / "runs.csv")
    assert (tmp_path / "runs.csv").read_text().splitlines()[1] == f"0,1000,{result.failed_at[0]},"


def test_csv_holds_the_trajectories_exactly(tmp_path):
    job = {"runs": 9, "steps": 25, "trajectories": 2, "every": 10, "first_run": 7}
    flags = [part for key, value in job.items() for part in (f"--{key.replace('_', '-')}", value)]
    run(
        "simulate", "cournot-interior", *flags, "-o", tmp_path / "paths.csv", "--plot", tmp_path / "paths.PNG"
    )
    header, *rows = csv.reader((tmp_path / "paths.csv").read_text().splitlines())
    assert header == ["run", "step", "failed_at", "q[0]", "q[1]", "q[2]"]
    assert [row[:2] for row in rows] == [[n, t] for n in "78" for t in ("1", "11", "21", "25")]
    expected = robustcheck.simulate("cournot-interior", **job).trajectories.reshape(8, 3)
    np.testing.assert_array_equal(np.array([row[3:] for row in rows], dtype=float), expected)
    assert (tmp_path / "paths.PNG").read_bytes().startswith(b"\x89PNG")


def test_csv_columns_keep_apart_from_variables_of_their_names(tmp_path):
    model = {"recursion": {"step": "1/n", "drift": {"run": "-run", "step": "-step"}}}
    robustcheck.simulate(model, runs=1, steps=2, check=False).to_csv(tmp_path / "runs.csv")
    assert (tmp_path / "runs.csv").read_text().startswith("run#,step#,failed_at,run,step\n")


def test_plots_go_onto_the_given_axes():
    result = robustcheck.simulate("cournot-interior", runs=9, steps=50, trajectories=2)
    left, right = Figure().subplots(1, 2)
    plot_trajectories(result.runs, left, ["q[1]"])
    plot_distance(result.runs, right)
    np.testing.assert_array_equal(left.lines[1].get_ydata(), result.trajectories[1, :, 1])
    np.testing.assert_array_equal(right.lines[0].get_ydata(), np.median(result.distance, axis=0))
    assert result.plot(left) is left
    with pytest.raises(robustcheck.InputError, match="did you mean"):
        plot_trajectories(result.runs, left, ["q[7]"])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("model", "steps"), [(EXPLODING, 100), (one_player(["0 <= _x <= 0"], "_x", ["_x"]), 1)]
)
def test_awkward_runs_can_be_drawn(model, steps, tmp_path):
    runs = robustcheck.simulate(model, runs=2, steps=steps, trajectories=True).runs
    save_plots(runs, tmp_path / "runs.svg")
    assert "<svg" in (tmp_path / "runs.svg").read_text()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--runs", 0], "runs must be a whole number"),
        (["--seed", -1], "seed must be a whole number"),
        (["--step-size", "-1"], "step_size must be positive"),
        (["--noise", "lots"], "noise"),
        (["--regularizer", "entropic"], "did you mean 'entropy'"),
        (["--regularizer", "-x^2"], "strongly convex"),
        (["--every", 3], "trajectories"),
        (["--plot", "runs.bmp"], ".png, .pdf or .svg"),
        (["--steps", 10**12, "--trajectories", 5, "--every", 1], "GB"),
        (["--runs", 10**9], "GB"),
        (["--clock", "global"], "learner"),
        (["--algorithm", "learner", "--step-size", 1], "the learner takes"),
        (["--algorithm", "learner", "--updates", "adaptive"], "cannot be simulated"),
        (["-o", "no/such/folder.csv"], "no/such"),
    ],
)
def test_bad_options_are_refused_with_their_cause(flags, message):
    done = run("simulate", "cournot", *flags)
    assert done.exit_code == 2 and message in done.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise": 2}, "states its own"),
        ({"at": "x=1"}, "not simulated at a point"),
        ({"sead": 5}, "'seed'"),
        ({"runs": 2.5}, "whole"),
    ],
)
def test_bad_arguments_for_a_recursion(options, message):
    with pytest.raises(robustcheck.InputError, match=message):
        robustcheck.simulate(EXPLODING, **options)


def test_the_model_is_never_overwritten(tmp_path):
    model = tmp_path / "model.svg"
    model.write_text(text := '[recursion]\nstep = "1/n"\ndrift = {x = "-x"}\n')
    for flag in ("--csv", "--plot"):
        assert run("simulate", model, flag, model).exit_code == 2
    assert model.read_text() == text
