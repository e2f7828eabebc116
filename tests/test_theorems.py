"""Each script in theorems/ reproduces a result, and raises if it does not."""

import runpy
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "theorems"


@pytest.mark.parametrize("script", sorted(FOLDER.glob("*.py")), ids=lambda path: path.stem)
def test_reproduction(script, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script))["main"]()
    assert script.name in (FOLDER / "README.md").read_text(encoding="utf-8")
