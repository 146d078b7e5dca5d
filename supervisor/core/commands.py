"""What a person's commands add to a job's history."""

from . import events as e
from .job import Job
from .plan import Agent
from .policy import enter
from .steps import control, note
from .words import NoteKind, Refusal, require_step


def stop(job: Job, *, gently: bool) -> list[e.Event]:
    if job.status == "completed":
        raise Refusal(f"Job {job.id} is completed, so nothing runs. `outlast tell {job.id} TEXT` reopens it.")
    if job.hold == "paused" and (gently or not job.attempt):
        return []
    reason = f"{'Paused' if gently else 'Killed'}. `outlast resume {job.id}` continues it."
    return [e.Held(status="paused", reason=reason, gently=gently)]


def interrupt(job: Job) -> list[e.Event]:
    """The supervisor is going or has gone. A job that a person stopped stays stopped."""
    if job.hold:
        return [e.Held(status=job.hold, reason=job.reason)] if job.attempt and job.gently else []
    return [
        e.Held(status="interrupted", reason=f"The supervisor stopped. `outlast resume {job.id}` continues.")
    ]


def tell(job: Job, kind: NoteKind, text: str, author: str) -> list[e.Event]:
    events = note(kind, text, author, person=True)
    if kind != "feedback" or job.status not in ("completed", "blocked"):
        return events
    stage = job.plan.workflow.agent_stage(job.stage)
    again = [enter(job.progress, stage, job.step + 1)] if job.status == "completed" else []
    return [*events, *again, e.Released()]


def resume(job: Job, message: str | None, author: str) -> list[e.Event]:
    if job.status == "completed" and not message:
        raise Refusal(
            f"Job {job.id} is completed. `outlast tell {job.id} TEXT` asks for more, "
            f"and `outlast resume {job.id} --at STEP` goes back."
        )
    said = tell(job, "feedback", message, author) if message else []
    return [*said, e.Released()] if job.hold or job.wake_at else said


def redirect(job: Job, intent: e.Intent, *, go: bool) -> list[e.Event]:
    """Swap, rewind or start fresh. The driver stops any attempt, and then carries the intent out."""
    if intent.to is not None:
        require_step(job.id, intent.to, job.step)
    paused = e.Held(status="paused", reason=f"Rewound. `outlast resume {job.id}` continues from here.")
    return [e.Intended(intent=intent), e.Released() if go else paused]


def fulfil(job: Job, intent: e.Intent, restored: tuple[e.Progress, e.Checkpointed] | None) -> list[e.Event]:
    """The record's half of an intent. It is one transaction with the restored files' checkpoint."""
    events: list[e.Event] = [e.Intended(intent=None), e.Conversed(conversation=None)]
    progress = job.progress
    if restored:
        progress, files = restored
        events += [e.Opened(kind="control", title=f"rewind to step {intent.to}", parent=intent.to), files]
        events += [e.Moved(progress=progress)]
    if intent.agent:
        title = f"swap {job.agent.name} → {intent.agent.name}"
        events += [control(title, agent=intent.agent.name), *_hand_over(job, progress, intent.agent)]
    if intent.message:
        events += note("feedback", intent.message, intent.author, person=True)
    return events


def fork(source: Job, intent: e.Intent) -> list[e.Event]:
    """What follows the copied history. `source` is the job as it stood at that step."""
    agent = intent.agent or source.agent
    step = control(f"fork of job {source.id} at step {source.step}, on {agent.name}", agent=agent.name)
    said = note("feedback", intent.message, intent.author, person=True) if intent.message else []
    handed = _hand_over(source, source.progress, agent)
    return [e.Forked(source=source.id), step, *handed, *said, e.Released()]


def _hand_over(job: Job, progress: e.Progress, agent: Agent) -> list[e.Event]:
    """A person who names an agent wants it to work, even if the job had got as far as its checks."""
    workflow = job.plan.workflow
    stage = workflow.agent_stage(workflow.stage(progress.stage))
    since = progress.since if stage.name == progress.stage else job.step
    return [e.Assigned(agent=agent), enter(progress, stage, since)]
