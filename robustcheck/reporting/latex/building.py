"""Turns figures and LaTeX into PDF files."""

import logging
import shutil
import subprocess
import warnings
from pathlib import Path
from typing import Any

from robustcheck.errors import InputError
from robustcheck.reporting.latex.parts import Figure

TIMEOUT = 120  # seconds for one run of TeX
ENGINES = {
    "pdflatex": ("-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error"),
    "lualatex": ("-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error"),
    "xelatex": ("-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error"),
    "tectonic": ("--untrusted", "--keep-logs"),
}
SIZES = {1: (4.6, 2.4), 2: (2.95, 2.1), 3: (2.1, 2.1)}  # inches, by the figures in a row
TALL = (4.6, 4.0)
_STYLE = {
    "font.size": 7.5,
    "axes.linewidth": 0.6,
    "legend.fontsize": 6.5,
    "pdf.fonttype": 42,
    "font.family": "serif",
    "mathtext.fontset": "cm",
    "text.usetex": False,
}


def save_figure(figure: Figure, path: Path) -> None:
    """Draw one figure as vector graphics, at the size at which it is printed."""
    import matplotlib.style

    from robustcheck.reporting.figures.canvas import drawn

    def draw(axes: Any) -> None:
        figure.draw(axes)
        for mesh in (mesh for own in axes.figure.axes for mesh in own.collections if mesh.get_rasterized()):
            mesh.set(rasterized=False, edgecolor="face", linewidth=0.3)  # as a colour bar would be

    logging.getLogger("fontTools").setLevel(logging.ERROR)
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|constrained_layout not applied")
        image = drawn([draw], TALL if figure.tall else SIZES[figure.per_row], "pdf")
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(image)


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
