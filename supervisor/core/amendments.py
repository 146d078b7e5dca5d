"""`amend --check` and `amend --fallback`, which change what was settled when the job was made."""

from collections.abc import Sequence
from dataclasses import replace

from ..protocol.types import Refusal
from . import events as e
from .job import Job
from .landing_checks import require_unlanded
from .plan import Agent
from .steps import OUTLAST, control, drop_landing, enter_stage, note, withdraw
from .workflow import Workflow


def change_checks(job: Job, workflow: Workflow, author: str) -> list[e.Event]:
    """What the old checks found no longer counts, so a job that has come as far as those takes the new ones."""
    require_unlanded(job)
    old = job.plan.workflow
    if workflow == old:
        return []
    if job.attempt and not job.running_agent:
        raise Refusal(
            f"Job {job.id} is at `{job.task.name}`. `outlast kill {job.id}` stops that; then amend it."
        )
    listed = "\n".join(command for stage in workflow.stages if stage.kind == "check" for command in stage.run)
    progress = replace(job.progress, checks="none", checked_tree=None, rounds={})
    events: list[e.Event] = [
        *drop_landing(job),
        control("amend", f"{author} changed the checks: {listed}", listed),
        e.WorkflowAmended(workflow=workflow),
        *note("decision", f"The checks that must pass are now:\n{listed}", OUTLAST, person=True),
    ]
    finished = job.hold == "completed" or job.landing is not None
    came_back = job.progress.checks == "failed" and job.hold == "blocked"
    past_checks = job.stage in old.tail and job.stage.kind != "agent"
    if not (finished or came_back or past_checks) or not workflow.final_checks:
        return [*events, e.StageChanged(progress=progress)]
    again = enter_stage(replace(progress, setback=None), workflow.final_checks[0], job.step + 2)
    return [*events, *withdraw(job, "gate"), again, *([e.Released()] if finished or came_back else [])]


def change_fallback(job: Job, agents: Sequence[Agent], author: str) -> list[e.Event]:
    """A job that waits out a usage limit goes on at once, with the first of them."""
    require_unlanded(job)
    if tuple(agents) == job.plan.fallback:
        return []
    step = control("amend", f"{author} changed the fallbacks: {', '.join(agent.name for agent in agents)}")
    woken = [e.RetriesUpdated(retries=0)] if job.wake_at and job.stage.kind == "agent" else []
    return [step, e.FallbackAmended(agents=tuple(agents)), *woken]
