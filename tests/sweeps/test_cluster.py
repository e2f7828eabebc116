"""A real Dask scheduler and workers, started here on loopback."""

import json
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


class Started:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        note = folder / "scheduler.json"
        self.scheduler = self.start("scheduler", "--port", "0", "--scheduler-file", note)
        while not (note.exists() and note.read_text().rstrip().endswith("}")):
            assert self.scheduler.poll() is None
            time.sleep(0.05)
        self.address = json.loads(note.read_text())["address"]

    def start(self, role, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *LOOPBACK, *arguments]
        self.processes.append(subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=self.folder))
        return self.processes[-1]

    def worker(self):
        return self.start(
            "worker", self.address, "--no-nanny", "--nthreads", "2", "--local-directory", self.folder
        )


@contextmanager
def started(folder):
    cluster = Started(folder)
    try:
        yield cluster
    finally:
        for process in cluster.processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with started(tmp_path_factory.mktemp("dask")) as cluster:
        cluster.worker()
        yield cluster


def test_a_worker_is_killed_mid_sweep(cluster, tmp_path, monkeypatch):
    victim, kept, real = cluster.worker(), [], Journal.add
    with distributed.Client(cluster.address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=60)

        def add(self, start, rows):
            kept.extend(range(start, start + len(rows)))
            if len(kept) > 100 and victim.poll() is None and all(client.processing().values()):
                victim.kill()
                victim.wait()
            real(self, start, rows)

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
    victim, real, options = cluster.worker(), connection.wait, {"runs": 512, "steps": 20_000, "check": False}
    with distributed.Client(cluster.address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=60)

        def wait(*args):
            while victim.poll() is None:
                if all(client.processing().values()):
                    victim.kill()
                    victim.wait()
            return real(*args)

        monkeypatch.setattr(connection, "wait", wait)
        there = robustcheck.simulate("cournot-interior", scheduler=client, **options)
    assert victim.poll() is not None
    assert np.array_equal(there.final, robustcheck.simulate("cournot-interior", **options).final)


def test_a_sweep_outlives_its_scheduler(tmp_path, monkeypatch):
    output, real = tmp_path / "out.csv", Journal.add
    monkeypatch.setattr(connection, "PATIENCE", 1)
    with started(tmp_path) as cluster:
        with pytest.raises(InputError, match="no worker"):
            robustcheck.sweep("cournot", GRID, scheduler=cluster.address)
        cluster.worker()
        with distributed.Client(cluster.address, set_as_default=False) as client:
            client.wait_for_workers(1, timeout=60)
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
