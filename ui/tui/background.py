"""Everything that can block (SQLite, git, the socket) happens here, off the thread that reads the keys."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, Generic, TypeVar

from textual.widget import Widget

from ...supervisor.client.client import EXPECTED_ERRORS, Client
from ...supervisor.client.snapshot import Snapshot

K = TypeVar("K")
T = TypeVar("T")

REST, LONGEST_REST = 4, 0.6  # times as long as a read took; seconds

_reads: set[Future[Any]] = set()  # under way


def finish_reads(seconds: float) -> None:
    """Before a quit. Python's exit would remove a diff's scratch folder while git is writing in it."""
    wait(list(_reads), seconds)


def in_thread(work: Callable[[], T], *, daemon: bool = True) -> Future[T]:
    """Python joins Textual's own worker threads at exit, so one that waits on the socket would hold up a quit."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=daemon).start()
    return future


class Feed(Generic[K, T]):
    """Reads what a widget wants, one query at a time. An answer that it no longer wants is dropped."""

    def __init__(
        self,
        owner: Widget,
        client: Client,
        read: Callable[[Snapshot, K], T],
        show: Callable[[T], None],
        *,
        rests: bool = False,
    ) -> None:
        """One that `rests` waits after each read, in step with what it cost, and so leaves time for the others."""
        self._rests = rests
        self.least_rest = 0.0  # seconds; for what it costs to draw an answer
        self._owner, self._client, self._read, self._show = owner, client, read, show
        self._wanted: K
        self._again = self.busy = False
        self._last_error = ""

    def want(self, key: K) -> None:
        self._wanted, self._again = key, True
        if not self.busy:
            self.busy = True
            self._owner.run_worker(self._run)

    async def _run(self) -> None:
        while self._again:
            self._again = False
            began = time.monotonic()
            await self._fetch(self._wanted)
            if self._rests:
                await asyncio.sleep(
                    min(max((time.monotonic() - began) * REST, self.least_rest), LONGEST_REST)
                )
        self.busy = False

    async def _fetch(self, key: K) -> None:
        def read() -> T:
            with self._client.snapshot() as snapshot:
                return self._read(snapshot, key)

        future = in_thread(read)
        _reads.add(future)
        future.add_done_callback(_reads.discard)
        try:
            answer = await asyncio.wrap_future(future)
        except EXPECTED_ERRORS as error:
            if key == self._wanted and str(error) != self._last_error:
                self._owner.notify(str(error), severity="error")
                self._last_error = str(error)
            return
        self._last_error = ""
        if key == self._wanted and self._owner.is_running:
            self._show(answer)
