"""Where independent tasks run: here in turn, or on the workers of a Dask cluster."""

import pickle
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from heritas.errors import InputError
from heritas.extras import import_extra
from heritas.memory import given_limit, memory_budget, using_memory
from heritas.runtime import progress, using_threads

if TYPE_CHECKING:
    from distributed import Client

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")

WORKER_SHARE = 0.7
"""Of a worker's memory limit. Dask pauses it at 0.8."""
TASKS_PER_WORKER = 2
"""One runs while the result of the one before is fetched."""

_client: ContextVar[Any] = ContextVar("cluster", default=None)
_one_task_at_a_time = threading.Lock()


@contextmanager
def using_cluster(cluster: "Client | str | None") -> Iterator[None]:
    """Spread the enclosed work over a `distributed.Client`, or the scheduler at an address.

    Workers open genotype files themselves, at the same paths. `None` changes nothing.
    """
    with ExitStack() as stack:
        client = stack.enter_context(_connect(cluster)) if isinstance(cluster, str) else cluster
        stack.callback(_client.reset, _client.set(client or _client.get()))
        yield


def worker_count() -> int:
    """0 without a cluster."""
    return 0 if (client := _client.get()) is None else len(_workers(client))


def task_budget() -> int:
    """The bytes that a task may take on any worker, if its result is also to fit here."""
    client = _client.get()
    limits = [] if client is None else [w["memory_limit"] for w in _workers(client).values()]
    return min([memory_budget(), *(int(WORKER_SHARE * limit) for limit in limits if limit)])


def map_tasks(
    function: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item]
) -> Iterator[Result]:
    """`function(shared, item)` for each item, in order. Only a few results are held at a time.

    On a cluster all three are pickled, and a task may run twice if its worker is lost.
    """
    return Tasks(shared).map(function, items)


class Tasks(Generic[Shared]):
    """Rounds of tasks on one object, of which each worker keeps a copy, with whatever it caches.

    A round's i-th item goes to the same worker as before, for as long as the workers stay the same.
    """

    def __init__(self, shared: Shared) -> None:
        self._shared, self._client = shared, _client.get()
        self._copies: dict[str, Any] = {}

    def map(
        self, function: Callable[[Shared, Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        if self._client is None:
            return (function(self._shared, item) for item in items)
        return self._on_workers(function, items)

    def _on_workers(
        self, function: Callable[[Shared, Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        pending: deque[Any] = deque()
        try:
            workers = sorted(_workers(self._client))
            for place, item in enumerate(items):
                worker = workers[place % len(workers)]
                if worker not in self._copies:
                    self._copies[worker] = self._submit(worker, _Copy, self._pickled)
                task = function, self._copies[worker], pickle.dumps(item), given_limit()
                pending.append(self._submit(worker, _run, *task))
                while len(pending) >= TASKS_PER_WORKER * len(workers):
                    yield pending.popleft().result()
                    workers = sorted(_workers(self._client))
            while pending:
                yield pending.popleft().result()
        except _cluster_failures() as error:
            raise InputError(f"The cluster failed: {error}") from error

    @cached_property
    def _pickled(self) -> bytes:
        return pickle.dumps(self._shared, pickle.HIGHEST_PROTOCOL)

    def _submit(self, worker: str, function: Callable[..., Any], *arguments: Any) -> Any:
        import dask

        # Dask advises scattering large arguments, but those are lost with their worker.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            return self._client.submit(
                function, *arguments, workers=[worker], allow_other_workers=True, pure=False
            )


class _Copy:
    """It travels as bytes, so the scheduler opens no file and Dask never moves what is cached."""

    def __init__(self, pickled: bytes) -> None:
        self._pickled = pickled

    def __reduce__(self) -> tuple[Any, ...]:
        return _Copy, (self._pickled,)

    @cached_property
    def value(self) -> Any:
        return pickle.loads(self._pickled)


def _run(function: Callable[[Any, Any], Any], shared: _Copy, item: bytes, limit: int | None) -> Any:
    """A task has all of its worker's threads and memory."""
    from distributed import get_worker

    worker = get_worker()
    own = int(WORKER_SHARE * (worker.memory_manager.memory_limit or 0))
    budget = min(filter(None, (limit, own)), default=None)
    with _one_task_at_a_time, using_threads(worker.state.nthreads), using_memory(budget):
        try:
            return function(shared.value, pickle.loads(item))
        except InputError as error:
            raise InputError(f"On the worker {worker.address}: {error}") from None


def _connect(address: str) -> Any:
    distributed = import_extra("distributed", "cluster", "A cluster")
    try:
        return distributed.Client(address, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error


def _workers(client: Any) -> dict[str, Any]:
    """Waits for one, as a queue may take long to start it."""
    try:
        while not (workers := client.sync(client.scheduler.identity, n_workers=-1)["workers"]):
            with progress("Waiting for a worker"):
                client.wait_for_workers(1)
    except (OSError, AttributeError) as error:  # A client that has given up has no scheduler.
        raise InputError(f"The Dask scheduler is out of reach: {error}") from error
    return dict(workers)


def _cluster_failures() -> tuple[type[BaseException], ...]:
    from distributed import KilledWorker
    from distributed.comm.core import CommClosedError

    return KilledWorker, CommClosedError, CancelledError
