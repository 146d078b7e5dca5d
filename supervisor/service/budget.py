"""Keeps count of the day's spending, stops the agents at its limit, and wakes their jobs when that lifts."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import date

from ..core import budget
from ..core.budget import Budget
from ..protocol.types import Refusal
from ..settings import config
from ..store import spending
from ..store.journal import Journal
from ..store.reader import reading
from ..system.home import Home

CHECK = 2.0  # seconds between looks at the clock and the configuration


class DailyBudget:
    def __init__(self, home: Home, journal: Journal) -> None:
        self._stoppers: dict[int, Callable[[], None]] = {}  # by job: each stops its agent at the next call
        self._wakers: dict[int, Callable[[], None]] = {}  # by job: each ends its wait
        self._home, self._journal = home, journal
        self._config_stamp: object = ()
        today = Budget(date.today(), 0, None)
        with reading(home.database) as reader:
            self._budget = replace(today, spent=spending.since(reader, today.starts) or 0)

    def current(self) -> Budget:
        self._change(budget.at(self._budget, time.time(), self._limit()))
        return self._budget

    def spend(self, usd: float) -> Budget:
        before = self.current()
        self._change(replace(before, spent=before.spent + usd))
        return self._budget

    def agent_started(self, job: int, stop: Callable[[], None]) -> None:
        self._stoppers[job] = stop
        if self._budget.is_spent:  # since the job was let through
            stop()

    def agent_ended(self, job: int) -> None:
        self._stoppers.pop(job, None)

    def when_lifted(self, job: int, wake: Callable[[], None]) -> None:
        self._wakers[job] = wake

    async def watch(self) -> None:
        while True:
            if not self.current().is_spent:
                wakers, self._wakers = self._wakers, {}
                for wake in wakers.values():
                    wake()
            await asyncio.sleep(CHECK)

    def _change(self, new: Budget) -> None:
        before, self._budget = self._budget, new
        if new.is_spent and not before.is_spent:
            for stop in self._stoppers.values():
                stop()

    def _limit(self) -> float | None:
        """A slip in the configuration does not lift the limit."""
        stamp = None
        with suppress(OSError):
            found = self._home.config.stat()
            stamp = (found.st_ino, found.st_size, found.st_ctime_ns)
        if stamp != self._config_stamp:
            self._config_stamp = stamp
            with suppress(Refusal):
                limit = config.load(self._home).limits.daily_usd
                self._journal.execute(spending.set_limit(limit))
                return limit
        return self._budget.limit
