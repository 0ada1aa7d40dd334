"""Map a function over shards and give the results in order: here, or on a Dask cluster."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

from workbench.errors import WorkbenchError, import_extra, library_faults
from workbench.lean import run_lean

Item = TypeVar("Item")
Result = TypeVar("Result")
# How to submit a call, how to wait for its result, and how many calls run at once.
Executor = tuple[Callable[..., "Future[Any]"], Callable[[Any], Any], int]
SECONDS_WITHOUT_WORKERS = 30  # time for a cluster to restart the ones that died
# Up to how many workers threads beat processes, by how much of the work holds the GIL.
MOSTLY_NATIVE, HALF_NATIVE, IN_PYTHON = 4, 2, 0


@dataclass(frozen=True)
class Workers:
    count: int | None = None  # by default, one for each core
    scheduler: str | None = None

    def map(
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        *,
        threads_up_to: int,
        ahead: int = 0,
    ) -> Iterator[Result]:
        """Only a few items are in flight at a time, so memory does not grow with the input.

        `ahead` adds to those, for a caller who pauses now and then.
        """
        remaining = iter(items)
        first = list(islice(remaining, 2))
        if not self.scheduler and (self.count == 1 or len(first) < 2):
            yield from map(function, chain(first, remaining))
            return
        pending: deque[Future[Result]] = deque()
        with self._executor(threads_up_to) as (submit, result_of, width):
            try:
                for item in chain(first, remaining):
                    pending.append(submit(function, item))
                    if len(pending) > width + width // 2 + ahead:
                        yield result_of(pending.popleft())
                while pending:
                    yield result_of(pending.popleft())
            except BrokenExecutor as broken:
                raise WorkbenchError(
                    "A worker process died, most likely for want of memory. Try fewer --workers."
                ) from broken

    @contextmanager
    def _executor(self, threads_up_to: int) -> Iterator[Executor]:
        if self.scheduler:
            with _on_cluster(self.scheduler) as cluster:
                yield cluster
            return
        if (count := self.count or os.cpu_count() or 1) <= threads_up_to:
            threads = ThreadPoolExecutor(count)
            try:
                yield threads.submit, Future.result, count
            finally:
                threads.shutdown(cancel_futures=True)
            return
        import loky  # unlike multiprocessing, it does not run the caller's script again

        count = self.count or loky.cpu_count()
        one_thread = {"RAYON_NUM_THREADS": "1"}
        processes = loky.ProcessPoolExecutor(
            count, env=one_thread, initializer=_follow, initargs=(os.getpid(),)
        )
        try:
            yield processes.submit, Future.result, count
        finally:
            processes.shutdown(kill_workers=True)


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
    run_lean()
    threading.Thread(target=end_with_parent, daemon=True).start()


def _result_while_workers_live(client: Any, future: Any) -> Any:
    """Dask itself waits for new workers without end."""
    last_seen = time.monotonic()
    while True:
        with suppress(TimeoutError):
            if future.exception(timeout=1) is None:
                # Its worker may yet die before the result is fetched.
                return future.result(timeout=SECONDS_WITHOUT_WORKERS)
        if future.status == "error":
            return future.result()
        with library_faults("The scheduler was lost"):
            if client.nthreads():
                last_seen = time.monotonic()
        if time.monotonic() - last_seen > SECONDS_WITHOUT_WORKERS:
            raise WorkbenchError(
                f"The cluster at {client.scheduler.address} has had no worker for "
                f"{SECONDS_WITHOUT_WORKERS} s. Start its workers, and run the same command again."
            )


@contextmanager
def _on_cluster(address: str) -> Iterator[Executor]:
    distributed = import_extra("distributed", "cluster", "--scheduler")
    with library_faults(f"No Dask scheduler with workers answers at {address}"):
        client = distributed.Client(address, timeout=10, set_as_default=False)
        client.wait_for_workers(1, timeout=60)
    with client:
        try:
            # Not its executor, whose futures wait for ever once the scheduler is gone.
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
