"""Options that meet in a sweep, and what its summary and diagram show."""

import os

import pytest
from helpers import run
from matplotlib.figure import Figure

import robustcheck
from robustcheck.api.sweeping.dispatch import Dispatch
from robustcheck.api.sweeping.table import COLUMNS, SIMULATED, Sweep

NET = "<END OF METADATA>\n1 2 1 0 1 1 1 0 0 1;\n1 2 1 0 2 0 1 0 1 1;\n"  # costs 1 + x, and 2 with a toll of 1
TRIPS = "<END OF METADATA>\nOrigin 1\n2 : 0.5;\n"


def test_demand_and_tolls_of_a_tntp_network(tmp_path):
    (net := tmp_path / "two_net.tntp").write_text(NET)
    (tmp_path / "two_trips.tntp").write_text(TRIPS)
    result = robustcheck.sweep(net, {"demand_scale": [1, 3], "toll_weight": [0, 1]})
    assert result["margin"].tolist() == [[0.5, 1.5], [0, 0.5]]
    assert result["share of robust pairs"].tolist() == [[1, 1], [0, 1]]
    cell = robustcheck.certify(net, parameters={"demand_scale": 3, "toll_weight": 1})
    assert robustcheck.verify(cell.to_dict()).pairs[0]["gap"] == "1/2"
    assert "did you mean 'demand_scale'" in run("sweep", net, "--grid", "demand=1..2").stderr
    assert robustcheck.sweep(net, {"toll_weight": [0, 1]}, toll_weight=9)["margin"].tolist() == [0.5, 1.5]
    with pytest.raises(robustcheck.InputError, match="name of a file"):
        robustcheck.load(net, trips=0)


def test_a_parameter_that_is_set_leaves_the_default_grid():
    model = robustcheck.load("cournot").document() | {"ranges": {"a": [15, 20], "K": [1, 9]}}
    result = robustcheck.sweep(model, points=2, parameters={"K": 4})
    assert list(result.grid) == ["a"] and result["margin"].tolist() == [4, 9]
    assert robustcheck.sweep(model, {"a": [15, 20]}, parameters={"a": 1})["margin"].tolist() == [4, 9]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("cournot --grid a=0:1:11", "low..high:count"),
        ("cournot --grid a=0..1:0.1", "low..high:count"),
        ("cournot --grid a=1,2,3", "or a list"),
    ],
)
def test_options_that_do_not_fit_are_refused(options, message):
    done = run("sweep", *options.split())
    assert done.exit_code == 2 and message in done.stderr


def test_options_of_games_are_refused_for_a_recursion():
    model = robustcheck.recursion({"x": "-a*x"}, parameters={"a": 1})
    for options, message in (
        ({"simulate": True, "step_size": 1}, "states its own step"),
        ({"simulat": True}, "did you mean 'simulate'"),
    ):
        with pytest.raises(robustcheck.InputError, match=message):
            robustcheck.sweep(model, {"a": [1]}, **options)


def test_an_interruption_says_what_is_saved(tmp_path, monkeypatch):
    def stopped(self, *_):
        self.keep(0, [["robust", 1.0, ""]])
        raise KeyboardInterrupt

    monkeypatch.setattr(Dispatch, "run", stopped)
    done = run("sweep", "cournot", "--grid", "a=1..3:3", "-o", tmp_path / "out.csv")
    assert done.exit_code == 130 and "1 of 3 cells are saved, and the same command goes on" in done.stderr


def test_a_pipe_gets_no_journal(tmp_path):
    os.mkfifo(pipe := tmp_path / "out.csv")
    (tmp_path / "out.csv.journal").mkdir()  # in the way of one
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    robustcheck.sweep("cournot", {"a": [20]}, output=pipe)
    assert b"20,robust,9" in os.read(reader, 1000)
    os.close(reader)


def test_the_summary_says_why_a_cell_is_undecided():
    model = robustcheck.recursion({"x": "-a*x"}, step="(2 + sin(n))/n", parameters={"a": 1})
    text = repr(robustcheck.sweep(model, {"a": [1]}))
    assert text.startswith("1 cell (") and "First undecided cell, at a = 1: open 3i" in text


def test_a_diagram_shows_runs_that_have_no_certified_limit(monkeypatch):
    cells = [["hypothesis-fails", None, "fails 3iii", None, 0.5, 0], ["bounded", None, "", 0.4, 0.5, 0]]
    result, drawn = Sweep("", {"p": ["1/2", "1"]}, COLUMNS + SIMULATED, cells), []
    monkeypatch.setattr("robustcheck.reporting.runs.save_panels", lambda panels, *_: drawn.extend(panels))
    result.save_plot("unused.png")
    verdicts, converged, settled = (panel(Figure().subplots()) for panel in drawn)
    assert settled.get_ylabel() == "settled" and settled.get_ylim() == (-0.05, 1.05)
    assert converged.get_xlim() == verdicts.get_xlim()
    patches = result.plot(Figure().subplots(), "detail").get_legend().get_patches()
    assert len({patch.get_facecolor() for patch in patches}) == 2
