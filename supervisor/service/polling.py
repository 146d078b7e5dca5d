"""Decides when each queue is polled, and keeps what came of it for clients and for the owner."""

import asyncio
import logging
import re
import time

from ..core import notifications
from ..protocol.commands import Caller
from ..protocol.queues import QueueView
from ..protocol.text import headline
from ..protocol.types import Refusal
from ..settings import queues as queue_settings
from ..settings.config import QueueSettings
from ..settings.queues import Configured
from ..store import queues as stored
from ..system import checkouts
from ..system.secrets import Mask
from . import news
from .handlers.context import CommandContext
from .jobs import Jobs
from .queues import Poll

USUAL_INTERVAL: float = QueueSettings.model_fields["every"].default
RELOAD = 10.0  # seconds between looks for new queues and pull requests

Place = tuple[str, str]  # a checkout, and a queue's name; no name stands for its other pull requests

log = logging.getLogger(__name__)


class Poller:
    """One poll runs at a time, so no two take the same issue."""

    def __init__(self, jobs: Jobs, caller: Caller, folder: str) -> None:
        self._jobs, self._shared, self._caller = jobs, jobs.shared, caller
        self._here = queue_settings.checkout_of(folder)
        self._configured = Configured({}, {})
        self._views: dict[Place, QueueView] = {}
        self._asked_to_wait: dict[Place, float] = {}  # seconds, by X-Poll-Interval

    async def run(self) -> None:
        self._shared.github.limited_until |= await self._shared.read(stored.rate_limits)
        while True:
            try:
                wake_at = await self._poll_those_due()
            except Exception:
                log.exception("Polling failed")
                wake_at = time.time() + RELOAD
            await asyncio.sleep(max(0.05, min(wake_at - time.time(), RELOAD)))

    async def _poll_those_due(self) -> float:
        """Gives when the next is due."""
        await self._reload()
        problems, watched = self._configured.problems, await self._watched()
        self._keep(
            {place: view for place, view in self._views.items() if place in watched or place in problems}
        )
        for place, problem in problems.items():
            if self._due(place) <= time.time():
                self._report(place, [problem])
        polled = [place for place in watched if place not in problems]
        for place in polled:
            if self._due(place) <= time.time():
                await self._poll(place, watched[place])
        return min(map(self._due, polled), default=time.time() + RELOAD)

    async def _reload(self) -> None:
        """A slip in config.toml leaves the queues as they were. Their polls then fail, and say why."""
        home = self._shared.home
        try:
            self._configured = await asyncio.to_thread(queue_settings.configured, home, self._here)
        except Refusal as refusal:
            self._configured = Configured(self._configured.queues, {("", ""): str(refusal)})

    async def _watched(self) -> dict[Place, list[int]]:
        """Each place's open jobs. One whose queue is no longer configured is watched like any pull request."""
        watched: dict[Place, list[int]] = {place: [] for place in self._configured.queues}
        places = {(checkouts.common_dir_of(repo), name): (repo, name) for repo, name in watched}
        for job in await self._shared.read(stored.watched):
            place = places.get((checkouts.common_dir_of(job.repo), job.queue or ""), (job.repo, ""))
            watched.setdefault(place, []).append(job.id)
        return watched

    def _interval(self, place: Place) -> float:
        """A repository's other pull requests go with its quickest queue."""
        queues = self._configured.queues
        if place in queues:
            return queues[place].every
        return min(
            (queue.every for (repo, _), queue in queues.items() if repo == place[0]), default=USUAL_INTERVAL
        )

    def _due(self, place: Place) -> float:
        if place not in self._views:
            return 0
        return self._views[place].polled_at + max(self._interval(place), self._asked_to_wait.get(place, 0))

    async def _poll(self, place: Place, jobs: list[int]) -> None:
        memory, context = self._shared.github, CommandContext(self._jobs, self._caller)
        poll = Poll(context, *place, self._configured.queues.get(place), self._interval(place))
        memory.poll_interval = 0
        try:
            await poll.run(jobs)
        except Exception as error:  # one queue's fault, even one of ours, never reaches the others
            log.exception("A poll failed")
            poll.problems.append(
                f"The supervisor failed ({type(error).__name__}). See {self._shared.home.log}."
            )
        self._asked_to_wait[place] = memory.poll_interval
        self._shared.journal.execute(stored.set_rate_limits(dict(memory.limited_until)))
        self._report(place, poll.problems, poll.open, poll.waiting)
        self._tell(place, poll.warnings)

    def _report(self, place: Place, problems: list[str], open_jobs: int = 0, waiting: int = 0) -> None:
        (repo, name), queue = place, self._configured.queues.get(place)
        view = QueueView(
            repo=repo,
            name=name,
            open=open_jobs,
            most=queue.most if queue else None,
            waiting=waiting,
            polled_at=time.time(),
            problem=self._masked(problems[0]) if problems else None,
        )
        self._keep(self._views | {place: view})
        self._tell(place, problems)

    def _tell(self, place: Place, problems: list[str]) -> None:
        """A time, a port or another issue's number does not make it another problem."""
        by_kind = {re.sub(r"\d+", "", text): text for text in map(self._masked, reversed(problems))}
        for kind, text in by_kind.items():
            notification = notifications.of_poll(
                place[0] or str(self._shared.home.state), self._views[place].title, text
            )
            news.tell_once(self._shared, f"poll {kind}", notification, self._caller.env)

    def _masked(self, problem: str) -> str:
        return headline(Mask(self._caller.env)(problem), 600)

    def _keep(self, views: dict[Place, QueueView]) -> None:
        if views != self._views:
            self._views = views
            for statement in stored.set_listing(views.values()):
                self._shared.journal.execute(statement)
