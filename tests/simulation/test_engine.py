"""What holds for every algorithm: reproducibility, memory, interruption, and the cache of kernels."""

import _thread
import os
import pickle
import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import pytest
from simulation.reference import one_player

import robustcheck
from robustcheck.kernels import compiler
from robustcheck.models.learning.dynamics import Dynamics
from robustcheck.models.learning.setup import setup_of
from robustcheck.simulation.engine import driver, threads
from robustcheck.simulation.games.play import play
from robustcheck.simulation.runs import Job, joined

PROCESS = {
    "transitions": [[[0.2, 0.8], [1, 0]], [[0.5, 0.5]]],
    "rewards": [[1, 0], [2]],
    "updates": "behaviour",
}
TRIANGLE = one_player(["x >= 0", "y >= 0", "x + 2*y <= 1"], "x*y")
JOBS = [
    ("cournot", {"parameters": {"K": 10}}),
    ([np.eye(3), np.eye(3)], {"regularizer": "sqrt"}),
    ([np.eye(3), np.eye(3)], {"regularizer": "euclidean", "feedback": "payoff", "step_size": 0.001}),
    (TRIANGLE, {"regularizer": "x^2 + x^3"}),
    (
        {"recursion": {"step": "1/n", "updates": [0.3, 0.7], "drift": {"x": "y - x", "y": "tanh(x) - 2*y"}}},
        {},
    ),
    ({"mdp": PROCESS | {"reference": "max"}}, {}),
]


def assert_identical(a, b):
    for name in ("final", "distance", "worst", "failed_at", "trajectories", "times", "final_scores"):
        np.testing.assert_array_equal(getattr(a, name), getattr(b, name))
    for name in a.extras:
        np.testing.assert_array_equal(a.extras[name], b.extras[name])


@pytest.mark.parametrize(("model", "options"), JOBS)
def test_threads_and_splitting_change_no_bit(model, options):
    def runs(**job):
        return robustcheck.simulate(model, steps=80, check=False, **({"seed": 5} | job), **options).runs

    whole = runs(runs=50, trajectories=3, threads=1)
    assert_identical(whole, runs(runs=50, trajectories=3, threads=3))
    parts = [
        runs(runs=1, trajectories=1),
        runs(runs=20, first_run=1, trajectories=2),
        runs(runs=29, first_run=21),
    ]
    assert_identical(whole, joined(pickle.loads(pickle.dumps(parts))))
    assert len(np.unique(whole.distance, axis=0)) == 50
    assert not np.array_equal(whole.final, runs(runs=50, seed=6).final)


def test_the_vector_width_changes_no_bit(monkeypatch):
    found, machine = [], compiler.host()
    for width in (4, 16):
        monkeypatch.setattr(driver, "host", lambda width=width: machine._replace(width=width))
        found.append(robustcheck.simulate([np.eye(3), np.eye(3)], runs=9, steps=50, check=False).runs)
    assert_identical(*found)


def cournot():
    return Dynamics(robustcheck.load("cournot"), setup_of(regularizer="euclidean"))


def test_memory_does_not_grow_with_the_steps():
    peaks = []
    for steps in (1000, 1000, 300_000):
        tracemalloc.start()
        play(cournot(), Job(64, steps))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


def test_ctrl_c_stops_an_endless_job_and_leaves_no_thread():
    before, seen = threading.active_count(), []

    def progress(fraction):
        seen.append(fraction)
        if fraction > 0 and not any(seen[:-1]):
            _thread.interrupt_main()

    with pytest.raises(KeyboardInterrupt):
        play(cournot(), Job(64, 10**14, progress=progress))
    assert threading.active_count() == before and 0 < seen[-1] < 1e-3


def test_progress_rises_to_one():
    seen = []
    play(cournot(), Job(40, 10_000, progress=seen.append))
    assert seen == sorted(seen) and seen[-1] == 1


@pytest.fixture
def texts(monkeypatch):
    """The text of each kernel that is launched."""
    seen = []
    monkeypatch.setattr(threads, "compiled", lambda text: seen.append(text) or compiler.compiled(text))
    return seen


def test_numbers_and_names_are_not_part_of_a_kernel(texts):
    for seed, (name, a, noise) in enumerate([("x", 3, 1), ("unreachable_λ", "1/7", 2.5)]):
        model = one_player([f"0 <= {name} <= {a}"], f"{a}*exp({name}) - {name}^({a} + 1/3)", [name])
        job = {"runs": 10 + 90 * seed, "steps": 10**seed, "seed": seed, "trajectories": seed}
        robustcheck.simulate(model | {"title": name}, noise=noise, step_size=a, check=False, **job)
    assert texts[0] == texts[1]


def test_a_kernel_does_not_grow_with_the_players(texts):
    for n in (150, 1000):
        robustcheck.simulate("cournot", parameters={"n": n, "c": [1] * n}, runs=4, steps=3, check=False)
    assert texts[0].count("\n") == texts[1].count("\n") < 2000


TEXT = "define void @kernel(ptr %a, ptr %b, i64 %c) {\nret void\n}"


def test_the_cache_is_used_and_a_corrupt_entry_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setenv("ROBUSTCHECK_CACHE", str(tmp_path))
    compiler.host()
    compilations, compile_ = [], compiler.machine_code
    monkeypatch.setattr(compiler, "machine_code", lambda text: compilations.append(text) or compile_(text))
    code = compiler.cached_code(TEXT)
    assert compiler.cached_code(TEXT) == code and len(compilations) == 1
    (entry,) = (tmp_path / "kernels").iterdir()
    good = entry.read_bytes()
    for bad in (b"", good[:100], good[:-1] + bytes([good[-1] ^ 1])):
        entry.write_bytes(bad)
        assert compiler.cached_code(TEXT) == code and entry.read_bytes() == good
    assert len(compilations) == 4


def test_the_cache_is_pruned(tmp_path, monkeypatch):
    monkeypatch.setenv("ROBUSTCHECK_CACHE", str(tmp_path))
    monkeypatch.setattr(compiler, "MOST_ENTRIES", 4)
    compiler.host()
    for number in range(9):
        compiler.cached_code(f"{TEXT} ; {number}")
    assert 0 < len(list((tmp_path / "kernels").iterdir())) <= 4


def test_processes_that_share_a_cache_or_cannot_write_one_agree(tmp_path):
    (tmp_path / "home").write_text("A file, so that nobody can make a folder under it.")
    homeless = {
        key: value for key, value in os.environ.items() if key not in ("ROBUSTCHECK_CACHE", "XDG_CACHE_HOME")
    }
    shared = os.environ | {"ROBUSTCHECK_CACHE": str(tmp_path / "cache")}
    command = [
        sys.executable,
        "-m",
        "robustcheck",
        "simulate",
        "cournot",
        "--set",
        "K=10",
        "--no-check",
        "--json",
    ]
    started = [
        subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        for environment in (shared, shared, homeless | {"HOME": str(tmp_path / "home")})
    ]
    ((output, errors),) = {process.communicate(timeout=120) for process in started}
    assert b"final_mean" in output and not errors
    assert [path.suffix for path in (tmp_path / "cache" / "kernels").iterdir()] == [".kernel"]
