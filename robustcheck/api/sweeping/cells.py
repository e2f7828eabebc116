"""One cell of a sweep: the model at its parameter values, and the row that it gives."""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from robustcheck.api.deadline import within
from robustcheck.api.quiet import quiet_floats
from robustcheck.api.sweeping.decisions import Decision, as_float, at_point, certified, found
from robustcheck.errors import InputError, Undecided, printable, shorten
from robustcheck.formulas.expression import variable
from robustcheck.models.documents import Document, number, subscripts, with_parameters
from robustcheck.models.loading import from_document
from robustcheck.models.parametric.family import Family
from robustcheck.models.parametric.instances import Instances

MOST_KEPT = 20_000  # variables, of all the games that are kept with their gradients
Fixed = tuple[tuple[str, str], ...]  # names and values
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
    time_limit: float | None = None  # seconds, for deciding one cell

    def text(self) -> str:
        return json.dumps(vars(self))

    def binding(self) -> str:
        """What must not change before a sweep resumes. A time limit may: it is added once a cell is stuck."""
        return json.dumps({key: value for key, value in vars(self).items() if key != "time_limit"})

    def places(self, cell: int) -> list[int]:
        places = []
        for _, values in reversed(self.axes):
            cell, place = divmod(cell, len(values))
            places.append(place)
        return places[::-1]

    def failure(self, cause: str, verdict: str = "error") -> Row:
        return [verdict, None, printable(shorten(cause, 300)), *[None] * (3 * (self.simulation is not None))]


class Cells:
    """A game given by formulas is read and differentiated once for each value of the axes that shape it.

    Those are sizes, indices and exponents. Every axis shapes a model of another kind, whose formulas are parsed once.
    """

    def __init__(self, task: Task) -> None:
        self.task = task
        self.names = [name for name, _ in task.axes if name not in task.learning]
        self._exact = lru_cache(maxsize=4096)(lambda text: number(text, "a grid value"))
        self._kept: dict[tuple[Fixed, tuple[str, ...]], Instances | None] = {}
        self._held = 0
        self.shaping = self.names
        if "players" in task.document:
            whole = self._instances((), tuple(self.names))
            self.shaping = [] if whole else [name for name in self.names if not self._instances((), (name,))]
        self._symbols = {name: variable(_spelt(name)) for name in self.names if name not in self.shaping}

    def _instances(self, fixed: Fixed, names: tuple[str, ...]) -> Instances | None:
        if (fixed, names) not in self._kept:
            if self._held > MOST_KEPT:
                self._kept, self._held = {}, 0
            found = self._kept[fixed, names] = self._opened(fixed, names)
            self._held += len(found.family.variables) if found else 1
        return self._kept[fixed, names]

    def _opened(self, fixed: Fixed, names: tuple[str, ...]) -> Instances | None:
        """The games with `names` left as symbols, if those shape nothing."""
        with suppress(InputError, Undecided):
            document = with_parameters(self.task.document, dict(fixed))
            family = Family(document, names)
            if family.symbols == [variable(_spelt(name)) for name in names]:
                points = (document.get("point"), self.task.at)
                return Instances(family, [table for table in points if table is not None])
        return None

    @quiet_floats()
    def row(self, cell: int) -> Row:
        task = self.task
        values = {name: axis[k] for (name, axis), k in zip(task.axes, task.places(cell), strict=True)}
        try:
            decision = within(
                task.time_limit, lambda: self._decide({name: values[name] for name in self.names})
            )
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

    def _decide(self, changes: dict[str, str]) -> Decision:
        """Short of a full answer the cell is read afresh: a term may vanish, and its kink or pole with it."""
        fixed = tuple((name, changes[name]) for name in self.shaping)
        shared = "players" in self.task.document and (self._symbols or not fixed)
        if not shared or (instances := self._instances(fixed, tuple(self._symbols))) is None:
            return self._afresh(changes)
        try:
            exact = {symbol: self._exact(changes[name]) for name, symbol in self._symbols.items()}
            decision = self._of_game(*instances.at(exact))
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
