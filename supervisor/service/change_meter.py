"""Keeps the stored size of each job's change up to date: exactly when a job stops, and now and then as it works."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any
from weakref import WeakValueDictionary

from ..protocol.types import Refusal
from ..store import change_sizes
from ..store.journal import Journal
from ..store.reader import Reader

LEAST_REST = 1.0  # seconds between two measurements of working jobs
REST_FACTOR = 30  # so that those take a thirtieth of the time at most, however many jobs there are

log = logging.getLogger(__name__)


class ChangeMeter:
    def __init__(self, journal: Journal, read: Callable[[Callable[[Reader], Any]], Awaitable[Any]]) -> None:
        self._journal, self._read = journal, read
        self._due: dict[int, None] = {}  # the jobs whose files have changed since, in the order of that
        self._any_due = asyncio.Event()
        self._turns = WeakValueDictionary[int, asyncio.Lock]()

    def files_changed(self, job: int) -> None:
        self._due[job] = None
        self._any_due.set()

    async def catch_up(self, job: int) -> None:
        """Once this returns, the journal's next flush stores the job's true size."""
        async with self._turns.setdefault(job, asyncio.Lock()):
            if job not in self._due:
                return
            del self._due[job]
            try:
                self._journal.execute(await self._read(lambda reader: change_sizes.measure(reader, job)))
            except Refusal:  # it has been removed
                pass
            except Exception:  # a figure in a list is no reason to stop a job
                log.exception("Cannot measure job %d's change", job)

    async def watch(self) -> None:
        for job in await self._read(change_sizes.outdated):
            self.files_changed(job)
            await self.catch_up(job)
        rest = LEAST_REST
        while await self._any_due.wait():
            await asyncio.sleep(rest)
            started = time.monotonic()
            if self._due:
                await self.catch_up(next(iter(self._due)))
            rest = max(LEAST_REST, (time.monotonic() - started) * REST_FACTOR)
            if not self._due:
                self._any_due.clear()
