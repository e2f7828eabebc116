"""A Dask cluster as a set of workers. Dask is imported only here, and only when a scheduler is named."""

from collections.abc import Callable, Collection
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from importlib.metadata import version
from typing import Any

from robustcheck.api.sweeping.local import WorkerDied
from robustcheck.errors import InputError, shorten

PATIENCE = 20  # seconds to wait for the scheduler, and for its first worker


def _on_worker(release: str, function: Callable[..., Any], *args: Any) -> Any:
    if (theirs := version("robustcheck")) != release:
        raise InputError(f"a worker has robustcheck {theirs}, and this is {release}; install the same on all")
    return function(*args)


class Cluster:
    """Calls `function(*shared, *args)` on the workers. `scheduler` is an address or a `distributed.Client`."""

    def __init__(self, scheduler: Any, function: Callable[..., Any], *shared: Any) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError(
                "a scheduler needs Dask; install it with: pip install 'robustcheck[dask]'"
            ) from None
        self._call, self._killed = (version("robustcheck"), function, *shared), distributed.KilledWorker
        self._owned = not isinstance(scheduler, distributed.Client)
        if self._owned and not (isinstance(scheduler, str) and scheduler.strip()):
            raise InputError(
                f"expected a scheduler's address, as in tcp://host:8786, not {shorten(repr(scheduler))}"
            )
        try:
            self._client = (
                distributed.Client(scheduler, timeout=PATIENCE, set_as_default=False)
                if self._owned
                else scheduler
            )
        except (OSError, ValueError) as error:
            raise InputError(
                f"cannot reach the scheduler {shorten(scheduler)}: {shorten(error, 200)}"
            ) from None
        self._executor = self._client.get_executor(pure=False)
        try:
            self._client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError:
            self.close()
            raise InputError(f"the scheduler has had no worker for {PATIENCE} seconds") from None

    def capacity(self) -> int:
        """Two batches for each worker, so that none waits for its next."""
        try:
            return 2 * max(len(self._client.nthreads()), 1)
        except Exception as error:
            raise _lost(error) from None

    def submit(self, *args: Any) -> "Future[Any]":
        try:
            return self._executor.submit(_on_worker, *self._call, *args)
        except Exception as error:
            raise _lost(error) from None

    def finished(self, futures: Collection["Future[Any]"]) -> set["Future[Any]"]:
        """Those that end within a second. Raises InputError once the scheduler is gone."""
        if self._client.status != "running":
            raise _lost(ConnectionError("the scheduler no longer answers"))
        return wait(futures, 1, FIRST_COMPLETED).done | {future for future in futures if future.cancelled()}

    def result(self, future: "Future[Any]") -> Any:
        """Dask reruns the work of a worker that dies, and gives up on work that has killed several."""
        try:
            return future.result()
        except self._killed:
            raise WorkerDied from None
        except InputError:
            raise
        except (Exception, CancelledError) as error:
            raise _lost(error) from None

    def close(self) -> None:
        self._executor.shutdown(wait=False)
        if self._owned:
            self._client.close()


def _lost(error: BaseException) -> InputError:
    return InputError(
        f"the cluster failed ({type(error).__name__}: {shorten(error, 200)}); check that the scheduler is up and "
        "that every worker has robustcheck installed"
    )
