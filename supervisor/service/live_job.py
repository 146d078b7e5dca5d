"""A job's state in the supervisor, and the one way to add to its history."""

import asyncio
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TypeVar

from ..core import budget, effects, lessons, notifications, recording
from ..core.decided import Decided
from ..core.effects import Effect
from ..core.events import Event
from ..core.job import Job
from ..protocol.types import Refusal, no_such_job
from ..settings import config
from ..store import effects as ledger
from ..store import lessons as stored_lessons
from ..store.reader import Reader
from . import news, notify
from .shared import Shared

T = TypeVar("T")


class LiveJob:
    def __init__(self, shared: Shared, job: Job, on_change: Callable[[Job, Job], None]) -> None:
        """`on_change` gets the state before and after each append. What it appends joins the same transaction."""
        self.shared = shared
        self.job = job
        self.notices: list[str] = []  # for the person whose command is in hand
        self.freed: int | None = None  # bytes, counted only for a person who has asked
        self.deleted = False
        self.arriving: set[str] = set()  # blobs that are stored, and whose checkpoint is not yet
        self.lent_env = dict(os.environ)  # the last command's, for operations while the job has none
        self._on_change = on_change
        self._settings: config.Settings | None = None
        self._changed = asyncio.Event()

    @property
    def env(self) -> dict[str, str]:
        return self.shared.envs.get(self.job.id, self.lent_env)

    def settings(self) -> config.Settings:
        """A slip in the configuration stops new commands, and not the work that is under way."""
        plan = self.job.plan
        try:
            self._settings = config.load(self.shared.home, plan.place.repo, project=plan.project)
        except Refusal:
            if self._settings is None:
                raise
        return self._settings

    async def read(self, query: Callable[[Reader], T]) -> T:
        return await self.shared.read(query)

    def append(self, events: Iterable[Event]) -> None:
        """The state changes at once. The events are on disk after the journal's next flush."""
        self.require_present()
        events = [recording.number_request(event, self.shared.request_ids) for event in events]
        before, self.job = self.job, self.shared.journal.append(self.job, events)
        if recording.has_checkpoint(events):
            self.arriving.clear()
            self.shared.meter.files_changed(self.job.id)
        if usd := budget.cost_of(events):
            self.tell_if_spent(self.shared.budget.spend(usd))
        if change := lessons.due(before, self.job):
            statement = stored_lessons.learn if change == "learn" else stored_lessons.forget
            self.shared.journal.execute(statement(self.job))
        for notification in notifications.due(before, self.job):
            task = self.shared.tasks.create_task(self._notify(notification))
            self.shared.notifying.add(task)
            task.add_done_callback(self.shared.notifying.discard)
        self._on_change(before, self.job)
        self.wake_watchers()

    async def record(self, events: Iterable[Event]) -> None:
        """Append, and wait until the events are on disk."""
        self.append(events)
        await self.shared.journal.flush()

    def tell_if_spent(self, today: budget.Budget) -> None:
        if today.is_spent:
            news.tell_once(self.shared, today.news, notifications.of_budget(self.job, today), self.env)

    def append_decided(self, decided: Decided) -> None:
        self.append(decided.events)
        self.notices += decided.notices

    async def claim_effect(self, effect: Effect, seen_turn: int | None, events: list[Event]) -> bool:
        """Record the effect as intended, with these events. False if a fork has taken the key's next turn."""
        async with self.shared.ledger:
            known = await self.read(lambda reader: ledger.entry(reader, self.job.id, effect.key))
            turn = effects.next_turn(known, seen_turn)
            if turn is not None:
                await self.record([*events, recording.effect_claimed(effect, turn)])
            return turn is not None

    def delete(self) -> None:
        self.shared.journal.delete(self.job.id)
        self.shared.envs.pop(self.job.id, None)
        self.deleted = True
        self.shared.waiters.wake(self.job.id)

    def require_present(self) -> None:
        if self.deleted:
            raise no_such_job(self.job.id)

    async def changed(self) -> None:
        await self._changed.wait()

    def wake_watchers(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def _notify(self, notification: notifications.Notification) -> None:
        await self.shared.journal.flush()
        with suppress(Refusal):  # the configuration is broken, or the job is gone
            if error := await notify.send(self.settings().notify, notification, self.env):
                await self.record(notifications.failed(error))
