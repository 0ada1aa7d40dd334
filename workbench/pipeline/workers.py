"""Run a function on many items at once, on this machine or on a Dask cluster."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from itertools import chain, islice
from typing import Any, Self, TypeVar

from workbench.config import WorkerOptions
from workbench.errors import Option, WorkbenchError, import_extra, library_errors
from workbench.startup import tune_process

Item = TypeVar("Item")
Result = TypeVar("Result")
# How to submit a call, how to wait for its result, and how many calls run at once.
Executor = tuple[Callable[..., "Future[Any]"], Callable[[Any], Any], int]
SECONDS_WITHOUT_WORKERS = 30  # time for a cluster to restart the ones that died
# The most workers for which threads beat processes, by how much of the work holds the GIL.
MOSTLY_NATIVE, HALF_NATIVE, IN_PYTHON = 4, 2, 0


class Pool:
    """Threads, processes or a cluster. They are started only once there is work for two."""

    def __init__(self, options: WorkerOptions, max_threads: int) -> None:
        """With more workers than `max_threads`, they are processes."""
        self._options, self._max_threads = options, max_threads
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    def map(
        self, function: Callable[[Item], Result], items: Iterable[Item], ahead: int = 0
    ) -> Iterator[Result]:
        """The results, in order. Only a few items are in flight, so memory stays flat.

        `ahead` lets that many more be in flight, for a caller that pauses now and then.
        """
        remaining = iter(items)
        first = list(islice(remaining, 2))
        if not self._options.scheduler and (self._options.workers == 1 or len(first) < 2):
            yield from map(function, chain(first, remaining))
            return
        submit, result_of, width = self._executor
        pending: deque[Future[Result]] = deque()
        try:
            for item in chain(first, remaining):
                pending.append(submit(function, item))
                if len(pending) > width + width // 2 + ahead:
                    yield result_of(pending.popleft())
            while pending:
                yield result_of(pending.popleft())
        except BrokenExecutor as broken:
            raise WorkbenchError(
                "A worker process died, most likely because it ran out of memory. Try a lower ",
                Option("workers"),
                ".",
            ) from broken

    @cached_property
    def _executor(self) -> Executor:
        if self._options.scheduler:
            return self._stack.enter_context(_on_cluster(self._options.scheduler))
        if (count := self._options.workers or os.cpu_count() or 1) <= self._max_threads:
            threads = ThreadPoolExecutor(count)
            self._stack.callback(threads.shutdown, cancel_futures=True)
            return threads.submit, Future.result, count
        import loky  # unlike multiprocessing, it does not run the caller's script again

        count = self._options.workers or loky.cpu_count()
        processes = loky.ProcessPoolExecutor(
            count, env={"RAYON_NUM_THREADS": "1"}, initializer=_follow, initargs=(os.getpid(),)
        )
        self._stack.callback(processes.shutdown, kill_workers=True)
        return processes.submit, Future.result, count


def in_this_process() -> Pool:
    return Pool(WorkerOptions(workers=1), IN_PYTHON)


def _follow(parent: int) -> None:
    """A worker leaves Ctrl-C to its parent, and ends when the parent does, even by kill -9."""
    import signal
    import threading

    import psutil

    def end_with_parent() -> None:
        try:
            while psutil.Process(parent).status() != psutil.STATUS_ZOMBIE:
                threading.Event().wait(0.2)
        finally:
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tune_process()
    threading.Thread(target=end_with_parent, daemon=True).start()


def _result_while_workers_live(client: Any, future: Any) -> Any:
    """Wait for a result, and give up if the cluster has no workers. Dask would wait forever."""
    last_seen = time.monotonic()
    while True:
        with suppress(TimeoutError):
            if future.exception(timeout=1) is None:
                # Its worker may yet die before the result is fetched.
                return future.result(timeout=SECONDS_WITHOUT_WORKERS)
        if future.status == "error":
            return future.result()
        with library_errors("The scheduler was lost"):
            if client.nthreads():
                last_seen = time.monotonic()
        if time.monotonic() - last_seen > SECONDS_WITHOUT_WORKERS:
            raise WorkbenchError(
                f"The cluster at {client.scheduler.address} has had no worker for "
                f"{SECONDS_WITHOUT_WORKERS} s. Start its workers, and run the same command again."
            )


@contextmanager
def _on_cluster(address: str) -> Iterator[Executor]:
    distributed = import_extra("distributed", "cluster", "Running on a cluster")
    with library_errors(f"No Dask scheduler with workers answers at {address}"):
        client = distributed.Client(address, timeout=10, set_as_default=False)
        client.wait_for_workers(1, timeout=60)
    with client:
        try:
            # Not `client.get_executor()`, whose futures wait forever once the scheduler is gone.
            submit = partial(client.submit, pure=False)
            yield (
                submit,
                partial(_result_while_workers_live, client),
                2 * sum(client.nthreads().values()),
            )
        except (CancelledError, distributed.client.ClosedClientError):
            raise WorkbenchError(f"The scheduler at {address} was lost. Run it again.") from None
        except distributed.KilledWorker as killed:
            raise WorkbenchError(f"One shard killed every worker that tried it: {killed}") from None
