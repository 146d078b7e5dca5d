"""The commands of a review: sending a person's comments, and asking an agent for its own."""

from dataclasses import replace

from ...core import review
from ...protocol import commands as c
from ...protocol.types import TASK_LIMIT, require_size
from ..runner import JobRunner
from . import creation
from .context import CommandContext


async def send(context: CommandContext, command: c.Review) -> list[JobRunner]:
    repo = context.jobs.runner(command.job).job.plan.place.repo
    mask = context.mask_for(repo)
    masked = (
        replace(each, text=context.masked(each.text, "comment", repo), code=mask(each.code))
        for each in command.comments
    )
    command = replace(command, comments=tuple(masked))
    feedback = require_size(TASK_LIMIT, "review", review.feedback(command))
    runner = await context.jobs.when_idle(command.job)
    if runner.job.landed:
        return [await creation.follow_up(context, runner.job, feedback)]
    return [context.apply(runner, review.send(runner.job, command, context.user))]


async def ask_agent(context: CommandContext, command: c.AskForReview) -> list[JobRunner]:
    runner = await context.jobs.when_idle(command.job)
    await runner.record_edits()  # or they would be taken for the reviewer's, and undone
    job = (await context.jobs.when_idle(command.job)).job
    settings, env = context.settings_of(job), context.env_for(job)
    agent = context.choose_agent(settings, command.agent, command.model, env, job.worker)
    return [context.apply(runner, review.ask_agent(job, agent, context.user))]
