"""Builds a report in a scratch folder, and moves it into place only when all of it exists."""

import logging
import os
import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from robustcheck.errors import InputError
from robustcheck.reporting.latex.document import MARK
from robustcheck.reporting.latex.parts import Figure

TIMEOUT = 120  # seconds for one run of TeX
ENGINES = {
    "pdflatex": ("-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error"),
    "lualatex": ("-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error"),
    "xelatex": ("-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error"),
    "tectonic": ("--untrusted", "--keep-logs"),
}
_STYLE = {
    "font.size": 9,
    "pdf.fonttype": 42,
    "font.family": "serif",
    "mathtext.fontset": "cm",
    "text.usetex": False,
}


def save_figure(figure: Figure, path: Path) -> None:
    """Draw one figure as vector graphics, at the size at which it is printed."""
    import matplotlib
    from matplotlib.figure import Figure as Canvas

    logging.getLogger("fontTools").setLevel(logging.ERROR)
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas = Canvas(figsize=(4.8, 2.9), layout="constrained")
        figure.draw(canvas.add_subplot())
        path.parent.mkdir(exist_ok=True)
        canvas.savefig(path, metadata={"CreationDate": None})


def find_engine() -> str | None:
    return next((engine for engine in ENGINES if shutil.which(engine)), None)


def compile_pdf(folder: Path, engine: str) -> None:
    """Turn folder/report.tex into report.pdf, and leave nothing else behind."""
    try:
        command = [engine, *ENGINES[engine], "report.tex"]
        done = subprocess.run(
            command, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL, timeout=TIMEOUT
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"{engine} did not finish in {TIMEOUT} seconds; --no-pdf writes the rest") from None
    if done.returncode or not (folder / "report.pdf").exists():
        lines = (done.stdout + done.stderr).decode(errors="replace").splitlines() or ["no output"]
        cause = next((line for line in lines if line.startswith(("!", "error"))), lines[-1])
        raise InputError(f"{engine} failed ({cause}), so nothing was written; --no-pdf writes the rest")
    for suffix in (".aux", ".log"):
        (folder / "report").with_suffix(suffix).unlink(missing_ok=True)


def _is_ours(path: Path) -> bool:
    return path.is_file() and path.read_bytes().startswith(MARK.encode())


@contextmanager
def staged(target: Path, main: str) -> Iterator[Path]:
    """A scratch folder whose files replace those of `target` if the block succeeds.

    Files are replaced only where `main` shows that the folder holds an earlier report.
    """
    try:
        parent = next(folder for folder in (target.absolute(), *target.absolute().parents) if folder.exists())
        with tempfile.TemporaryDirectory(prefix=".report-", dir=parent) as name:
            yield (scratch := Path(name))
            files = {
                path: target / path.relative_to(scratch)
                for path in sorted(scratch.rglob("*"))
                if path.is_file()
            }
            is_update = _is_ours(target / main)
            for new, old in files.items():
                if old.is_dir() or (not is_update and old.exists() and old.read_bytes() != new.read_bytes()):
                    raise InputError(
                        f"{old} exists and is not part of an earlier report; choose another folder"
                    )
            for old in files.values():
                old.parent.mkdir(parents=True, exist_ok=True)
            if is_update and main == "report.tex":  # An old PDF would contradict the new source.
                (target / "report.pdf").unlink(missing_ok=True)
            for new, old in files.items():
                os.replace(new, old)
    except OSError as error:
        raise InputError(f"{target}: cannot write the report: {error.strerror}") from None
