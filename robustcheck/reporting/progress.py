"""A progress bar on standard error, shown on a terminal once a job has run for a moment."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

PATIENCE = 0.5  # seconds


@contextmanager
def progress_bar(label: str, enabled: bool | None = None) -> Iterator[Callable[[float], None]]:
    """Yields a function to call with the fraction done. Lower layers take it as their `progress` argument."""
    shown = sys.stderr.isatty() if enabled is None else enabled
    start = time.monotonic()
    bar: Any = None
    with ExitStack() as stack:

        def advance(fraction: float) -> None:
            nonlocal bar
            if bar is None and shown and time.monotonic() - start > PATIENCE:
                from rich.console import Console
                from rich.progress import Progress

                bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
                bar.add_task(label, total=1)
            if bar is not None:
                bar.update(bar.task_ids[0], completed=fraction)

        yield advance
