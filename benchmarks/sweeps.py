"""Sweeps of a three-firm Cournot game, against a loop over `certify` or `find`."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import robustcheck
from benchmarks.harness import Row, show, timed, timed_command

SAMPLE = 200  # cells of the loop, whose time is scaled up


def loop(model: dict, cells: int) -> float:
    def job() -> None:
        for k in range(SAMPLE):
            robustcheck.certify(model, parameters={"a": f"{k}/7", "K": f"{k % 13 + 1}/2"})

    return timed(job, 2) * cells / SAMPLE


def measure() -> Iterator[Row]:
    model = robustcheck.load("cournot").document()
    pointless = {key: value for key, value in model.items() if key != "point"}
    for name, source, side in (
        ("a point", model, 100),
        ("a point", model, 316),
        ("no point", pointless, 100),
    ):
        grid, peer = f"a=0..30:{side},K=1..10:{side}", loop(source, side**2)
        job, against = f"Sweep of {side**2:,} cells, {name}", "a loop over certify (extrapolated)"
        seconds = timed(lambda source=source, grid=grid: robustcheck.sweep(source, grid), 1)
        yield Row(job, "API", seconds, against, peer, 2)
        if source is model:
            with tempfile.TemporaryDirectory() as folder:
                output = Path(folder, "out.csv")
                seconds, megabytes = timed_command("sweep", "cournot", "--grid", grid, "-o", output, repeat=1)
            yield Row(job, "CLI", seconds, against, peer, 2, megabytes)


if __name__ == "__main__":
    show(measure())
