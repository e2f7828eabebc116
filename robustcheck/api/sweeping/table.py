"""The result of a sweep: arrays over the grid, a CSV file and a phase diagram."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from typing import Any

from robustcheck.api.arguments import read_axes
from robustcheck.api.sweeping.cells import Row
from robustcheck.errors import InputError, printable, unknown
from robustcheck.formulas.reals import to_float
from robustcheck.models.documents import number
from robustcheck.models.files import write_file
from robustcheck.reporting.tables import to_csv
from robustcheck.reporting.terminal.layout import columns

COLUMNS = ("verdict", "margin", "detail")
SIMULATED = ("converged", "settled", "failed")
PAIRS = "share of robust pairs"  # of a network; it is read from the detail
_PAIRS = re.compile(r"(\d+) of (\d+) pairs robust")


def require_drawable(axes: Sequence[Sequence[Any]]) -> None:
    if sum(len(values) > 1 for values in axes) > 2:
        raise InputError("a phase diagram has at most two axes; hold the other parameters fixed with --set")


@dataclass(frozen=True, repr=False)
class Sweep:
    """`grid` has each axis's exact values, and `cells` a row of `columns` per cell, the last axis fastest.

    `sweep["margin"]` is a column as a NumPy array over the grid, with NaN where a number is missing.
    """

    title: str
    grid: dict[str, list[str]]
    columns: tuple[str, ...]
    cells: list[Row]
    resumed: int = 0  # cells that came from a journal

    @cached_property
    def ticks(self) -> dict[str, list[float]]:
        return {name: [to_float(number(x, name)) for x in values] for name, values in self.grid.items()}

    @property
    def counts(self) -> dict[str, int]:
        return dict(Counter(row[0] for row in self.cells).most_common())

    def __getitem__(self, column: str) -> Any:
        import numpy as np

        if column == PAIRS:
            found = (_PAIRS.fullmatch(row[2]) for row in self.cells)
            shares = [int(counts[1]) / int(counts[2]) if counts else np.nan for counts in found]
            return np.reshape(shares, [len(values) for values in self.grid.values()])
        if column not in self.columns:
            raise unknown("column", column, self.columns)
        place, kind = self.columns.index(column), str if column in ("verdict", "detail") else float
        return np.array([row[place] for row in self.cells], dtype=kind).reshape(*map(len, self.grid.values()))

    def _rows(self) -> Iterator[list[Any]]:
        return ([*at, *row] for at, row in zip(product(*self.ticks.values()), self.cells, strict=True))

    def csv(self) -> str:
        """A parameter that has the name of a column is headed `parameter NAME`."""
        names = [f"parameter {name}" if name in self.columns else name for name in self.grid]
        return to_csv([*names, *self.columns], (list(map(_short, row)) for row in self._rows()))

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        write_file(path, self.csv())

    def plot(self, axes: Any = None, column: str = "verdict") -> Any:
        """Draw one column over the axes that vary. Returns the matplotlib Axes."""
        from robustcheck.reporting.phases import draw_values, draw_verdicts

        require_drawable(list(self.grid.values()))
        varying = {name: ticks for name, ticks in self.ticks.items() if len(ticks) > 1}
        grid = varying or dict([next(iter(self.ticks.items()))])
        values = self[column].reshape(*map(len, grid.values()))
        axes = read_axes(axes)
        if column in ("verdict", "detail"):
            draw_verdicts(axes, grid, values)
        else:
            draw_values(axes, grid, values, column, share=column in (*SIMULATED, PAIRS))
        return axes

    def save_plot(self, path: str | os.PathLike[str]) -> None:
        """The verdicts, beside the margin and the simulated convergence where there are any.

        Where some cell has no limit to converge to, the share of the runs that settled is drawn too.
        """
        from robustcheck.reporting.runs import save_panels

        filled = [
            name for k, name in enumerate(self.columns) if any(row[k] is not None for row in self.cells)
        ]
        simulated = [name for name in SIMULATED[:2] if name in filled]
        if "converged" in filled and all(row[3] is not None or row[4] is None for row in self.cells):
            simulated = ["converged"]
        shown = [name for name in COLUMNS[:2] if name in filled]
        if any(
            _PAIRS.fullmatch(row[2]) for row in self.cells
        ):  # A large network is seldom robust as a whole.
            shown = [*shown[: 1 + ("robust" in self.counts)], PAIRS]
        shown += simulated
        save_panels([partial(self.plot, column=column) for column in shown], (4.8, 4), path)

    def __repr__(self) -> str:
        shape = " × ".join(f"{len(values):,} of {name}" for name, values in self.grid.items())
        total = f"{len(self.cells):,} cell" + "s" * (len(self.cells) > 1)
        lines = [self.title, ""] if self.title else []
        lines += [f"{total} ({shape})" + f", {self.resumed:,} resumed" * bool(self.resumed)]
        lines += [
            columns(["verdict", "cells"], [[name, f"{count:,}"] for name, count in self.counts.items()])
        ]
        size = len(self.grid)
        troubled = (row for row in self._rows() if row[size] == "error" or "not simulated" in row[size + 2])
        unsettled = (row for row in self._rows() if row[size] == "undecided")
        for what, rows in (("error", troubled), ("undecided cell", unsettled)):
            if first := next(rows, None):
                place = ", ".join(f"{name} = {_short(x)}" for name, x in zip(self.grid, first, strict=False))
                lines += ["", f"First {what}, at {place}: {first[size + 2]}"]
        return "\n".join(map(printable, "\n".join(lines).split("\n")))


def _short(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e15 else value
