"""One cell of a sweep: the model at its parameter values, and the row that it gives."""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from robustcheck.api.sweeping.decisions import Decision, as_float, at_point, certified, found
from robustcheck.errors import InputError, Undecided, printable, shorten
from robustcheck.formulas.expression import variable
from robustcheck.models.documents import Document, number, subscripts, with_parameters
from robustcheck.models.loading import from_document
from robustcheck.models.parametric.family import Family
from robustcheck.models.parametric.instances import Instances

Row = list[Any]  # verdict, margin, detail, and the simulated shares if they were asked for


@dataclass(frozen=True)
class Task:
    """A whole sweep as plain data: what workers are sent, and what a journal is bound to.

    `axes` pairs each name with its values; the last varies fastest. `learning` names the axes that are
    settings of the simulation and not parameters.
    """

    document: Document
    axes: list[tuple[str, list[str]]]
    learning: list[str]
    at: Any
    norm: str
    simulation: Document | None

    def text(self) -> str:
        return json.dumps(vars(self))

    def places(self, cell: int) -> list[int]:
        places = []
        for _, values in reversed(self.axes):
            cell, place = divmod(cell, len(values))
            places.append(place)
        return places[::-1]

    def failure(self, cause: str, verdict: str = "error") -> Row:
        return [verdict, None, printable(shorten(cause, 300)), *[None] * (3 * (self.simulation is not None))]


class Cells:
    """A game given by formulas is read and differentiated once; any other model is read for each cell."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.names = [name for name, _ in task.axes if name not in task.learning]
        self.instances = None
        if "players" in task.document:
            points = [table for table in (task.document.get("point"), task.at) if table is not None]
            with suppress(InputError):
                family = Family(task.document, self.names)
                self.symbols = [variable(_spelt(name)) for name in self.names]
                if family.symbols == self.symbols:
                    self.instances = Instances(family, points)
        self._exact = lru_cache(maxsize=4096)(lambda text: number(text, "a grid value"))

    def row(self, cell: int) -> Row:
        task = self.task
        values = {name: axis[k] for (name, axis), k in zip(task.axes, task.places(cell), strict=True)}
        try:
            decision = self._decide([values[name] for name in self.names])
            row: Row = [decision.verdict, as_float(decision.margin), printable(shorten(decision.detail, 300))]
        except Undecided as reason:
            return task.failure(str(reason), "undecided")
        except Exception as error:  # One cell must not end the rest.
            return task.failure(_cause(error))
        if task.simulation is None:
            return row
        from robustcheck.api.sweeping.convergence import shares

        try:
            settings: Document = task.simulation | {name: values[name] for name in task.learning}
            return row + shares(decision.subject, decision.limits, **settings)
        except Exception as error:
            return [*row[:2], *task.failure(f"not simulated: {_cause(error)}")[2:]]

    def _decide(self, values: list[str]) -> Decision:
        """Short of a full answer the cell is read afresh: a term may vanish, and its kink or pole with it."""
        changes = dict(zip(self.names, values, strict=True))
        if self.instances is None:
            return self._afresh(changes)
        try:
            exact = dict(zip(self.symbols, map(self._exact, values), strict=True))
            decision = self._of_game(*self.instances.at(exact))
        except (InputError, Undecided):
            if not self._can_set(changes):
                raise
            return self._afresh(changes)
        is_full = decision.complete and decision.verdict != "undecided"
        return decision if is_full or not self._can_set(changes) else self._afresh(changes)

    def _can_set(self, changes: dict[str, str]) -> bool:
        """False for an entry of a list that is given by a formula."""
        with suppress(InputError):
            return bool(with_parameters(self.task.document, changes))
        return False

    def _of_game(self, game: Any, profile: Any) -> Decision:
        if profile is None:
            return found(game, self.task.norm, self.task.simulation is not None)
        return at_point(game, profile, self.task.norm)

    def _afresh(self, changes: dict[str, str]) -> Decision:
        model: Any = from_document(with_parameters(self.task.document, changes))
        if model.kind not in ("game", "finite"):
            return certified(model)
        has_point = self.task.at is not None or model.point is not None
        return self._of_game(model, model.read_point(self.task.at) if has_point else None)


def _spelt(key: str) -> str:
    name, indices = subscripts(key)
    return name + "".join(f"[{k}]" for k in indices)


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


@lru_cache(maxsize=2)
def cells_of(task: str) -> Cells:
    return Cells(Task(**json.loads(task)))
