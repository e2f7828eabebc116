"""Draws panels into the bytes of a file, sparing what is slowest in matplotlib."""

import io
import re
from collections.abc import Callable, Sequence
from typing import Any

from matplotlib.backend_bases import get_registered_canvas_class
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import LogFormatterSciNotation, NullLocator

DPI = {"png": 150, "pdf": 72, "svg": 72}  # at which each format lays out its text
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class _Powers(LogFormatterSciNotation):
    """The usual labels of a logarithmic axis as plain text, which needs no parser of mathematics."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        text = re.sub(
            r"\^\{(-?[0-9]+)\}", lambda found: found[1].translate(_RAISED), super().__call__(x, pos)
        )
        return re.sub(r"\\mathdefault|[${}]", "", text).replace("\\times", "×").replace("-", "−")


def drawn(panels: Sequence[Callable[[Any], object]], size: tuple[float, float], form: str) -> bytes:
    """The panels side by side, each of `size` inches, as "png", "pdf" or "svg"."""
    figure = Figure((size[0] * len(panels), size[1]), DPI[form], layout=(layout := ConstrainedLayoutEngine()))
    get_registered_canvas_class(form)(figure)
    for draw, axes in zip(panels, figure.subplots(1, len(panels), squeeze=False)[0], strict=True):
        draw(axes)
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if type(axis.get_major_formatter()) is LogFormatterSciNotation:
            axis.set_major_formatter(_Powers())
        if axis.get_scale() == "log" and max(ends := axis.get_view_interval()) > 100 * min(ends):
            axis.set_minor_locator(NullLocator())  # Each tick is slow to make, and these have no labels.
        elif type(minor := axis.get_minor_formatter()) is LogFormatterSciNotation:
            axis.set_minor_formatter(_Powers(labelOnlyBase=minor.labelOnlyBase))
    layout.execute(figure)
    figure.set_layout_engine(None)  # Otherwise saving draws everything twice.
    undated = {"CreationDate": None} if form == "pdf" else None
    figure.savefig(image := io.BytesIO(), format=form, dpi=150, metadata=undated)
    return image.getvalue()
