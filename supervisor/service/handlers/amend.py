"""The command `amend`, for a job's spec and plan and for the parts of a split job."""

from ...core import amendments, commands, parts_plan
from ...core.events import Event
from ...protocol import commands as c
from ...settings import planning
from ..runner import JobRunner
from .context import CommandContext


async def amend(context: CommandContext, command: c.Amend) -> list[JobRunner]:
    runner = await context.jobs.when_idle(command.job)
    job, replanned = runner.job, list[Event]()
    if command.fallback:
        settings, env = context.settings_of(job), context.env_for(job)
        agents = [context.choose_agent(settings, name, None, env, job.worker) for name in command.fallback]
        replanned += amendments.change_fallback(job, agents, context.user)
    if command.checks:
        workflow = planning.with_checks(context.settings_of(job), job.plan, command.checks, context.env)
        replanned += amendments.change_checks(job, workflow, context.user)
    return [context.apply(runner, commands.amend_by_hand(job, command, context.user, replanned))]


async def edit_parts(context: CommandContext, command: c.EditParts) -> list[JobRunner]:
    runner = await context.jobs.when_idle(command.job)
    job, tasks = runner.job, parts_plan.parse(command.text)
    for name in dict.fromkeys(part.agent for part in tasks if part.agent):  # refuses one that could not work
        context.choose_agent(context.settings_of(job), name, None, context.env_for(job), job.worker)
    return [context.apply(runner, parts_plan.edit(job, tasks, context.user))]
