"""Turns clients' requests into events, and owns the drivers."""

import asyncio
import uuid
from collections.abc import Iterable
from dataclasses import replace
from weakref import WeakValueDictionary

from ...adapters.profile import billing
from .. import config
from ..core import commands, steps, workflow
from ..core import events as e
from ..core.checkpoint import Place
from ..core.job import Job
from ..core.plan import Agent, Limits, Plan, branch_name
from ..core.text import Mask
from ..core.words import MOVING, TASK_LIMIT, Refusal, require_step, within
from ..store import history, jobs
from ..store.reader import reading
from . import requests as r
from .driver import Driver
from .shared import Shared

# Every shell sets these its own way, so their absence is no news.
SHELL_NOISE = {"_", "OLDPWD", "PWD", "SHLVL", "COLUMNS", "LINES"}


class Supervisor:
    def __init__(self, shared: Shared) -> None:
        self._shared = shared
        self._drivers: WeakValueDictionary[int, Driver] = (
            WeakValueDictionary()
        )  # its task or a request holds it
        with reading(shared.home.database) as reader:
            self._last_id = jobs.last_id(reader)

    @property
    def busy(self) -> bool:
        return any(driver.task for driver in self._drivers.values())

    async def recover(self) -> None:
        """End leftovers, checkpoint as found, finish any restore, and mark what was moving `interrupted`."""
        await self._interrupt([self._driver(job) for job in await self._having(*MOVING)])

    async def stop(self) -> None:
        await self._interrupt([driver for driver in self._drivers.values() if driver.task])

    async def handle(self, request: r.AnyRequest) -> r.Reply:
        reply = r.Reply()
        match request:
            case r.Run():
                drivers = [self._run(request, reply)]
            case r.Stop():
                drivers = [driver := self._driver(request.job)]
                driver.command(commands.stop(driver.job, gently=request.command == "pause"))
            case r.Tell():
                drivers = [driver := self._driver(request.job)]
                text = _said(request, request.text, "message", reply)
                self._go(driver, commands.tell(driver.job, request.kind, text, request.user), request, reply)
            case r.Redirect():
                drivers = [await self._redirect(request, reply)]
            case r.Fork():
                drivers = await self._fork(request, reply)
            case r.Plain(command="resume_all"):
                drivers = [self._driver(job) for job in await self._having("interrupted")]
                for driver in drivers:
                    self._go(driver, commands.resume(driver.job, None, request.user), request, reply)
            case r.Plain():
                drivers = []
        for driver in drivers:
            await driver.steer()
            await driver.settled()
        reply.jobs = [driver.job.id for driver in drivers]
        return reply

    def _driver(self, job: int) -> Driver:
        driver = self._drivers.get(job)
        if driver is None:
            with reading(self._shared.home.database) as reader:
                driver = self._drivers[job] = Driver(self._shared, history.load(reader, job))
        return driver

    async def _having(self, *statuses: str) -> list[int]:
        return await self._shared.read(lambda reader: jobs.having(reader, statuses))

    async def _interrupt(self, drivers: list[Driver]) -> None:
        for driver in drivers:
            driver.command(commands.interrupt(driver.job))
        for driver in drivers:
            await driver.settled()

    def _settings(self, repo: str) -> config.Settings:
        settings = config.load(self._shared.home.config, repo)
        self._shared.slots.resize(settings.max_parallel)
        return settings

    def _go(self, driver: Driver, events: list[e.Event], request: r.Request, reply: r.Reply) -> None:
        """Whatever sets a job going supplies its environment, if the job has none or was blocked with it."""
        job, envs = driver.job, self._shared.envs
        if e.Released() in events:
            self._settings(job.plan.place.repo)
            if job.id not in envs or job.hold == "blocked":
                envs[job.id] = request.env
                if gone := sorted(set(job.plan.variables) - set(request.env)):
                    reply.notices.append(
                        f"Job {job.id} began with variables that are now unset: {' '.join(gone)}"
                    )
        driver.command(events)

    def _run(self, request: r.Run, reply: r.Reply) -> Driver:
        settings = self._settings(request.repo)
        goal = _said(request, request.goal, "task", reply)
        checks = [within(100_000, "check", check) for check in request.checks or settings.checks]
        agent = _choose(settings, request.agent, request.model, request.env, reply)
        fallback = [
            _choose(settings, name, None, request.env, reply)
            for name in request.fallback or settings.fallback
        ]
        limits, mask = settings.limits, Mask(request.env)
        plan = Plan(
            goal=goal,
            owner=request.owner or request.user,
            task_class=request.task_class,
            workflow=workflow.simple(checks, mask),
            agent=agent,
            fallback=tuple(fallback),
            limits=Limits(limits.stall, limits.tool, limits.retries),
            place=Place(request.repo, request.base, "", "", "", "", int(limits.file_mb * 1_000_000)),
            instructions={name: mask(text) for name, text in request.instructions.items()},
            variables=tuple(sorted(set(request.env) - SHELL_NOISE)),
        )
        return self._create(plan, [], [steps.control(f"start: {plan.title}", goal)], request)

    def _create(
        self, plan: Plan, past: list[history.Entry], events: Iterable[e.Event], request: r.Request
    ) -> Driver:
        """A new job, with a place of its own, in one transaction."""
        job_id = self._last_id = self._last_id + 1
        uid, state = uuid.uuid4().hex, self._shared.home.state
        name = f"{job_id}-{uid[:4]}"
        folders = {"worktree": str(state / "worktrees" / name), "folder": str(state / "jobs" / name)}
        place = replace(plan.place, uid=uid, branch=branch_name(job_id, uid, plan.goal), **folders)
        job = self._shared.journal.create(job_id, replace(plan, place=place), past)
        self._shared.envs[job_id] = request.env
        driver = self._drivers[job_id] = Driver(self._shared, job)
        driver.command(events)
        return driver

    async def _redirect(self, request: r.Redirect, reply: r.Reply) -> Driver:
        driver = self._driver(request.job)
        while driver.job.intent and driver.task:  # one change of course at a time
            await driver.settled()
            await asyncio.sleep(0)
        job = driver.job
        message = None if request.message is None else _said(request, request.message, "message", reply)
        if request.command == "resume" and request.at is None and not request.fresh:
            self._go(driver, commands.resume(job, message, request.user), request, reply)
            return driver
        agent = None
        if request.agent is not None:
            settings = self._settings(job.plan.place.repo)
            agent = _choose(settings, request.agent, request.model, self._env_for(job, request), reply)
        intent = e.Intent(request.user, request.at, agent, message)
        self._go(driver, commands.redirect(job, intent, go=request.command != "rewind"), request, reply)
        return driver

    def _env_for(self, job: Job, request: r.Request) -> dict[str, str]:
        return request.env if job.hold == "blocked" else self._shared.envs.get(job.id, request.env)

    async def _fork(self, request: r.Fork, reply: r.Reply) -> list[Driver]:
        driver = self._driver(request.job)
        settings = self._settings(driver.job.plan.place.repo)
        agents = [_choose(settings, name, None, request.env, reply) for name in request.agents]
        message = None if request.message is None else _said(request, request.message, "message", reply)
        if request.at is None:
            await driver.look()
        at = driver.job.step if request.at is None else require_step(request.job, request.at, driver.job.step)
        past = await self._shared.read(lambda reader: list(history.entries(reader, request.job, upto=at)))
        source = history.fold(request.job, None, past)
        if source.head is None:
            raise Refusal(
                f"Job {source.id} had no checkpoint at step {at}. Fork a later step, or run it anew."
            )
        plan = replace(source.plan, variables=tuple(sorted(set(request.env) - SHELL_NOISE)))
        return [
            self._create(
                plan, past[1:], commands.fork(source, e.Intent(request.user, at, agent, message)), request
            )
            for agent in agents or [None]
        ]


def _said(request: r.Request, text: str, what: str, reply: r.Reply) -> str:
    masked = Mask(request.env)(within(TASK_LIMIT, what, text))
    if masked != text:
        reply.notices.append(
            f"A secret in the {what} was masked. Give the agent its variable's name instead."
        )
    return masked


def _choose(
    settings: config.Settings, name: str | None, model: str | None, env: dict[str, str], reply: r.Reply
) -> Agent:
    agent = settings.choose(name, model, env)
    if (profile := settings.agents[agent.name]).keys:
        reply.notices.append(f"{agent.name} bills {billing(profile, env)}.")
    return agent
