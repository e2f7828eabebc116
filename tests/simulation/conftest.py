import pytest


@pytest.fixture(autouse=True, scope="module")
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROBUSTCHECK_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
