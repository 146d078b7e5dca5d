"""What a person's commands add to a job's history. Those with more to them have a module of their own."""

from dataclasses import dataclass

from ..protocol import commands as c
from ..protocol.types import ENDED, Note, NoteKind, Origin, Refusal, require_size
from . import events as e
from . import spec
from .decided import Decided
from .fold import after
from .job import Job
from .landing import leave_queue
from .landing_checks import require_unlanded
from .steps import (
    back_to,
    back_to_writer,
    control,
    drop_landing,
    note,
    settle,
    withdraw,
    withdraw_all,
)

LONGEST_OWNER = 200  # bytes


def decide(job: Job, command: c.JobCommand, author: str) -> Decided:
    """For each command that needs no facts but the job's state. The service needs no code for such a one."""
    match command:
        case c.Cancel():
            return Decided(cancel(job))
        case c.AcceptImport():
            return Decided()
        case _:
            raise TypeError(f"Nothing decides `{command.verb}`.")


def stop(job: Job, *, gently: bool) -> list[e.Event]:
    """`kill`, or with `gently`, `pause`. Either takes the job out of the landing queue."""
    if job.landing and job.phase == "wait":
        return [*drop_landing(job), *leave_queue(job), *back_to(job.landing.rest)]
    if job.queued and job.hold in ("completed", "paused") and not job.attempt:
        return leave_queue(job)
    if job.hold in ENDED and (job.operation_due or job.requests):
        return []
    if job.hold in ENDED:
        raise Refusal(f"Job {job.id} is {job.hold}, so nothing runs. `outlast show {job.id}` says more.")
    if job.hold == "paused" and (gently or not job.attempt):
        return []
    reason = f"{'Paused' if gently else 'Killed'}. `outlast resume {job.id}` continues it."
    return [*drop_landing(job), *leave_queue(job), e.Held(status="paused", reason=reason, gently=gently)]


def cancel(job: Job) -> list[e.Event]:
    require_unlanded(job)
    events = [*drop_landing(job), *leave_queue(job)]
    return [*events, *withdraw_all(after(job, events)), e.Held(status="cancelled")]


def resume(job: Job, message: str | None, author: str) -> list[e.Event]:
    require_unlanded(job)
    if job.status == "completed" and not message:
        raise Refusal(
            f"Job {job.id} is completed. `outlast tell {job.id} TEXT` asks for more, "
            f"and `outlast resume {job.id} --at STEP` goes back."
        )
    events = give_feedback(job, message, author) if message else withdraw(job, "no_result")
    if job.status == "waiting_on_input" and not events:
        request = job.requests[0]
        raise Refusal(f"Job {job.id} waits on request {request.name}. Settle it: {request.command}.")
    if job.hold or job.wake_at:
        events.append(e.Released())
    return events


class StartFollowUp:
    """The job has landed, so feedback makes a new one."""


@dataclass(frozen=True)
class AnswerQuestion:
    request: int


def tell(job: Job, kind: NoteKind, text: str, author: str) -> Decided | StartFollowUp | AnswerQuestion:
    """What `tell` means depends on where the job stands."""
    if kind != "feedback":
        return Decided(note(kind, text, author, person=True))
    if job.landed:
        return StartFollowUp()
    if questions := job.open_requests("question"):
        return AnswerQuestion(questions[0].id)
    notices: list[str] = []
    if job.status in ("paused", "interrupted", "cancelled"):
        notices.append(f"Job {job.id} is {job.hold}. The agent hears this on `outlast resume {job.id}`.")
    elif job.stage.kind == "parts" and job.waits_for:
        notices.append(f"Job {job.id} hears this once its parts are joined. Each part can be told at once.")
    return Decided(give_feedback(job, text, author), notices)


def give_feedback(job: Job, text: str, author: str) -> list[e.Event]:
    """It answers an agent that stopped short, takes the work away from a gate, and reopens finished work."""
    if not job.plan.workflow.has_agent:
        raise Refusal(
            f"Job {job.id}'s workflow has no agent to tell. `outlast note KIND TEXT --job` records it."
        )
    settled: list[e.Event] = []
    for request in job.open_requests("no_result"):
        settled += settle(request, "answered", author, text)
    if job.plan.workflow.writer(job.stage):
        settled += withdraw(job, "gate")
    events = [*drop_landing(job), *note("feedback", text, author, person=True), *settled]
    if job.hold == "completed":
        events += [*back_to_writer(job, job.step + 1), e.Released()]
    elif job.status == "blocked" or (settled and job.hold == "interrupted"):
        events.append(e.Released())
    return events


def amend(job: Job, goal: str | None, owner: str | None, author: str) -> list[e.Event]:
    """A new goal is feedback too, so that it reaches a working agent and reopens finished work."""
    plan = job.plan
    amended = e.Amended(goal=goal or plan.goal, owner=owner or plan.owner)
    events: list[e.Event] = []
    if amended.owner != plan.owner:
        events.append(control("amend", f"owner: {plan.owner} → {owner}"))
    if amended.goal == plan.goal:
        return [*events, amended] if events else []
    require_unlanded(job)
    events += [control("amend", f"{author} amended the spec", amended.goal), amended]
    if plan.workflow.has_agent:
        change = f"The spec has been amended:\n\n```diff\n{spec.difference(plan.goal, amended.goal)}\n```"
        events += give_feedback(job, change, author)
    return events


def retract(job: Job, step: int, notes: list[Note], author: str) -> list[e.Event]:
    """An agent that has heard the note is told that it no longer stands."""
    retracted = next((each for each in notes if each.step == step), None)
    if retracted is None:
        raise Refusal(f"Step {step} is no note on the record. `outlast show {job.id}` lists them.")
    events: list[e.Event] = [
        control("retract", f"{author} retracted step {step}'s note: {retracted.text}"),
        e.NoteRetracted(step=step),
    ]
    if job.running_agent and job.attempt:
        text = f"This note is retracted, so do not rely on it: {retracted.text}"
        return [*events, *note("feedback", text, author, person=True)]
    return [*events, e.ConversationSet(conversation=None)]


def label(job: Job, origin: Origin, failed_attempts: list[int], author: str) -> list[e.Event]:
    """Correct the origin of the latest failure."""
    if not failed_attempts:
        raise Refusal(f"Job {job.id} has had no failure, so there is no origin to correct.")
    latest = failed_attempts[-1]
    step = control("label", f"{author} labelled attempt {latest}'s failure: {origin}")
    return [step, e.FailureLabelled(attempt=latest, origin=origin)]


def amend_by_hand(job: Job, command: c.Amend, author: str, replanned: list[e.Event]) -> Decided:
    """A goal that a person gives stands in for any change of the task file that waits for them.

    `replanned` are the events of any change to its checks and its fallbacks.
    """
    if command.owner is not None:
        require_size(LONGEST_OWNER, "owner", command.owner)
    job = after(job, replanned)
    withdrawn = withdraw(job, "task") if command.goal else []
    events = amend(job, command.goal, command.owner, author)
    if events or replanned:
        return Decided([*replanned, *withdrawn, *events])
    return Decided(withdrawn, ["The job has all of that already, so nothing has changed."])
