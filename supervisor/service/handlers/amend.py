"""The command `amend`."""

from ...core import amendments, commands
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
