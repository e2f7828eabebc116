"""A table that runs over the end of a page repeats its header."""

import re

from reporting.typesetting import tool, typeset

from robustcheck.reporting.latex.tables import table


def test_every_page_that_holds_rows_starts_them_with_one_header(tmp_path):
    rows = [(f"row{k}", "words " * (k % 3 * 12)) for k in range(11)]
    tables = (
        f"Text.\\par\\vspace*{{{30 + 13 * k}pt}}Text.{table(('Head', ''), rows, 20)}" for k in range(24)
    )
    body = "\n".join(tables)
    (tmp_path / "report.tex").write_text(
        f"\\documentclass{{article}}\\begin{{document}}{body}\\end{{document}}"
    )
    typeset(tmp_path)
    pages = tool("pdftotext", "-layout", "report.pdf", "-", folder=tmp_path).split("\f")
    found = [" ".join(re.findall(r"Head|row\d+|more", page)) for page in pages]
    assert all(re.fullmatch(r"( ?Head( row\d+)+( more)?)*", page) for page in found)
    assert sum(page.count("row") for page in found) == 24 * 11
    assert sum(bool(re.match("Head row[1-9]", page)) for page in found) >= 5
