"""One poll of a queue: its jobs' issues and pull requests are looked at, and new issues get the places left."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress

from ...adapters.trackers import ListedIssue, list_issues
from ..core import creation, queues
from ..core.events import Event
from ..core.job import Job
from ..protocol import commands as c
from ..protocol.types import LOCAL, Refusal
from ..settings import planning, trust
from ..settings.config import QueueSettings
from ..store import queues as stored
from ..system import faults
from .handlers import trackers
from .handlers.context import CommandContext
from .runner import JobRunner
from .watching import check_pull_request, note_merge, take_back

MOST_FAILED_STARTS = 5  # in one poll, so that a fault which every issue meets costs few requests


class Poll:
    """With no `queue`, it watches a repository's other pull requests."""

    def __init__(
        self, context: CommandContext, repo: str, name: str, queue: QueueSettings | None, every: float
    ) -> None:
        self.problems: list[str] = []
        self.warnings: list[str] = []  # the poll has worked, in part
        self.waiting = 0  # issues
        self._context, self._repo, self._name, self._queue, self._every = context, repo, name, queue, every
        self._github = trackers.github_for(context, repo)
        self._runners: list[JobRunner] = []
        self._aliases: set[str] = set()

    @property
    def open(self) -> int:
        return queues.open_jobs(runner.job for runner in self._runners if not runner.live.deleted)

    async def run(self, jobs: Sequence[int]) -> None:
        """One job's or issue's problem holds up no other."""
        for job in jobs:
            with suppress(Refusal):  # it has just been removed
                self._runners.append(self._context.jobs.runner(job))
        listed = None
        try:
            listed = await self._list()
        except Refusal as refusal:
            self.problems.append(str(refusal))
        for runner in self._runners:
            try:
                await self._check(runner, listed)
            except Refusal as refusal:
                if not runner.live.deleted:
                    self.problems.append(str(refusal))
        if listed is not None:
            await self._start_jobs(listed)

    async def _list(self) -> list[ListedIssue] | None:
        queue, github = self._queue, self._github
        if queue and (command := queue.command):
            return await trackers.ask(lambda: list_issues(command, self._context.env, self._repo))
        if queue and (label := queue.label):
            return await trackers.ask(lambda: github.labelled(github.target(""), label))
        return None

    async def _check(self, runner: JobRunner, listed: Sequence[ListedIssue] | None) -> None:
        """The pull request comes after the list, so a merge that closed the issue is never taken for a closing."""
        context = self._context
        if runner.live.deleted or runner.job.landing or not queues.is_watched(runner.job):
            return
        pull = await trackers.read_pull(context, runner.job)
        if pull and pull.merge_commit:
            await note_merge(context, runner, pull)
            return
        why = f"{pull.url} is closed." if pull and pull.state == "closed" else None
        if why is None and self._queue:
            if listed is None:
                return  # nothing is done on an issue that may have been withdrawn
            why = await trackers.why_withdrawn(context, runner.job, self._queue, listed)
        await context.jobs.when_idle(runner.job.id)
        if not queues.is_watched(runner.job):
            return
        if why:
            trackers.apply_any(context, runner, queues.set_aside(runner.job, why))
            return
        if runner.job.tracking.origin:
            await trackers.reread_issue(context, runner.job)
        # Without its queue, nothing says that its issue is back.
        if (
            runner.job.tracking.withdrawn
            and self._has_room
            and (self._queue or not runner.job.tracking.origin)
        ):
            await take_back(context, runner)
        if not runner.job.tracking.withdrawn:
            self.warnings += await check_pull_request(context, runner, pull, self._every)

    @property
    def _has_room(self) -> bool:
        return self._queue is None or self.open < self._queue.most

    async def _start_jobs(self, listed: Sequence[ListedIssue]) -> None:
        failures = 0
        for issue in queues.untaken(listed, await self._context.read(stored.taken)):
            if not self._has_room or failures >= MOST_FAILED_STARTS:
                break
            try:
                await self._start(issue)
            except Refusal as refusal:
                self.problems.append(str(refusal))
                failures += 1
        self.waiting = len(queues.untaken(listed, await self._context.read(stored.taken) | self._aliases))

    async def _start(self, listed: ListedIssue) -> None:
        """The job and its claim on the issue are one transaction, so no crash leaves either alone."""
        context, repo = self._context, self._repo
        assert self._queue
        trust.require(context.shared.home, repo)
        settings = context.settings(repo)
        task = await trackers.read_task(settings, listed.name, repo, context.env, context.shared.github)
        if task.url in await context.read(stored.taken):  # it was listed under another name
            self._aliases.add(listed.key)
            return
        issue = await trackers.with_authorship(context, settings, task, repo, self._queue.label)
        onto, base = await self._default_branch()
        goal = queues.first_goal(issue)
        command = c.Run(goal=goal, repo=repo, base=base, onto=onto, subfolder="", unattended=True)
        plan = await asyncio.to_thread(
            planning.make_plan, settings, command, context.env, context.user, task.source
        )

        def first_events(job: Job) -> list[Event]:
            taken = queues.take(job, self._name, listed.key, issue, time.time())
            return [*creation.run(job.plan, LOCAL, None, context.user), *taken]

        faults.reach("queue.read")
        runner = await context.jobs.add(plan, context.env, first_events)
        context.shared.envs[runner.job.id] = context.env
        self._runners.append(runner)
        await context.shared.journal.flush()
        faults.reach("queue.taken")

    async def _default_branch(self) -> tuple[str, str]:
        """And its tip on the remote. Whatever the checkout happens to be on tonight plays no part."""
        github = self._github
        target = await trackers.ask(lambda: github.target(""))
        onto = await trackers.ask(lambda: github.default_branch(target))
        return onto, await trackers.fetch(self._context, self._repo, target.base_remote, f"refs/heads/{onto}")
