import signal

import pytest


@pytest.fixture(scope="session", autouse=True)
def interruptible():
    """A job started in the background ignores Ctrl-C, as its children do. The tests of interruption need it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROBUSTCHECK_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
