"""A report replaces an earlier report and nothing else, or changes nothing at all."""

import os
import shlex

import pytest
from helpers import run
from reporting.specimens import specimen
from reporting.typesetting import text_of, tool

import robustcheck
from robustcheck import InputError
from robustcheck.reporting.latex import building


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def write(name, folder, **options):
    return robustcheck.report(specimen(name), folder, **{"pdf": False, "simulate": False} | options)


@pytest.fixture
def earlier(tmp_path):
    write("point-robust", tmp_path)
    return tmp_path


def test_stale_files_go_and_the_users_own_stay(earlier):
    (earlier / "report.pdf").write_text("built by hand from the earlier source")
    (earlier / "figures" / "mine.pdf").write_text("mine")
    (earlier / "tables" / "players.csv").write_text("edited")
    write("network-robust", earlier)
    kept = {"figures/mine.pdf", "tables/players.csv"}
    new = {"report.tex", "certificate.json", "figures/network.pdf", "tables/links.csv", "tables/pairs.csv"}
    assert set(contents(earlier)) == kept | new


@pytest.mark.parametrize(
    "name", ["report.tex", "certificate.json", "figures/cones.pdf", "tables/gradient.csv"]
)
def test_an_edited_file_is_never_overwritten(earlier, name):
    with (earlier / name).open("a") as file:
        file.write("my own words")
    before = contents(earlier)
    with pytest.raises(InputError, match="has been edited"):
        write("point-flat", earlier)
    assert contents(earlier) == before


def test_an_identical_file_of_the_users_is_not_adopted(tmp_path):
    specimen("point-robust").save(tmp_path / "certificate.json")
    write("point-robust", tmp_path)
    with pytest.raises(InputError, match=r"certificate\.json"):
        write("point-flat", tmp_path)


def test_a_fragment_and_a_report_share_a_folder(earlier):
    before = contents(earlier)
    write("point-flat", earlier, fragment=True)
    write("point-gaining", earlier, fragment=True)
    assert before.items() <= contents(earlier).items()
    assert robustcheck.verify(earlier / "proposition.json").verdict == "not-equilibrium"


def test_a_failed_move_is_undone(earlier, monkeypatch):
    before, replace = contents(earlier), os.replace

    def full_disk(source, place):
        if str(source).endswith("links.csv"):
            raise OSError(28, "No space left on device")
        replace(source, place)

    monkeypatch.setattr(os, "replace", full_disk)
    with pytest.raises(InputError, match="No space left"):
        write("network-robust", earlier)
    assert contents(earlier) == before


def test_a_failed_engine_or_bad_input_changes_nothing(earlier, monkeypatch):
    before = contents(earlier)
    monkeypatch.setattr(building, "ENGINES", {"false": ()})
    for args in (["pigou", "--no-simulate"], ["pigou", "--runs", 0], ["cournot", "--at", "q=99"]):
        assert run("report", *args, "-o", earlier).exit_code == 2
        assert contents(earlier) == before
    assert run("report", "pigou", "--fragment", "-o", earlier / "report.tex").exit_code == 2


def test_without_an_engine_the_command_says_so(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    done = run("report", "pigou", "--no-simulate", "-o", tmp_path / "out")
    assert done.exit_code == 0
    assert "No TeX engine" in done.stderr
    assert "report.tex" in contents(tmp_path / "out")
    assert "report.pdf" not in contents(tmp_path / "out")


def test_the_printed_command_writes_the_same_report(tmp_path, monkeypatch):
    tool("pdflatex", "--version", folder=tmp_path)
    assert run("report", "cournot", "--runs", 8, "--steps", 200, "--seed", 5, "-o", tmp_path).exit_code == 0
    before = contents(tmp_path)
    command = text_of(tmp_path).partition("robustcheck report ")[2].partition("Full tables")[0]
    monkeypatch.chdir(tmp_path)
    assert run("report", *shlex.split(command)).exit_code == 0
    assert contents(tmp_path) | {"report.pdf": b""} == before | {"report.pdf": b""}
