"""A decision process from arrays, sparse matrices or a Gymnasium table."""

from collections.abc import Mapping
from typing import Any

from robustcheck.api.arguments import read_dict
from robustcheck.api.mdp_arrays import from_arrays, from_table
from robustcheck.errors import InputError
from robustcheck.formulas.scope import Scope
from robustcheck.models.documents import plain
from robustcheck.models.recursions.mdp import MDP, from_document
from robustcheck.models.recursions.probabilities import Numbers


def mdp(
    transitions: Any,
    rewards: Any = None,
    *,
    holding_times: Any = None,
    restart: Any = None,
    parameters: Mapping[Any, Any] | None = None,
    title: str = "",
    **options: Any,
) -> MDP:
    """Build a model of average-reward Q-learning, for `certify` and `simulate`.

    Give pymdptoolbox's arrays: `transitions[action][state, next]`, dense or sparse, and `rewards` as
    `[state, action]`, `[state]` or `[action][state, next]`. A model file puts the state first instead.
    Or give a Gymnasium toy-text environment or its table `P`, with no rewards; `restart` then says where a
    finished episode goes on: a state, a list of probabilities, or True for the environment's own start.
    `options` are further keys of `[mdp]`, such as algorithm, reference, step and updates. They and the
    arrays may hold formulas in `parameters`, which `sweep` can then vary.
    """
    if discount := options.keys() & {"discount", "gamma"}:
        raise InputError(
            f"{min(discount)}: this is average-reward Q-learning; write the discounted kind as a recursion"
        )
    options = {key: value for key, value in options.items() if value is not None}
    times = {} if holding_times is None else {"holding_times": holding_times}
    if isinstance(transitions, Mapping) or hasattr(getattr(transitions, "unwrapped", transitions), "P"):
        if rewards is not None:
            raise InputError("rewards: a Gymnasium table holds its own")
        own = from_table(transitions, restart, Numbers(Scope())) | plain(times)
    elif rewards is None or restart is not None:
        raise InputError("give arrays with their rewards, or a Gymnasium table; only the table takes restart")
    else:
        own = from_arrays(transitions, rewards=rewards, **times)
    named = {"parameters": values} if (values := read_dict(parameters, "parameters")) else {}
    return from_document({"title": title, **plain(named), "mdp": own | plain(options)})
