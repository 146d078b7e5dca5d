"""Reviews of a job's change: a person's, whose comments go back as one batch, and one asked of a fresh agent."""

from dataclasses import replace

from ..protocol import commands as c
from ..protocol.types import Refusal, require_step
from . import commands, comments
from . import events as e
from .decided import Decided
from .job import Job
from .landing_checks import require_work
from .plan import Agent
from .steps import control, withdraw
from .workflow import EXTRA_REVIEW

MOST_COMMENTS = 1_000  # in one batch


def feedback(command: c.Review) -> str:
    """What the agent is told."""
    if not command.comments and not command.text:
        raise Refusal("The review is empty. Give it a comment or some text.")
    if len(command.comments) > MOST_COMMENTS:
        raise Refusal(f"A review has at most {MOST_COMMENTS:,} comments. Send them in parts.")
    return comments.as_feedback(command.comments, command.text)


def send(job: Job, command: c.Review, author: str) -> Decided:
    """Comments are feedback. Unlike `tell`, they are never taken for the answer to a question that waits."""
    reviewed = e.Reviewed(at=require_step(job.id, command.at, job.step), comments=command.comments)
    events = commands.give_feedback(job, feedback(command), author)
    noted = next(index for index, event in enumerate(events) if isinstance(event, e.NoteAdded))
    events.insert(noted + 1, reviewed)
    if job.status in ("paused", "interrupted", "cancelled"):
        return Decided(events, [f"Job {job.id} is {job.hold}. The agent hears this when it is resumed."])
    if job.open_requests("question"):
        return Decided(events, ["The agent hears this once its question is answered."])
    return Decided(events)


def ask_agent(job: Job, agent: Agent, author: str) -> list[e.Event]:
    """Send finished work through the extra review. `routing.after_extra_review` brings it back."""
    require_work(job)
    workflow = job.plan.workflow
    if not workflow.extra_review:
        raise Refusal(f"Job {job.id}'s workflow has no agent that could act on a review.")
    at_gate = bool(job.open_requests("gate")) and job.stage in workflow.tail and job.hold is None
    if not at_gate and job.status != "completed":
        raise Refusal(
            f"Job {job.id} is {job.status}, and only finished work is reviewed. Let it complete or reach its gate."
        )
    events = [
        *withdraw(job, "gate"),
        control("notice", f"{author} asked {agent.name} for a review", agent=agent.name),
    ]
    step = job.step + sum(isinstance(event, e.StepOpened) for event in events)
    progress = replace(
        job.progress, stage=EXTRA_REVIEW, since=step, left_gate=job.stage.name if at_gate else None
    )
    return [
        *events,
        e.StageChanged(progress=progress),
        e.AgentAssigned(agent=agent, role=EXTRA_REVIEW),
        e.Released(),
    ]
