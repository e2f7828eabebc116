"""A limit on the time that one job may take, in any thread."""

import sys
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import TypeVar

from robustcheck.errors import Undecided

T = TypeVar("T")
TICK = 0.05  # seconds between looks at the clock


class _Expired(BaseException):
    """Like Ctrl-C, it passes through every handler that would go on with another method."""


def within(seconds: float | None, job: Callable[[], T]) -> T:
    """The job's result, or Undecided once it has run for `seconds`. One call into a library ends first."""
    if seconds is None:
        return job()
    import ctypes

    thread, ended, turn = threading.get_ident(), threading.Event(), threading.Lock()
    start, due, running = sys._getframe(), time.monotonic() + seconds, True

    def interrupt(error: type[BaseException] | None) -> None:
        argument = ctypes.py_object(error) if error else None
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), argument)

    def watch() -> None:
        while not ended.wait(TICK):
            with turn:
                if running and time.monotonic() > due and not _is_importing(thread, start):
                    interrupt(_Expired)
                    return

    try:
        try:
            threading.Thread(target=watch, daemon=True).start()
            return job()
        finally:
            with turn:
                running = False
                interrupt(None)  # Withdraws one that has not been delivered.
            ended.set()
    except _Expired:
        raise Undecided(f"the time limit of {seconds:g} s was reached") from None


def _is_importing(thread: int, start: FrameType) -> bool:
    """A module whose import is cut short may stay broken for the jobs that follow."""
    frame = sys._current_frames().get(thread)
    while frame is not None and frame is not start:
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            return True
        frame = frame.f_back
    return False
