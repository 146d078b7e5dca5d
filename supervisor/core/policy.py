"""What the supervisor does next for a job, and what it does when a worker fails it."""

from typing import Literal

from ..protocol.types import LOCAL
from . import attempts, failures, landing, queued_issues, routing
from . import events as e
from .job import DueOperation, Job
from .steps import notice

MOST_LOSSES = 3  # workers that may die in a row, before the job blocks

# What a job does together with other jobs, or with its tracker. It may have to wait for those jobs.
JointAction = Literal["join_line", "await_turn", "read_issue", "start_parts", "await_jobs"]
Action = DueOperation | JointAction | Literal["recover", "route", "sleep", "attempt"]


def next_action(job: Job, now: float) -> Action | None:
    """For a job that has no process. Recovery needs no code of its own, because it asks this too."""
    if job.attempt:
        return "recover"
    if job.operation_due:
        return job.operation_due
    if job.due_to_land:
        return "join_line"
    if job.hold or job.blocking_requests:
        return None
    if job.phase == "wait":
        return "await_turn"
    if queued_issues.is_due(job):
        return "read_issue"
    if job.has_parts_to_start:
        return "start_parts"
    if job.waits_for:
        return "await_jobs"
    if routing.due(job, now):
        return "route"
    return "sleep" if job.wake_at and job.wake_at > now else "attempt"


def has_moved(before: Job, job: Job) -> bool:
    """Whether the jobs that wait for this one must look at it again."""
    old, new = (
        (each.status, each.landing, each.queued, each.operation, each.landed) for each in (before, job)
    )
    return old != new


def needs_slot(job: Job) -> bool:
    """Whether its next attempt counts against `max_parallel`. A person waits for a landing, and a wait is idle."""
    return job.task.kind != "wait" and not job.landing


def must_stop(job: Job) -> Literal["now", "gently"] | None:
    """What the running attempt has to be told."""
    if job.operation or (job.hold and not job.gently):
        return "now"
    if job.sent_back_by_feedback and job.task.kind == "wait":
        return "now"
    return "gently" if job.hold else None


def is_busy(job: Job) -> bool:
    """Whether a command must wait: one change of course at a time."""
    return job.operation_due is not None or (job.attempt is not None and job.hold == "interrupted")


def takes_environment(job: Job, events: list[e.Event], *, has_one: bool) -> bool:
    """Whatever sets a job going supplies its environment."""
    if e.Released() in events:
        return True
    return not has_one and not job.hold and any(isinstance(event, e.RequestAnswered) for event in events)


def interrupt(job: Job) -> list[e.Event]:
    """The supervisor is going or has gone. A job that a person stopped stays stopped."""
    if not job.hold:
        reason = f"The supervisor stopped. `outlast resume {job.id}` continues."
        return [e.Held(status="interrupted", reason=reason)]
    if job.attempt and job.gently:  # a pause can no longer wait for the running call
        return [e.Held(status=job.hold, reason=job.reason)]
    return []


def may_kill_worker(job: Job) -> bool:
    """Whether a worker that does not answer a stop may be killed. The user's checkout is never left half-way."""
    return job.operation_due != "advance"


def gives_up_connecting(job: Job) -> bool:
    """Whether a worker that is still on its way is no longer wanted. Removing its worktree does need it."""
    return must_stop(job) is not None and job.operation_due not in ("clear", "remove")


def after_lost_worker(losses: int, log: str, *, cut_short: bool) -> str | None:
    """Why no other worker is tried, if so. `cut_short` says that we killed it outside an attempt."""
    if cut_short:
        return "it was stopped in the middle of its work on the files"
    return f"its worker keeps dying; {log} may say why" if losses >= MOST_LOSSES else None


def link_lost(job: Job, seconds: float) -> list[e.Event]:
    """A remote agent may be at work until its worker gives us up, and two must never be."""
    title = f"no link to {job.files_on}: waiting {seconds:g} s for its worker to end all that runs there"
    return [notice(title, ok=False), e.LinkLost()]


def unreachable(job: Job, why: str, now: float) -> list[e.Event]:
    """A worker that has never answered, or that a person has just asked for, is not waited for."""
    if job.hold or job.operation:
        return []
    step, ended = notice(why, why, ok=False), attempts.failed("link", why)
    if job.files_on == job.worker and (job.progress.reconnects or not job.resumed):
        return [step, *failures.remedy(job, ended, now)]
    return [step, *failures.block(job, ended)]


def give_up(job: Job, why: str) -> list[e.Event]:
    """The worker cannot do what is next. What moves its files stays on record, for `resume` to try again."""
    if job.operation_due == "return":  # whatever opens the worktree next tries again
        behind = notice(f"The worktree is behind: {why}", why, ok=False)
        return [e.WorktreeEntered(worker=LOCAL, caught_up=False), behind]
    ended = attempts.failed("setup", why)
    events = attempts.end(job, ended) if job.attempt else []
    stays = ("swap", "rewind", "restart", "drop", "take")
    if job.landing or job.due_to_land or (job.operation and job.operation.kind not in stays):
        return [*events, *landing.refuse(job, why)]
    if not events:
        events = [notice(why, why, ok=False)]
    if job.hold == "cancelled":
        return [*events, e.OperationSet(operation=None)]
    return [*events, *failures.block(job, ended)]
