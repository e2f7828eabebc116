"""Keeps the floating-point warnings of a search from the user. Floats only propose, so an overflow is harmless."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def quiet_floats() -> Iterator[None]:
    """NumPy's own switch is per thread, but a small job should not load NumPy only to reach it."""
    if "numpy" in sys.modules:
        import numpy as np

        with np.errstate(all="ignore"):
            yield
    else:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            yield
