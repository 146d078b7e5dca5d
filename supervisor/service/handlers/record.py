"""The commands that add to a job's record, or correct it: `tell`, `retract`, `label`, and recording edits."""

from ...core import commands
from ...core.decided import Decided
from ...core.requests import OwnerAnswer
from ...protocol import commands as c
from ...store import jobs
from ..runner import JobRunner
from . import approvals, creation, lessons
from .context import CommandContext


async def tell(context: CommandContext, command: c.Tell) -> list[JobRunner]:
    runner = await context.jobs.when_idle(command.job)
    if command.kind == "lesson":  # a person's counts at once, so it is the repository's and not the job's
        await lessons.add(context, c.AddLesson(repo=runner.job.plan.place.repo, text=command.text))
        return [runner]
    match meaning := commands.tell(runner.job, command.kind, command.text, context.user):
        case commands.StartFollowUp():
            return [await creation.follow_up(context, runner.job, command.text)]
        case commands.AnswerQuestion():
            answer = OwnerAnswer("answered", context.user, command.text)
            return [await approvals.settle(context, runner, meaning.request, answer)]
        case Decided():
            return [context.apply(runner, meaning)]


async def retract(context: CommandContext, command: c.Retract) -> list[JobRunner]:
    notes = await context.read(lambda reader: reader.notes(command.job, reader.latest(command.job)))
    runner = await context.jobs.when_idle(command.job)
    return [context.apply(runner, commands.retract(runner.job, command.step, notes, context.user))]


async def label(context: CommandContext, command: c.Label) -> list[JobRunner]:
    attempts = await context.read(lambda reader: jobs.attempts(reader, command.job))
    failed = [attempt.number for attempt in attempts if attempt.failure]
    runner = await context.jobs.when_idle(command.job)
    return [context.apply(runner, commands.label(runner.job, command.origin, failed, context.user))]


async def record_edits(context: CommandContext, command: c.RecordEdits) -> list[JobRunner]:
    runner = context.jobs.runner(command.job)
    await runner.record_edits()
    return [runner]
