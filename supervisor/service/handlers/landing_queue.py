"""`land` for several jobs, and `land --queue`."""

import asyncio
import time
from typing import NamedTuple

from ...core import landing_checks, landing_queue
from ...protocol import commands as c
from ..runner import JobRunner
from . import importing, landing_doubts
from . import landing as one_landing
from .context import CommandContext
from .landing_doubts import Found


class Prepared(NamedTuple):
    runner: JobRunner
    command: c.Land
    as_pull: bool
    found: Found | None  # None while it is not finished


async def queue_landings(context: CommandContext, command: c.QueueLandings) -> list[JobRunner]:
    """No job is queued unless all can be."""
    given = [(await context.jobs.when_idle(job)).job for job in dict.fromkeys(command.jobs)]
    first_place = time.time()
    prepared = [await _prepare(context, command, job.id) for job in landing_queue.parents_first(given)]
    await landing_doubts.confirm(context, [(each.runner, each.found) for each in prepared if each.found])
    for index, (runner, landing_command, as_pull, found) in enumerate(prepared):
        told, place = found.doubts if found else [], first_place + index / 1e6
        entry = landing_queue.enqueue(runner.job, command, place, pr=as_pull, told=told)
        if found and runner.job.hold != "completed":  # the queue itself takes only completed jobs
            await one_landing.begin(context, runner, landing_command, found, place, as_pull=as_pull)
        context.shared.envs.setdefault(runner.job.id, context.env)
        context.apply(runner, entry)
        context.notices += landing_queue.needs_a_push(runner.job)
        one_landing.lend_signing_keys(context, runner.job)
    runners = [each.runner for each in prepared]
    if command.wait:
        await _await_outcomes(context, runners)
    return runners


async def _prepare(context: CommandContext, command: c.QueueLandings, number: int) -> Prepared:
    runner = context.jobs.runner(number)
    landing_checks.require_able_to_land(runner.job)
    await importing.require_accepted(context, c.AcceptImport(job=number))
    own = c.Land(
        job=number,
        onto=command.onto,
        checked=command.checked,
        keep_commits=command.keep_commits,
        pr=command.pr,
        message=command.message,
    )
    as_pull = await one_landing.is_pull_request(context, runner.job, own)
    if not command.wait and runner.job.status != "completed":
        return Prepared(runner, own, as_pull, None)
    await one_landing.record_edits(context, runner)
    found = await one_landing.find_doubts(context, runner, own, command.jobs, as_pull=as_pull)
    return Prepared(runner, own, as_pull, found)


async def _await_outcomes(context: CommandContext, runners: list[JobRunner]) -> None:
    """Until each has landed, has bounced, or waits for one that has."""
    moved = asyncio.Event()
    with context.shared.waiters.watching((runner.job.id for runner in runners), moved.set):
        while landing_queue.still_landing([runner.job for runner in runners]):
            moved.clear()
            await moved.wait()
    for runner in runners:
        context.notices += landing_queue.why_not_landed(runner.job)
