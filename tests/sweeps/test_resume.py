"""Interrupted sweeps, and local workers that die."""

import json
import shutil
import subprocess
import sys
import time

import pytest

import robustcheck
from robustcheck import InputError
from robustcheck.api.sweeping import cells, dispatch, local

GRID = {"a": "5..30:10", "K": "0..9:10"}


@pytest.fixture
def stopped(tmp_path, monkeypatch):
    """The output of a sweep that was interrupted at cell 60, and the cells that are computed afterwards."""
    output, real, computed = tmp_path / "out.csv", cells.Cells.row, []

    def interrupting(self, cell):
        if cell == 60:
            raise KeyboardInterrupt
        return real(self, cell)

    monkeypatch.setattr(cells.Cells, "row", interrupting)
    with pytest.raises(KeyboardInterrupt):
        robustcheck.sweep("cournot", GRID, output=output, workers=1)
    monkeypatch.setattr(cells.Cells, "row", lambda self, cell: computed.append(cell) or real(self, cell))
    return output, output.with_name("out.csv.journal"), computed


def test_nothing_is_lost_or_repeated(stopped):
    output, journal, computed = stopped
    assert not output.exists()
    result = robustcheck.sweep("cournot", GRID, output=output, workers=1)
    assert (result.resumed, computed) == (60, list(range(60, 100)))
    assert output.read_bytes().decode() == robustcheck.sweep("cournot", GRID, workers=1).csv()
    assert not journal.exists()


def test_a_torn_last_line_is_done_again(stopped):
    output, journal, computed = stopped
    journal.write_bytes(journal.read_bytes()[:-9])
    result = robustcheck.sweep("cournot", GRID, output=output, workers=1)
    assert 0 < result.resumed < 60
    assert computed == list(range(result.resumed, 100))
    assert result.cells == robustcheck.sweep("cournot", GRID, workers=1).cells


@pytest.mark.parametrize(
    "change",
    [
        {"parameters": {"b": 1}},
        {"grid": GRID | {"K": "0..8:10"}},
        {"norm": 1},
        {"at": "q=0"},
        {"simulate": True},
    ],
)
def test_a_changed_sweep_is_refused(stopped, change):
    output, journal, computed = stopped
    before = journal.read_bytes()
    with pytest.raises(InputError, match="different model"):
        robustcheck.sweep("cournot", **{"grid": GRID, "output": output} | change)
    assert (journal.read_bytes(), computed) == (before, [])


def test_restart(stopped):
    assert robustcheck.sweep("cournot", GRID, output=stopped[0], norm=1, restart=True).resumed == 0


@pytest.mark.parametrize("line", [b'[99, [["robust"]]]', b"[0, [[1, 2, 3]]]", b'[0, ["abc"]]'])
def test_damage_and_strange_files_are_named(stopped, line):
    output, journal, _ = stopped
    journal.write_bytes(journal.read_bytes() + line + b"\n")
    with pytest.raises(InputError, match="damaged"):
        robustcheck.sweep("cournot", GRID, output=output)
    journal.write_text("my notes")
    with pytest.raises(InputError, match="not a sweep's journal"):
        robustcheck.sweep("cournot", GRID, output=output, restart=True)
    assert journal.read_text() == "my notes"


def test_a_killed_command_resumes_and_excludes_a_second_one(tmp_path):
    grid, output, journal = "a=5..30:100,K=0..9:60", tmp_path / "out.csv", tmp_path / "out.csv.journal"
    command = [
        sys.executable,
        "-m",
        "robustcheck",
        "sweep",
        "cournot",
        "--grid",
        grid,
        "-o",
        output,
        "--workers",
        "1",
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None and not (journal.exists() and journal.read_bytes().count(b"\n") > 2):
                time.sleep(0.005)
            with pytest.raises(InputError, match="another sweep"):
                robustcheck.sweep("cournot", "a=1", output=output)
        finally:
            process.kill()
    kept = sum(len(json.loads(line)[1]) for line in journal.read_text().split("\n")[1:-1])
    result = robustcheck.sweep("cournot", grid, output=output, workers=2)
    assert result.resumed == kept > 0
    assert result.cells == robustcheck.sweep("cournot", grid, workers=1).cells


@pytest.fixture
def shared(monkeypatch):
    """Send every cell to the worker processes, however small the sweep."""
    monkeypatch.setattr(dispatch.Dispatch, "_here", lambda self, alone: None)


def test_workers_give_the_same_simulation(request):
    options = {"simulate": True, "runs": 16, "steps": 200, "noise": 30}
    alone = robustcheck.sweep("cournot", "a=10..20:6", workers=1, **options)
    request.getfixturevalue("shared")
    assert robustcheck.sweep("cournot", "a=10..20:6", workers=2, **options).cells == alone.cells


def test_a_cell_that_kills_its_worker_is_recorded(request, monkeypatch):
    expected, real = robustcheck.sweep("cournot", "a=10..20:8", workers=1).cells, local.Processes._exchange

    def deadly(self, line):
        if line[0] == "[" and 5 in range(*json.loads(line)):
            self._own.process.kill()
            self._own.process.wait()
        return real(self, line)

    request.getfixturevalue("shared")
    monkeypatch.setattr(local.Processes, "_exchange", deadly)
    expected[5] = ["error", None, "the worker died on this cell"]
    assert robustcheck.sweep("cournot", "a=10..20:8", workers=2).cells == expected


def test_workers_that_cannot_start_are_reported(shared, monkeypatch):
    monkeypatch.setattr(sys, "executable", shutil.which("false"))
    with pytest.raises(InputError, match="--workers 1"):
        robustcheck.sweep("cournot", GRID, workers=2)
