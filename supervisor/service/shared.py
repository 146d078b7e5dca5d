"""What all of a supervisor's jobs share."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from ...adapters.trackers import ApiMemory
from ..launch.processes import WorkerProcesses
from ..store.journal import Journal
from ..store.reader import Reader, reading
from ..system.home import Home
from .budget import DailyBudget
from .change_meter import ChangeMeter
from .pools import Pools
from .scheduler import Scheduler
from .waiters import Waiters

T = TypeVar("T")


@dataclass(frozen=True)
class Shared:
    home: Home
    journal: Journal
    tasks: asyncio.TaskGroup
    request_ids: Iterator[int]
    scheduler: Scheduler = field(default_factory=lambda: Scheduler(1))
    processes: WorkerProcesses = field(default_factory=WorkerProcesses)
    ledger: asyncio.Lock = field(default_factory=asyncio.Lock)  # forks claim an effect one at a time
    github: ApiMemory = field(default_factory=ApiMemory)
    telling: asyncio.Lock = field(default_factory=asyncio.Lock)  # so that no news is told twice
    waiters: Waiters = field(default_factory=Waiters)
    notifying: set[asyncio.Task[None]] = field(default_factory=set[asyncio.Task[None]])
    envs: dict[int, dict[str, str]] = field(
        default_factory=dict[int, dict[str, str]]
    )  # by job; never on disk

    @cached_property
    def budget(self) -> DailyBudget:
        return DailyBudget(self.home, self.journal)

    @cached_property
    def meter(self) -> ChangeMeter:
        return ChangeMeter(self.journal, self.read)

    @cached_property
    def pools(self) -> Pools:
        return Pools(self.home, self.journal)

    async def read(self, query: Callable[[Reader], T]) -> T:
        """Run a query off the loop. It sees everything that has been appended so far."""

        def run() -> T:
            with reading(self.home.database) as reader:
                return query(reader)

        await self.journal.flush()
        return await asyncio.to_thread(run)
