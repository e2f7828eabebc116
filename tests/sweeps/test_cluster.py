"""A real Dask scheduler and workers, started here on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest
from helpers import run

import robustcheck
from robustcheck import InputError
from robustcheck.api.sweeping import cluster as connection
from robustcheck.api.sweeping.journal import Journal

distributed = pytest.importorskip("distributed")
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
GRID = {"a": "5..30:60", "K": "0..9:60"}


WAIT = 120  # seconds for anything on a busy machine

# Each process ends when its input closes, so none outlives a test run that is killed, and in any case at a set time.
GUARDED = f"""
import os, runpy, sys, threading
threading.Thread(target=lambda: (os.read(0, 1), os._exit(1)), daemon=True).start()
limit = threading.Timer({5 * WAIT}, os._exit, [1])
limit.daemon = True
limit.start()
runpy.run_module(sys.argv.pop(1), run_name="__main__")
"""


def until(condition):
    deadline = time.monotonic() + WAIT
    while not condition():
        assert time.monotonic() < deadline, "the cluster took too long"
        time.sleep(0.02)


class Started:
    def __init__(self, folder):
        self.folder, self.processes = folder, []

    def schedule(self):
        note = self.folder / "scheduler.json"
        self.scheduler = self.start("scheduler", "--port", "0", "--scheduler-file", note)
        until(
            lambda: (
                self.scheduler.poll() is not None
                or (note.exists() and note.read_text().rstrip().endswith("}"))
            )
        )
        self.address = json.loads(note.read_text())["address"]

    def start(self, role, *arguments):
        command = [sys.executable, "-c", GUARDED, f"distributed.cli.dask_{role}", *LOOPBACK, *arguments]
        settings = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(self.folder)}
        self.processes.append(
            subprocess.Popen(
                command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, cwd=self.folder, env=settings
            )
        )
        return self.processes[-1]

    def worker(self):
        return self.start("worker", self.address, "--no-nanny", "--nthreads", "2", "--memory-limit", "0")

    @contextmanager
    def client(self):
        """A client, once the scheduler knows exactly the workers that are alive."""
        with distributed.Client(self.address, set_as_default=False, timeout=WAIT) as client:
            until(lambda: len(client.nthreads()) == sum(p.poll() is None for p in self.processes[1:]))
            yield client


@contextmanager
def started(folder):
    cluster = Started(folder)
    try:
        cluster.schedule()
        yield cluster
    finally:
        for process in cluster.processes:
            with process:
                process.kill()


def kill_at_work(victim, client, monkeypatch):
    """Have the victim killed as soon as it holds work. It is paused, so that it cannot finish that first."""
    real = connection.wait
    address = next(name for name, pid in client.run(os.getpid).items() if pid == victim.pid)
    victim.send_signal(signal.SIGSTOP)

    def wait(*args):
        if victim.poll() is None and client.processing().get(address):
            victim.kill()
            victim.wait()
        return real(*args)

    monkeypatch.setattr(connection, "wait", wait)


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(connection, "PATIENCE", WAIT)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with started(tmp_path_factory.mktemp("dask")) as cluster:
        cluster.worker()
        yield cluster


def test_a_worker_is_killed_mid_sweep(cluster, tmp_path, monkeypatch):
    victim, kept, real = cluster.worker(), [], Journal.add

    def add(self, start, rows):
        kept.extend(range(start, start + len(rows)))
        real(self, start, rows)

    with cluster.client() as client:
        kill_at_work(victim, client, monkeypatch)
        monkeypatch.setattr(Journal, "add", add)
        result = robustcheck.sweep("cournot", GRID, output=tmp_path / "out.csv", scheduler=client)
    assert victim.poll() is not None
    assert sorted(kept) == list(range(3600))
    assert result.csv() == robustcheck.sweep("cournot", GRID, workers=1).csv()


def test_the_command_gives_the_same_simulated_sweep(cluster):
    command = [
        "sweep",
        "cournot",
        "--grid",
        "a=10..20:4,K=[-1,4]",
        "--simulate",
        "--noise",
        30,
        "--steps",
        200,
    ]
    there = run(*command, "--scheduler", cluster.address)
    assert (there.exit_code, there.stdout) == (0, run(*command, "--workers", 1).stdout)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("cournot", {"trajectories": 70, "every": 7}),
        ("cournot", {"check": False, "first_run": 5, "noise": 3}),
        ("cournot-interior", {"algorithm": "learner"}),
        ("pigou", {}),
        ({"recursion": {"step": "1/n", "updates": [0.5, 0.5], "drift": {"x": "1 - x", "y": "x - y"}}}, {}),
    ],
)
def test_monte_carlo_is_identical(cluster, model, options):
    options = options | {"runs": 257, "steps": 300, "seed": 4}
    here = robustcheck.simulate(model, **options)
    there = robustcheck.simulate(model, scheduler=cluster.address, **options)
    assert there.to_json() == here.to_json()
    for name in ("final", "worst", "trajectories"):
        assert np.array_equal(getattr(there.runs, name), getattr(here.runs, name))


def test_a_worker_is_killed_mid_simulation(cluster, monkeypatch):
    victim, options = cluster.worker(), {"runs": 512, "steps": 2000, "check": False}
    with cluster.client() as client:
        kill_at_work(victim, client, monkeypatch)
        there = robustcheck.simulate("cournot-interior", scheduler=client, **options)
    assert victim.poll() is not None
    assert np.array_equal(there.final, robustcheck.simulate("cournot-interior", **options).final)


def test_a_sweep_outlives_its_scheduler(tmp_path, monkeypatch):
    output, real = tmp_path / "out.csv", Journal.add
    with started(tmp_path) as cluster:
        with (
            cluster.client() as client,
            monkeypatch.context() as hasty,
            pytest.raises(InputError, match="no worker"),
        ):
            hasty.setattr(connection, "PATIENCE", 0.5)
            robustcheck.sweep("cournot", GRID, scheduler=client)
        cluster.worker()
        monkeypatch.setattr(Journal, "add", lambda *args: (real(*args), cluster.scheduler.kill()))
        with pytest.raises(InputError, match="cluster failed"):
            robustcheck.sweep("cournot", GRID, output=output, scheduler=cluster.address)
    assert robustcheck.sweep("cournot", GRID, output=output).resumed > 0


def test_no_scheduler_answers(monkeypatch):
    monkeypatch.setattr(connection, "PATIENCE", 0.5)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        done = run(
            "sweep", "cournot", "--grid", "a=1", "--scheduler", f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        )
    assert done.exit_code == 2
    assert "cannot reach the scheduler" in done.stderr


def test_dask_is_optional(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"robustcheck\[dask\]"):
        robustcheck.sweep("cournot", "a=1", scheduler="unused")
