"""The connection to a Dask scheduler. Whatever goes wrong there becomes an InputError, and nothing waits for ever."""

import asyncio
import concurrent.futures
import contextlib
import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from typing import Any

from netwatch.cluster.local import local_cluster
from netwatch.cluster.parcels import Parcel, summary_of
from netwatch.errors import InputError

try:
    import cryptography  # noqa: F401  (for the keys of a local cluster)
    import dask
    import distributed
except ImportError:
    raise InputError("a cluster needs Dask: in netwatch's folder, run `pip install '.[cluster]'`") from None

LOCAL = "local"
CONNECT_SECONDS = 5
SECONDS_WITHOUT_WORKERS = 5  # in which a supervisor may start one again
ANSWER_SECONDS = 60
POLL_SECONDS, WATCH_SECONDS = 0.05, 0.5
URGENT = 1 << 40
SETTINGS = {"distributed.admin.large-graph-warning-threshold": "1TB"}  # a checkpoint is part of a task

Call = tuple[Any, ...]  # a function and its arguments


class Task:
    """Its parcel stays in a worker's memory for as long as this object lives, or another task needs it."""

    def __init__(self, session: Session, future: Any) -> None:
        self._session, self.future = session, future
        self._summary: concurrent.futures.Future[Parcel] | None = None

    def send_for_summary(self) -> None:
        self._summary = self._session.fetch(self._session.submit(summary_of, self, is_urgent=True))

    def is_ready(self) -> bool:
        return bool(self._summary and self._summary.done())

    def summary(self, meanwhile: Callable[[], object] = lambda: None) -> Any:
        assert self._summary
        return self._session.wait(self._summary, meanwhile).summary

    def whole(self) -> Parcel:
        return self._session.wait(self._session.fetch(self), lambda: None)


class Session:
    def __init__(self, client: Any, address: str, check: Call) -> None:
        """`check` runs on each worker, and gives the reason why it is unfit, if any."""
        self._client, self._address, self._check = client, address, check
        self._checked: set[str] = set()
        self._submitted = 0
        self._watched = self._saw_workers = time.monotonic()
        self.workers = 0
        with self._failures_explained():
            while not self._watch():
                time.sleep(POLL_SECONDS)

    def submit(self, function: Callable[..., Parcel], *arguments: Any, is_urgent: bool = False) -> Task:
        """Earlier tasks run first, which keeps the memory low when lost work is redone."""
        self._submitted += 1
        given = [each.future if isinstance(each, Task) else each for each in arguments]
        # Each task is a group of its own: Dask spreads the tasks of a large group, wherever their input lies.
        key, priority = (f"{function.__name__}-{uuid.uuid4().hex}", 0), URGENT * is_urgent - self._submitted
        with self._failures_explained():
            return Task(self, self._client.submit(function, *given, key=key, priority=priority, fifo_timeout="1h"))

    def start(self, function: Callable[..., Parcel], *arguments: Any, is_urgent: bool = False) -> Task:
        """A task whose summary will be wanted."""
        task = self.submit(function, *arguments, is_urgent=is_urgent)
        task.send_for_summary()
        return task

    def fetch(self, task: Task) -> concurrent.futures.Future[Parcel]:
        async def gather() -> Parcel:
            return await self._client.gather(task.future, asynchronous=True)

        return asyncio.run_coroutine_threadsafe(gather(), self._client.loop.asyncio_loop)

    def wait(self, arrival: concurrent.futures.Future[Parcel], meanwhile: Callable[[], object]) -> Parcel:
        with self._failures_explained():
            meanwhile()
            while not concurrent.futures.wait([arrival], POLL_SECONDS).done:
                meanwhile()
                if time.monotonic() - self._watched > WATCH_SECONDS:
                    self._watch()
            return arrival.result()

    def _watch(self) -> int:
        """Counts the workers, and checks new ones."""
        workers = set(self._client.nthreads(callback_timeout=ANSWER_SECONDS))
        self._watched = time.monotonic()
        if workers:
            self.workers, self._saw_workers = len(workers), self._watched
        elif self._watched - self._saw_workers > SECONDS_WITHOUT_WORKERS:
            raise InputError(f"the cluster at {self._address} has no worker{' left' * bool(self._checked)}")
        if new := sorted(workers - self._checked):
            for worker, reason in self._client.run(*self._check, workers=new, on_error="return").items():
                if isinstance(reason, Exception) and not isinstance(reason, OSError):  # that one has just left
                    reason = f"lacks this version of netwatch ({_in_a_line(reason)})"
                if isinstance(reason, str):
                    raise InputError(f"the worker at {worker} {reason}")
            self._checked |= workers
        return len(workers)

    @contextlib.contextmanager
    def _failures_explained(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (Exception, asyncio.CancelledError) as error:
            raise InputError(f"the cluster at {self._address} failed: {_in_a_line(error)}") from error


@contextlib.contextmanager
def connect(address: str, check: Call, farewell: Call) -> Iterator[Session]:
    """`farewell` is sent to each worker at the end."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(dask.config.set(SETTINGS))
        log = logging.getLogger("distributed")
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.CRITICAL + 1)
        scheduler, security = address, None
        if address == LOCAL:  # other users of this machine could otherwise run code as this one
            temporary: Any = distributed.Security.temporary
            scheduler = stack.enter_context(local_cluster(security=(security := temporary()))).address
        try:
            client = _client(scheduler, security)
        except Exception as error:
            raise InputError(f"cannot reach a Dask scheduler at {address}: {_in_a_line(error)}") from error
        stack.callback(_leave, client, farewell)
        yield Session(client, address, check)


def _client(address: str, security: object) -> Any:
    """Dask's own timeout does not cover a port that accepts and then says nothing."""
    connected: concurrent.futures.Future[Any] = concurrent.futures.Future()
    new: Any = distributed.Client

    def attempt() -> None:
        try:
            connected.set_result(new(address, timeout=CONNECT_SECONDS, set_as_default=False, security=security))
        except Exception as error:
            connected.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()
    return connected.result(2 * CONNECT_SECONDS)


def _leave(client: Any, farewell: Call) -> None:
    with contextlib.suppress(Exception):  # the cluster may be gone
        client.sync(client.run, *farewell, on_error="ignore", callback_timeout=1)
    with contextlib.suppress(Exception):
        client.close(timeout=1)


def _in_a_line(error: BaseException) -> str:
    unsaid = "no answer came" if isinstance(error, TimeoutError) else type(error).__name__
    return str(error).strip().partition("\n")[0] or unsaid
