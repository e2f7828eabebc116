"""Results and models in users' own threads and processes."""

import copy
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from parametric.games import one_player

import robustcheck


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda thing: pickle.loads(pickle.dumps(thing))])
@pytest.mark.parametrize(
    "model",
    [
        "cournot",
        "coordination",
        "skewed",
        "queue-admission",
        "braess",
        "atomic-congestion",
        [[[2, 0], [0, 1]]] * 2,
    ],
    ids=str,
)
def test_a_copy_is_as_good_as_the_original(model, duplicate):
    result = robustcheck.certify(model)
    twin = duplicate(result)
    assert (str(twin), twin.to_json()) == (str(result), result.to_json())
    assert robustcheck.certify(twin.model).claims == result.claims


def test_threads_get_the_same_certificates():
    def job(k):
        model = one_player(f"x*(exp({k}/7) + log({k} + 2) + sin({k})) + log(1 + x)")
        return (robustcheck.certify if k % 2 else robustcheck.guarantee)(model).to_json()

    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            together = list(pool.map(job, range(80)))
    finally:
        sys.setswitchinterval(before)
    assert together == list(map(job, range(80)))
