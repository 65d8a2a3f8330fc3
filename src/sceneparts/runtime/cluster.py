"""Running the parallel map's tasks on a Dask cluster."""

import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from sceneparts.errors import ClusterError
from sceneparts.runtime.cache import source_digest

_CONNECT_SECONDS = 5
_WORKER_SECONDS = 15


@contextmanager
def on_cluster(address: str, function: Callable[[Any], Any]) -> Iterator[tuple[Callable[[Any], Any], int]]:
    """Yield a call that submits one item and returns its future, and the cluster's thread count."""
    try:
        import cloudpickle
        import dask
        import distributed
    except ImportError:
        raise ClusterError(
            'A scheduler needs the cluster extra; in the source folder, run pip install ".[cluster]".'
        ) from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClusterError(
            f"Cannot reach a Dask scheduler at {address}; run `dask scheduler`, or check the address."
        ) from error
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "10GB"}):
        try:
            _check_workers(client, address)
            # As a task, unlike scattered data, the function is made again if the worker that holds it dies.
            shared = client.submit(bytes, cloudpickle.dumps(function), pure=False)
            threads = sum(client.nthreads().values())
            yield lambda item: client.submit(_call, shared, cloudpickle.dumps(item), pure=False), threads
        except distributed.KilledWorker as error:
            raise ClusterError("One task killed several workers; give each more memory.") from error
        except (CancelledError, distributed.comm.CommClosedError) as error:
            raise ClusterError(
                f"The scheduler at {address} went away; start it and run this again."
            ) from error


def _check_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except TimeoutError:
        raise ClusterError(
            f"The scheduler has no workers; start some with `dask worker {address}`."
        ) from None

    def installed() -> bytes:  # Nested, so that it travels whole to a worker that lacks the package.
        from sceneparts.runtime.cache import source_digest

        return source_digest()

    for worker, digest in client.run(installed, on_error="return").items():
        if digest != source_digest():
            raise ClusterError(f"Worker {worker} lacks this version of sceneparts; install it there.")


def _call(function: bytes, item: bytes) -> Any:
    """Unpickling here makes a failure, such as a photo out of sight, the task's own error."""
    return _loaded(function)(pickle.loads(item))


@lru_cache(maxsize=1)
def _loaded(function: bytes) -> Callable[[Any], Any]:
    return pickle.loads(function)
