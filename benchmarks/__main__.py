"""`python -m benchmarks [AREA ...]` prints the table of every area, or of those named."""

import pkgutil
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.harness import show

areas = sys.argv[1:] or [found.name for found in pkgutil.iter_modules([str(Path(__file__).parent)])]
modules = (import_module(f"benchmarks.{area}") for area in areas if area != "__main__")
show(row for module in modules if hasattr(module, "measure") for row in module.measure())
