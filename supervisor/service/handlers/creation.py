"""The ways that a job begins: `run`, `adopt`, `fork`, and as the follow-up to one that has landed."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from ...core import creation, dependencies, strangers
from ...core.events import Event
from ...core.job import Job
from ...core.plan import Agent, Plan, Source
from ...protocol import commands as c
from ...protocol.text import digest
from ...protocol.types import LOCAL, require_step
from ...settings import planning, trust
from ...store import history
from ...store.history import StoredEvent
from ...store.reader import Reader
from ...system import checkouts
from ..runner import JobRunner
from . import trackers
from .context import CommandContext, branch_tip


async def run(context: CommandContext, command: c.Run) -> list[JobRunner]:
    trust.require(context.shared.home, command.repo)
    settings = context.settings(command.repo)
    worker = settings.worker_named(command.on or LOCAL)
    goal, source = command.goal, Source(command.file, digest(command.goal)) if command.file else None
    comments: list[strangers.MaskedRemark] = []
    if command.issue is not None:
        goal, source, comments = await trackers.read_task(settings, command.issue, command.repo, context.env)
    command, story = await _after_parents(
        context, replace(command, goal=context.masked(goal, "task", command.repo))
    )
    plans: list[Plan] = []
    for agent in (command.agent, *command.rivals):  # no job is made unless all can be
        own = replace(command, agent=agent)
        plan = await asyncio.to_thread(planning.make_plan, settings, own, context.env, context.user, source)
        context.notices += await asyncio.to_thread(planning.plan_notices, settings, plan, context.env, worker)
        plans.append(plan)

    def first_events(job: Job) -> list[Event]:
        start = creation.run(job.plan, worker, command.past, context.user)
        return [*start, *story, *strangers.at_start(job, comments)]

    first = await _add(context, plans[0], first_events)
    return [
        first,
        *[await _add(context, creation.rival_plan(plan, first.job), first_events) for plan in plans[1:]],
    ]


async def follow_up(context: CommandContext, landed: Job, goal: str) -> JobRunner:
    """From the branch and the settings as they are now."""
    repo = landed.plan.place.repo
    trust.require(context.shared.home, repo)
    settings = context.settings_of(landed)
    base = await branch_tip(repo, landed.onto or "")
    await trackers.require_pulled(landed, base)
    plan = await asyncio.to_thread(planning.plan_follow_up, settings, landed, goal, base, context.env)
    result, notes = await context.read(lambda reader: history.result_and_notes(reader, landed))
    runner = await _add(context, plan, lambda job: creation.follow_up(job.plan, landed, result, notes))
    context.notices.append(f"Job {landed.id} has landed, so job {runner.job.id} follows it up.")
    return runner


async def fork(context: CommandContext, command: c.Fork) -> list[JobRunner]:
    runner = await context.jobs.when_idle(command.job)
    creation.require_forkable(runner.job)
    settings, worker = context.settings_of(runner.job), runner.job.worker
    agents = [context.choose_agent(settings, name, None, context.env, worker) for name in command.agents]
    if command.at is None:
        await runner.record_edits()
    at = runner.job.step if command.at is None else require_step(command.job, command.at, runner.job.step)
    source, past = await context.read(lambda reader: _history_up_to(reader, command.job, at))
    plan = creation.fork_plan(source, runner.job.plan.place.repo)

    async def add_fork(agent: Agent) -> JobRunner:
        def first_events(_: Job) -> list[Event]:
            runner.live.require_present()  # an `rm` may have come while the history was copied
            creation.require_forkable(runner.job)
            return creation.fork(source, agent, worker, command.message, context.user)

        return await _add(context, plan, first_events, past)

    return [await add_fork(agent) for agent in agents or [source.agent]]


async def _add(
    context: CommandContext,
    plan: Plan,
    first_events: Callable[[Job], list[Event]],
    past: Sequence[StoredEvent] = (),
) -> JobRunner:
    runner = await context.jobs.add(plan, context.env, first_events, past)
    context.shared.envs[runner.job.id] = context.env
    return runner


async def _after_parents(context: CommandContext, command: c.Run) -> tuple[c.Run, list[Event]]:
    """Where the job starts, and what it is told now. If a parent has not landed, it is told when all are finished."""
    numbers = dependencies.distinct(command.after)
    if not numbers:
        return command, []
    parents = await context.read(lambda reader: [history.load(reader, number) for number in numbers])
    common_dir = checkouts.common_dir_of(command.repo)
    if not all(parent.landed for parent in parents):
        return dependencies.start_after(command, parents, None, common_dir), []
    tip = await branch_tip(parents[0].plan.place.repo, parents[0].onto or "")
    story: list[Event] = []
    for parent in parents:
        result, notes = await context.read(partial(history.result_and_notes, job=parent))
        story += dependencies.story_of(None, parent, result, notes)
    return dependencies.start_after(command, parents, tip, common_dir), story


def _history_up_to(reader: Reader, job: int, step: int) -> tuple[Job, list[StoredEvent]]:
    """The job as it stood, and its events but for the first, which holds its plan."""
    return history.load(reader, job, step), list(history.entries(reader, job, after=1, upto=step))
