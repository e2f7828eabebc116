"""Names, numbers and formulas as LaTeX, in notebooks and on plots."""

import re

import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from reporting.specimens import SPECIMENS, box, specimen
from reporting.typesetting import typeset

import robustcheck
from robustcheck.reporting.figures.labels import label, plain
from robustcheck.reporting.latex.maths import bound, formula, interval, number, symbol
from robustcheck.reporting.latex.text import escape

# What MathJax and KaTeX both know, of the commands that the facts use.
WEB = re.compile(
    "begin|end|text|textit|mathit|tfrac|sqrt|approx|times|cdot|dots|cdots|quad|in|le|ge|to|infty|Pr|log|exp|sin|tanh|"
    "max|min|lvert|rvert|lambda|alpha|gamma|mu|Delta"
)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("lambda*q[3]", r"\lambda q_{3}"),
        ("-(a + b)*c", "-(a+b)c"),
        ("a - (b - c)", "a-(b-c)"),
        ("(-a)^2", "(-a)^{2}"),
        ("(-a) // 2", r"\lfloor(-a)/2\rfloor"),
        ("cost*price", r"\mathit{cost}\cdot\mathit{price}"),
        ("51409*x^(3/2)/10000", "5.1409x^{3/2}"),
        ("sum(q[j] for j in range(n))", r"\sum_{j=0}^{n-1}q_{j}"),
    ],
)
def test_formulas_keep_their_meaning(source, expected):
    assert re.sub(r"\\allowbreak|\\penalty\d+|\\,| ", "", formula(source)) == expected.replace(" ", "")


def test_bounds_are_rounded_outwards_and_other_roundings_are_marked():
    assert (bound("2/3", up=False, digits=3), bound("2/3", up=True, digits=3)) == ("0.666", "0.667")
    assert interval(["-2/3", "1/3"], 2) == r"[-0.67,\allowbreak 0.34]"
    assert number("1/3") == r"\tfrac{1}{3}"
    assert number("-10000000001/30000000000") == r"{\approx}{-}0.333333"


def test_any_character_is_printed_as_text(tmp_path):
    characters = [
        chr(code) for code in (*range(1, 0x250), *range(0x370, 0x400), *range(0x2000, 0x2220), 0x1F600)
    ]
    body = "\n".join(f"{escape(c + 'x' + c)} \\emph{{{escape(c)}}} ${symbol('a' + c)}$" for c in characters)
    (tmp_path / "report.tex").write_text(
        f"\\documentclass{{article}}\\usepackage{{amsmath}}\\begin{{document}}\\raggedright\n{body}\n\\end{{document}}",
        encoding="ascii",
    )
    assert typeset(tmp_path) >= 1


def test_labels_of_plots_stay_text():
    assert (label("lambda"), label("q[3]"), label("Q[1][20]")) == ("λ", "q₃", "Q₁,₂₀")
    axes = Figure().add_subplot()
    axes.plot([0], label=plain(r"_x $\undefined$"))
    assert len(axes.legend().get_texts()) == 1
    axes.figure.draw_without_rendering()


@pytest.mark.parametrize("name", SPECIMENS)
def test_every_result_is_mathematics_in_a_notebook(name):
    display = specimen(name)._repr_latex_()
    assert display.startswith("$$\\begin{array}")
    assert display.count("{") == display.count("}")
    assert [
        command
        for command in re.findall(r"\\([A-Za-z]+)", display.replace("\\\\", " "))
        if not WEB.fullmatch(command)
    ] == []


def test_a_notebook_shows_names_in_their_own_letters():
    display = specimen("hostile-point")._repr_latex_()
    assert all(part in display for part in (r"\lambda", "q_{3}", "Müller", "名前", r"\_"))


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize(
    "name", [name for name in SPECIMENS if name not in ("point-undecided", "breaks-none")]
)
def test_every_result_plots_onto_the_given_axes(name):
    mine, other = Figure().subplots(2)
    assert specimen(name).plot(mine) is mine
    assert mine.has_data()
    assert not other.has_data()


def test_the_cones_show_the_gradient_outside_the_set():
    axes = robustcheck.certify(box("-2*x")).plot(Figure().add_subplot())
    lines = {line.get_label(): sorted(line.get_xdata()) for line in axes.lines}
    assert lines["action set"] == pytest.approx([0, 1], abs=1e-6)
    assert lines["normal cone"][0] < 0 < lines["tangent cone"][1]
    assert lines["v(x*), direction"][0] < 0
    assert "x" in [text.get_text() for text in axes.findobj(Text)]


def test_a_missing_figure_is_an_input_error():
    with pytest.raises(robustcheck.InputError, match="nothing to draw"):
        specimen("point-undecided").plot(Figure().add_subplot())
    with pytest.raises(robustcheck.InputError, match="cones"):
        specimen("point-robust").plot(Figure().add_subplot(), "cone")
