import signal

import pytest


@pytest.fixture(scope="session", autouse=True)
def interruptible():
    """A job started in the background ignores Ctrl-C, as its children do. The tests of interruption need it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)
