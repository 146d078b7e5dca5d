"""The command `drop`. It is tried on the checkpoints first, so that one which cannot be done stops no agent."""

from ...core import drop as core
from ...protocol import commands as c
from ...protocol.dropping import Unwanted
from ...protocol.types import Refusal
from ...store import diffs
from ...store import drop as stored
from ..runner import JobRunner
from .context import CommandContext


async def drop(context: CommandContext, command: c.Drop) -> list[JobRunner]:
    job, step = command.job, command.step
    unwanted = Unwanted(step=step, paths=command.paths, hunk=command.hunk, shown_at=command.shown_at)
    runner = await context.jobs.when_idle(job)
    core.require_droppable(runner.job, unwanted)
    await runner.record_edits()
    edits = await context.read(lambda reader: stored.edits(reader, job, unwanted, reader.latest(job)))
    if edits.conflicts and step is not None:
        diff = await context.read(
            lambda reader: diffs.render(reader, job, stored.step_changes(reader, job, step, command.paths))
        )
        await context.jobs.when_idle(job)
        return [
            context.apply(
                runner, core.hand_to_agent(runner.job, edits, diff, context.user, agreed=context.force)
            )
        ]
    await context.jobs.when_idle(job)
    context.apply(runner, core.begin(runner.job, unwanted, context.user))
    await context.jobs.when_idle(job)
    if runner.job.refusal:
        raise Refusal(runner.job.refusal)
    return [runner]
