"""`python -m benchmarks [AREA ...]` prints the table of every area, or of those named."""

import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.harness import HEADER

AREAS = (
    "games",
    "equilibria",
    "parametric",
    "learning",
    "simulation",
    "recursions",
    "networks",
    "sweeps",
    "reports",
    "breadth",
)

for area in sys.argv[1:] or AREAS:
    if area not in AREAS:
        sys.exit(f"unknown area {area}; known: {', '.join(AREAS)}")
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(BENCHMARK_FOLDER=folder, ROBUSTCHECK_CACHE=folder)
        print(f"\n## {area}\n\n{HEADER}")
        for row in import_module(f"benchmarks.{area}").measure(Path(folder)):
            print(row, flush=True)
