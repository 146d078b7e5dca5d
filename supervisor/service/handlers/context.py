"""One command in hand: who sent it, the jobs that it acts on, and what will be said back."""

import asyncio
from collections.abc import Callable
from functools import cache, partial
from typing import TypeVar

from ...core import policy
from ...core.decided import Decided
from ...core.events import Event
from ...core.job import Job
from ...core.plan import Agent
from ...protocol.commands import Caller
from ...protocol.text import unicode
from ...protocol.types import TASK_LIMIT, Refusal, require_size
from ...settings import config, planning, trust
from ...settings.config import Settings
from ...store.reader import Reader
from ...system import branches
from ...system.secrets import mask_for_words
from ..jobs import Jobs
from ..runner import JobRunner

T = TypeVar("T")


class CommandContext:
    def __init__(self, jobs: Jobs, caller: Caller) -> None:
        self.jobs, self.shared = jobs, jobs.shared
        self.user, self.env, self.force = caller.user, dict(caller.env), caller.force
        self.notices: list[str] = []
        self.freed = 0  # bytes
        self.mask_for = cache(
            partial(mask_for_words, self.env)
        )  # by repository; making one reads its .env files

    async def read(self, query: Callable[[Reader], T]) -> T:
        return await self.shared.read(query)

    def apply(self, runner: JobRunner, decision: Decided | list[Event]) -> JobRunner:
        """Append what the core has decided, and let the job's runner act on it."""
        decided = decision if isinstance(decision, Decided) else Decided(decision)
        self.notices += decided.notices
        if policy.takes_environment(runner.job, decided.events, has_one=runner.job.id in self.shared.envs):
            self._supply_environment(runner.job)
        runner.live.lent_env = self.env
        runner.apply(decided.events)
        return runner

    def masked(self, text: str, what: str, repo: str) -> str:
        """A person's words, fit to be stored."""
        masked = self.mask_for(repo)(require_size(TASK_LIMIT, what, text))
        if masked != text:
            self.notices.append(
                f"A secret in the {what} was masked. Give the agent its variable's name instead."
            )
        return masked

    def settings(self, repo: str, *, project: bool = False) -> Settings:
        settings = config.load(self.shared.home, repo, project=project)
        self.shared.scheduler.resize(settings.max_parallel)
        return settings

    def settings_of(self, job: Job) -> Settings:
        if trust.pending(self.shared.home, job.plan.place.repo) is not None:
            self.notices.append(f"{trust.NAME} has changed, and that counts only after `outlast trust`.")
        return self.settings(job.plan.place.repo, project=job.plan.project)

    def choose_agent(
        self, settings: Settings, name: str, model: str | None, env: dict[str, str], worker: str
    ) -> Agent:
        agent = settings.choose(name, model, env, worker)
        self.notices += planning.billing_notices(settings, [agent], env, worker)
        return agent

    def env_for(self, job: Job) -> dict[str, str]:
        """A job keeps its environment, unless it has none or was blocked with it."""
        return self.env if job.hold == "blocked" else self.shared.envs.get(job.id, self.env)

    def _supply_environment(self, job: Job) -> None:
        self.settings_of(job)
        env = self.shared.envs[job.id] = self.env_for(job)
        unset = sorted(set(job.plan.variables) - set(map(unicode, self.env)))
        if unset and env is self.env:
            self.notices.append(f"Job {job.id} began with variables that are now unset: {' '.join(unset)}")


async def branch_tip(repo: str, branch: str) -> str:
    if tip := await asyncio.to_thread(branches.local_tip, repo, branch):
        return tip
    raise Refusal(f"{repo} has no branch {branch!r}. `git branch` lists them.")
