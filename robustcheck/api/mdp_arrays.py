"""Decision processes as other libraries hold them, turned into the entries of an `[mdp]` table."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from robustcheck.errors import InputError, located
from robustcheck.models.documents import Document, plain
from robustcheck.models.recursions.probabilities import Numbers


def _is_sparse(matrix: Any) -> bool:
    return hasattr(matrix, "tocsr")


def _matrices(source: Any) -> list[Any] | None:
    """One matrix per action, or None for anything with fewer dimensions."""
    if isinstance(source, np.matrix) or not (isinstance(source, Sequence) or getattr(source, "shape", None)):
        return None
    items = () if _is_sparse(source) else source
    matrices = [item.tocsr() if _is_sparse(item) else _array(item) for item in items]
    return matrices if all(matrix.ndim == 2 and matrix.shape[0] for matrix in matrices) else None


def _array(source: Any) -> Any:
    try:
        return source.toarray() if _is_sparse(source) else np.asarray(source)
    except ValueError:
        raise InputError("the rows of an array differ in length") from None


def _row(matrix: Any, state: int) -> list[list[Any]]:
    """The pairs [column, entry] that one row stores, as document data."""
    if _is_sparse(matrix):
        span = slice(matrix.indptr[state], matrix.indptr[state + 1])
        targets, values = matrix.indices[span], matrix.data[span]
    else:
        targets = np.flatnonzero(matrix[state] != 0)
        values = matrix[state, targets]
    texts = map(repr, values.tolist()) if values.dtype == np.float64 else plain(values)
    return list(map(list, zip(targets.tolist(), texts, strict=True)))


def from_arrays(transitions: Any, **values: Any) -> Document:
    """pymdptoolbox's layout: `transitions[action][state, next]`, dense or sparse.

    Each of `values` (rewards, holding_times) is `[state, action]`, `[state]` or `[action][state, next]`.
    """
    with located("transitions"):
        matrices = _matrices(transitions)
        if not matrices or any(matrix.shape != (matrices[0].shape[0],) * 2 for matrix in matrices):
            hint = ""
            if matrices and all(matrix.shape[1] == len(matrices) for matrix in matrices):
                hint = "; this looks like [state, action, next], so pass numpy.swapaxes(transitions, 0, 1)"
            raise InputError(
                f"expected one square matrix per action, all of one size: [action][state, next]{hint}"
            )
        size = matrices[0].shape[0]
        rows = [[_row(matrix, state) or [[state, 0]] for matrix in matrices] for state in range(size)]
    found: Document = {"transitions": rows}
    for name, source in values.items():
        with located(name):
            found[name] = plain(_per_pair(source, rows))
    return found


def _per_pair(source: Any, rows: list[list[Any]]) -> Any:
    size, actions = len(rows), len(rows[0])
    if matrices := _matrices(source):
        if len(matrices) == actions and all(matrix.shape == (size, size) for matrix in matrices):
            given = [[dict(_row(_summed(matrix), s)) for matrix in matrices] for s in range(size)]
            return [
                [[given[s][a].get(t, 0) for t, _ in rows[s][a]] for a in range(actions)] for s in range(size)
            ]
    elif (array := _array(source)).shape in ((size,), (size, 1), (size, actions)):
        return np.broadcast_to(array.reshape(size, -1), (size, actions))
    raise InputError(f"expected the shape ({size}, {actions}), ({size},) or ({actions}, {size}, {size})")


def _summed(matrix: Any) -> Any:
    if _is_sparse(matrix) and not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def from_table(source: Any, restart: Any, numbers: Numbers) -> Document:
    """Gymnasium's `P[state][action] = [(probability, next, reward, terminated), ...]`, or its environment.

    A transition that ends the episode goes to `restart`: a state, a list of probabilities, or True for the
    environment's own start. With None the table is read as it stands.
    """
    environment = getattr(source, "unwrapped", source)
    table = getattr(environment, "P", source)
    if restart is True and (restart := getattr(environment, "initial_state_distrib", None)) is None:
        raise InputError("restart: a bare table names no start; give a state, as in restart=0")
    starts: list[Any] = []
    if restart is not None and restart is not False:
        given = plain(restart)
        row = numbers.outcomes(
            given if isinstance(given, list) else [[given, 1]], "restart", len(table), "state"
        )
        starts = [(state, share) for state, share in row if share]
    found: Document = {"transitions": [], "rewards": []}
    for state, actions in enumerate(_in_order(table, "the states")):
        rows = []
        for action, outcomes in enumerate(_in_order(actions, f"the actions of state {state}")):
            place, outcomes = f"P[{state}][{action}]", plain(outcomes)
            if not isinstance(outcomes, list) or any(
                not isinstance(o, list) or len(o) != 4 for o in outcomes
            ):
                raise InputError(f"{place}: expected a list of (probability, next state, reward, terminated)")
            rows.append([entry for outcome in outcomes for entry in _continued(outcome, starts)])
        found["transitions"].append([[entry[:2] for entry in row] for row in rows])
        found["rewards"].append([[entry[2] for entry in row] for row in rows])
    return found


def _continued(outcome: list[Any], starts: list[Any]) -> list[list[Any]]:
    probability, target, reward, ended = outcome
    if not (ended and starts):
        return [[target, probability, reward]]
    return [
        [state, probability if share == 1 else f"({probability})*{share}", reward] for state, share in starts
    ]


def _in_order(table: Any, what: str) -> list[Any]:
    if isinstance(table, Mapping) and set(table) == set(range(len(table))):
        return [table[key] for key in range(len(table))]
    if isinstance(table, list | tuple):
        return list(table)
    raise InputError(f"{what} must be numbered from 0 without gaps")
