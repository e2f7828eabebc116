"""Runs the manual's examples, page by page, in an empty folder.

A toml block that opens with `# name.toml` is written to that file. A python block is executed. In a console
block each `$ robustcheck` line is run, and the lines below it, except `...`, must appear in its output.
"""

import re
import shlex
from pathlib import Path

import pytest
from helpers import run

ROOT = Path(__file__).parents[1]
PAGES = sorted(
    page
    for pattern in ("*.md", "docs/**/*.md", "theorems/*.md", "case_studies/**/*.md")
    for page in ROOT.glob(pattern)
)
BLOCK = re.compile(r"^```(toml|python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run_session(session):
    for example in re.split(r"^\$ ", session.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        command, *shown = example.splitlines()
        program, *args = shlex.split(command, comments=True)
        if program == "robustcheck":
            done = run(*args)
            assert done.exit_code != 2 or any("error" in line for line in shown), done.output
            output = " ".join(done.output.split())
            for piece in (piece for line in shown for piece in line.split("...")):
                assert " ".join(piece.split()) in output, f"{command}\n{done.output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_page(page, tmp_path, monkeypatch):
    text, names = page.read_text(encoding="utf-8"), {"__name__": "example"}
    for target in re.findall(r"\]\((?!https?:|#)([^)#\s]+\.\w+)", BLOCK.sub("", text)):
        assert (page.parent / target).exists(), f"broken link to {target}"
    monkeypatch.chdir(tmp_path)
    for language, body in BLOCK.findall(text):
        if language == "python":
            exec(compile(body, str(page), "exec"), names)
        elif language == "console":
            run_session(body)
        elif name := re.match(r"# (\S+\.toml)\n", body):
            Path(name[1]).write_text(body, encoding="utf-8")
