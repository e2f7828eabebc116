"""Running TeX and Poppler for the tests."""

import os
import re
import shutil
import subprocess

import pytest


def tool(name, *args, folder):
    """A program's output. Without the program the test is skipped, or fails if TeX is required."""
    if not shutil.which(name):
        (pytest.fail if os.environ.get("ROBUSTCHECK_REQUIRE_TEX") else pytest.skip)(
            f"{name} is not installed"
        )
    done = subprocess.run(
        [name, *args], cwd=folder, capture_output=True, stdin=subprocess.DEVNULL, timeout=120
    )
    output = done.stdout.decode(errors="replace")
    assert done.returncode == 0, output[-1500:]
    return output


def typeset(folder, name="report"):
    """Compile once, require that nothing sticks out and that only the basic fonts are used, and count pages."""
    options = ("-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", "-recorder")
    tool("pdflatex", *options, f"{name}.tex", folder=folder)
    log = (folder / f"{name}.log").read_text(errors="replace")
    assert not re.findall(
        r"^(?:Overfull|Missing character|LaTeX (?:Font )?Warning: (?!`!h)).*\n.*", log, re.MULTILINE
    )
    read = (folder / f"{name}.fls").read_text(errors="replace")
    assert not re.findall(r".*(?:\dpk|/lm/.*|cm-super.*)$", read, re.MULTILINE)
    return int(re.search(r"\((\d+)\s+pages?", log)[1])


def text_of(folder, name="report.pdf"):
    return " ".join(tool("pdftotext", name, "-", folder=folder).split())
