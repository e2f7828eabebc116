"""Keeps Python's cycle collector from walking a large model again and again while it is built or checked."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

RARELY = 200_000  # new objects between collections


@contextmanager
def few_collections() -> Iterator[None]:
    """Expressions have no cycles, so collections find almost nothing, yet take a third of the time."""
    before = gc.get_threshold()
    if not 0 < before[0] < RARELY:
        yield
        return
    try:
        gc.set_threshold(RARELY)
        yield
    finally:
        gc.set_threshold(*before)
