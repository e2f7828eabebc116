"""Every study and every kind of certificate gives a document that compiles, fits its page, and says what is proved."""

import csv
import json
import re
from fractions import Fraction

import pytest
from reporting.specimens import SPECIMENS, TEXT, box, cones, reproved, specimen
from reporting.typesetting import text_of, tool, typeset

import robustcheck
from robustcheck.check.certificate import RULES

QUICK = {"runs": 16, "steps": 400, "pdf": False}
WHOLE = [
    name
    for name in SPECIMENS
    if re.search("hostile|large|undecided|comparison-d|breaks$|power|g-enclosed|fails", name)
]


def flat(path):
    return " ".join(path.read_text().split("\n"))


@pytest.mark.parametrize("study", robustcheck.examples())
def test_each_study_has_a_short_report_of_vector_figures(study, tmp_path):
    written = robustcheck.report(study, tmp_path, **QUICK)
    assert written.cross_check in ("consistent", "inconclusive")
    assert robustcheck.verify(tmp_path / "certificate.json").claims == written.result.claims
    assert typeset(tmp_path) <= 5
    assert len(tool("pdfimages", "-list", "report.pdf", folder=tmp_path).splitlines()) == 2  # its header
    assert "Type 3" not in tool("pdffonts", "report.pdf", folder=tmp_path)
    text = text_of(tmp_path)
    sections = (
        "Result.",
        "Proposition.",
        "Proof.",
        "Proved.",
        "Assumed.",
        "Only simulated.",
        "seed 0",
        "References",
    )
    assert all(section in text for section in sections)
    assert text.count("Figure ") == len(list((tmp_path / "figures").iterdir())) >= 2


def test_the_specimens_cover_every_kind():
    assert {specimen(name).kind for name in SPECIMENS} == set(RULES)


@pytest.mark.parametrize("name", SPECIMENS)
def test_each_verdict_is_stated(name, tmp_path, monkeypatch):
    monkeypatch.setattr("robustcheck.reporting.latex.building.save_figure", lambda *_: None)
    written = robustcheck.report(specimen(name), tmp_path, pdf=False, simulate=False)
    assert SPECIMENS[name][1] in flat(written.tex)


@pytest.mark.parametrize("name", WHOLE)
def test_hostile_large_and_negative_reports_fit_the_page(name, tmp_path):
    robustcheck.report(
        specimen(name), tmp_path, simulate=name not in ("hostile-point", "network-large"), **QUICK
    )
    assert typeset(tmp_path) <= 5
    if TEXT in specimen(name).model.title:
        assert r"R&D at 50% #1 _x \input{x} Mu" in text_of(tmp_path).replace("ü", "u").replace("¨", "")


@pytest.mark.parametrize(
    "preamble", [r"\usepackage{amsmath}", r"\usepackage{amsmath,amsthm}\newtheorem{proposition}{Claim}"]
)
def test_fragments_compile_in_a_paper(preamble, tmp_path):
    for name in SPECIMENS:
        written = robustcheck.report(specimen(name), tmp_path / name, fragment=True)
        assert sorted(path.name for path in written.tex.parent.iterdir()) == [
            "proposition.json",
            "proposition.tex",
        ]
    inputs = "\n".join(rf"\input{{{name}/proposition}}" for name in SPECIMENS)
    (tmp_path / "paper.tex").write_text(
        f"\\documentclass{{article}}{preamble}\n\\begin{{document}}\n{inputs}\n\\end{{document}}\n"
    )
    typeset(tmp_path, "paper")
    heading = "Claim" if "Claim" in preamble else "Proposition"
    assert f"{heading} {len(SPECIMENS)}" in text_of(tmp_path, "paper.pdf")


def test_a_game_states_and_saves_the_guarantee_that_is_simulated(tmp_path):
    text = flat(robustcheck.report("coordination", tmp_path, **QUICK).tex)
    guarantee = robustcheck.verify(tmp_path / "guarantee.json")
    step = float(Fraction(guarantee.step_size))
    proved, simulated = text.split("Only simulated")
    assert guarantee.verdict == "converges"
    assert (tmp_path / "guarantee.json").read_text() == guarantee.to_json()
    assert f"\\gamma = {step}$" in proved
    assert f"\\gamma = {step}$" in simulated
    printed = float(re.search(r"x\^\*\$ with probability at least \$([\d.]+)\$", proved)[1])
    assert 0 <= float(Fraction(guarantee.probability)) - printed < 1e-4


def test_a_part_of_a_witness_that_the_checker_skips_is_not_printed(tmp_path):
    honest = robustcheck.certify(cones(1), norm="inf")
    padded = honest.witness["cones"]["p[0]"] | {"2": {"level": "987654", "apexes": [], "rows": []}}
    written = robustcheck.report(reproved(honest, cones={"p[0]": padded}), tmp_path, fragment=True)
    assert "987654" not in flat(written.tex) and "this player's margin" in flat(written.tex)


def test_a_model_with_ranges_gets_its_region(tmp_path):
    written = robustcheck.report("cournot-boundary", tmp_path, pdf=False, simulate=False)
    assert (
        robustcheck.verify(tmp_path / "region.json").region == robustcheck.region("cournot-boundary").region
    )
    assert "figures/region.pdf" in flat(written.tex)


def test_a_large_game_leads_with_its_binding_firm_and_lists_the_rest(tmp_path):
    costs = [1 + (k == 137) for k in range(200)]
    parameters = {"n": 200, "a": 1000, "c": costs}
    text = flat(robustcheck.report("cournot", tmp_path, parameters=parameters, pdf=False, simulate=False).tex)
    assert re.findall(r"firm\{\[\}(\d+)", text)[:2] == ["137", "137"]
    assert "and 188 more" in text
    with (tmp_path / "tables" / "players.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert (len(rows), rows[0]["player"], rows[0]["margin_lower"]) == (200, "firm[137]", "596")


def test_numbers_beyond_floating_point_cost_the_figure_and_not_the_report(tmp_path):
    written = robustcheck.report(box("10^400*x", 1), tmp_path, **QUICK)
    assert "$m = 10^{400}$" in flat(written.tex)
    assert "cones" not in flat(written.tex)
    typeset(tmp_path)


def test_a_stored_certificate_is_checked_before_it_is_reported(tmp_path):
    stored = json.loads(specimen("point-robust").to_json())
    (tmp_path / "good.json").write_text(json.dumps(stored, sort_keys=True))
    assert "$m = 9$" in flat(robustcheck.report(tmp_path / "good.json", tmp_path / "a", fragment=True).tex)
    stored["margin"]["lower"] = "10"
    (tmp_path / "bad.json").write_text(json.dumps(stored))
    with pytest.raises(robustcheck.InputError, match="invalid"):
        robustcheck.report(tmp_path / "bad.json", tmp_path / "b")
    assert not (tmp_path / "b").exists()
