"""Which components are updated when, and with which step size."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from flint import fmpq

from robustcheck.errors import DomainError, InputError, located
from robustcheck.formulas.compiler import scalar
from robustcheck.formulas.expression import Expr, Node, variables
from robustcheck.formulas.intervals import Interval, enclose
from robustcheck.formulas.reals import Evaluation
from robustcheck.formulas.scope import Scope
from robustcheck.models.documents import choice
from robustcheck.models.recursions.probabilities import Numbers, Row, sparse

NAMED = ("all", "round-robin", "uniform", "adaptive")
CLOCKS = ("local", "global")
EARLY = 16  # The step size is evaluated at every count below this one.


@dataclass(frozen=True)
class Schedule:
    """The update sets. Components are numbered in the model's order.

    | kind | each step updates | rows |
    |---|---|---|
    | all | every component, from the same iterate | () |
    | round-robin | components 0, 1, ..., in turn | () |
    | independent | one component, drawn afresh | one row, over components |
    | markov | the state of a chain, started at component 0 | one row per component |
    | behaviour | the pair that an MDP's path visits, from state 0 | per state, over its actions |
    | adaptive | sets that the model does not describe, so it cannot be simulated | () |
    """

    kind: str
    rows: tuple[Row, ...] = ()


def read_schedule(
    source: Any, place: str, size: int, numbers: Numbers, also: tuple[str, ...] = (), of: str = "component"
) -> Schedule:
    """`updates`: a name, a list of probabilities or a Markov matrix over `size` components."""
    if isinstance(source, str):
        name = "-".join(source.lower().replace("_", " ").split()).replace("behavior", "behaviour")
        if name in (*NAMED, *also) or not ("[" in source or numbers.declares(source)):
            if (name := choice(name, place, (*NAMED, *also))) != "uniform":
                return Schedule(name)
            source = [f"1/{size}"] * size
    given = numbers.entries(source, place, size, of)
    if not isinstance(given[0], list):
        return Schedule("independent", (sparse(numbers.outcomes(given, place, size, of)),))
    rows = (numbers.outcomes(row, f"{place}[{k}]", size, of) for k, row in enumerate(given))
    return Schedule("markov", tuple(map(sparse, rows)))


def read_step(source: Any, place: str, scope: Scope, counter: Node) -> Expr:
    """The step size. In it `n` is always the count of updates, even beside a parameter of that name.

    Where the name is free, the definitions that are read from now on may use it too.
    """
    with suppress(InputError):
        scope.declare("n")({})
    with located(place):
        if isinstance(source, list | dict):
            raise InputError(
                "all components share one step size; put a constant ratio of steps into the drift"
            )
        step = scalar(scope.compile(source, ["n"])({"n": counter}))
        if others := [symbol.data for symbol in variables(step) if symbol is not counter]:
            raise InputError(f"the step size may depend on n only, not on {others[0]}")
        _require_defined(step, counter)
    return step


@lru_cache(maxsize=256)
def _require_defined(step: Expr, counter: Node) -> None:
    """An enclosure is cheap, and only an exact value can show that there is none."""
    for count in map(fmpq, range(1, EARLY)):
        with suppress(DomainError):
            enclose(step, {counter: Interval(count, count)})
            continue
        try:
            Evaluation({counter: count})(step)
        except DomainError as error:
            raise InputError(
                f"undefined at n = {count} ({error}); n starts at 1, so write n + {count} for n"
            ) from None
