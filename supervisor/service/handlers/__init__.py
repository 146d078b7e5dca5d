"""What each command does. A reply is sent once the change is on disk and done."""

from collections.abc import Awaitable, Callable
from dataclasses import fields, replace
from typing import Any

from ...core import commands
from ...protocol import commands as c
from ...store import requests
from .. import moved_checkouts
from ..jobs import Jobs
from ..runner import JobRunner
from . import (
    amend,
    approvals,
    creation,
    drop,
    importing,
    landing,
    landing_queue,
    lessons,
    record,
    removal,
    review,
    stopping,
    swap,
)
from .context import CommandContext

Handler = Callable[[CommandContext, Any], Awaitable[list[JobRunner]]]  # gives the jobs that it acted on


async def handle(jobs: Jobs, command: c.Command, caller: c.Caller) -> c.Reply:
    context = CommandContext(jobs, caller)
    await importing.require_accepted(context, command)
    if isinstance(command, c.JobCommand):
        await moved_checkouts.follow(jobs.runner(command.job).live)
    handler = HANDLERS.get(type(command), _decide_in_core)
    runners = await handler(context, await _with_masked_texts(context, command))
    for runner in runners:
        await runner.worker.pass_on_feedback()
        await runner.settled()
        context.notices += runner.live.notices
        runner.live.notices.clear()
    return c.Reply(jobs=[runner.job.id for runner in runners], notices=context.notices, freed=context.freed)


async def _decide_in_core(context: CommandContext, command: c.JobCommand) -> list[JobRunner]:
    """For every command that needs no facts but the job's state."""
    runner = await context.jobs.when_idle(command.job)
    return [context.apply(runner, commands.decide(runner.job, command, context.user))]


async def _move_checkout(context: CommandContext, command: c.MoveCheckout) -> list[JobRunner]:
    runner = context.jobs.runner(command.job)
    await moved_checkouts.move(runner.live, command.repo)
    return []


async def _ping(context: CommandContext, command: c.Ping) -> list[JobRunner]:
    return []


async def _with_masked_texts(context: CommandContext, command: c.Command) -> c.Command:
    texts = {
        field.name: context.masked(text, field.metadata[c.MASKED], await _repo_of(context, command))
        for field in fields(command)
        if c.MASKED in field.metadata and (text := getattr(command, field.name)) is not None
    }
    return replace(command, **texts)


async def _repo_of(context: CommandContext, command: c.Command) -> str:
    if isinstance(command, c.Run | c.AddLesson):
        return command.repo
    if isinstance(command, c.RequestCommand):
        job = (await context.read(lambda reader: requests.one(reader, command.request))).job
    else:
        assert isinstance(command, c.JobCommand)
        job = command.job
    return context.jobs.runner(job).job.plan.place.repo


HANDLERS: dict[type[c.Command], Handler] = {
    c.Run: creation.run,
    c.Fork: creation.fork,
    c.Import: importing.import_bundle,
    c.Kill: stopping.kill,
    c.Pause: stopping.pause,
    c.Resume: swap.resume,
    c.ResumeAll: stopping.resume_all,
    c.Swap: swap.swap,
    c.Rewind: swap.rewind,
    c.Drop: drop.drop,
    c.Tell: record.tell,
    c.Review: review.send,
    c.AskForReview: review.ask_agent,
    c.Amend: amend.amend,
    c.EditParts: amend.edit_parts,
    c.Retract: record.retract,
    c.AddLesson: lessons.add,
    c.RetractLesson: lessons.retract,
    c.Label: record.label,
    c.RecordEdits: record.record_edits,
    c.Approve: approvals.answer,
    c.Reject: approvals.answer,
    c.Answer: approvals.answer,
    c.Sync: landing.sync,
    c.Land: landing.land,
    c.QueueLandings: landing_queue.queue_landings,
    c.Revert: landing.revert,
    c.Remove: removal.remove,
    c.Gc: removal.gc,
    c.MoveCheckout: _move_checkout,
    c.Ping: _ping,
}
