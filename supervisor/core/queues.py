"""The tracker as a queue: which issues get a job, and what a change to its issue does to one.

A queue's job is in the landing queue from its first event, so that it ends as a pull request with no poll.
"""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

from ..protocol import commands as c
from ..protocol.text import headline
from . import commands, landing_queue, strangers
from . import events as e
from .fold import after
from .job import Job
from .landing import leave_queue
from .state import Request
from .steps import ask, notice, withdraw
from .strangers import MaskedRemark
from .tracking import Origin

TRACKER = "the tracker"  # as an author


class Listed(Protocol):
    @property
    def key(self) -> str: ...

    @property
    def name(self) -> str: ...


L = TypeVar("L", bound=Listed)


@dataclass(frozen=True)
class IssueText:
    """An issue as it was just read, with its secrets masked."""

    url: str
    spec: str
    digest: str
    comments: Sequence[MaskedRemark] = ()  # by strangers, which are no part of the spec
    labelled_at: str = ""  # by someone with write access, who thereby vouched for what stood there
    written_by: Sequence[str] = ()  # the strangers who have written in the title or the body since


def untaken(listed: Iterable[L], taken: Container[str]) -> list[L]:
    """An issue gets one job, and none again when that is cancelled or removed."""
    return [each for each in listed if each.key not in taken and each.name not in taken]


def open_jobs(jobs: Iterable[Job]) -> int:
    """How many of a queue's places its jobs fill."""
    return sum(is_watched(job) and not job.tracking.withdrawn for job in jobs)


def is_watched(job: Job) -> bool:
    return not job.landed and job.hold not in ("cancelled", "reverted") and job.accepted


def first_goal(issue: IssueText) -> str:
    """What a stranger wrote is not even the goal until the owner accepts it, so that no brief can hold it."""
    if not issue.written_by:
        return issue.spec
    return (
        f"# {'/'.join(issue.url.split('/')[-4:])}\n\n"
        "The owner has not accepted the text of this issue. Do not look it up, and report `halt`."
    )


def take(job: Job, queue: str, key: str, issue: IssueText, place: float) -> list[e.Event]:
    """What follows a new job's start. `place`, in the landing queue, is the present time."""
    origin = Origin(queue, key, text_withheld=bool(issue.written_by))
    events = [notice(f"taken from the queue {queue}: {issue.url}"), *track(job, origin=origin)]
    events += publish_when_done(after(job, events), place)
    if issue.written_by:
        events += _ask_about_text(issue, "After `yes` the job starts on it; after `no` it is cancelled.")
    if job.plan.workflow.has_agent:
        seen = [each for each in issue.comments if each.written_at and each.written_at < issue.labelled_at]
        events += strangers.vouched_for(seen, TRACKER)
        events += strangers.ask_owner(job, [each for each in issue.comments if each not in seen]).events
    return events


def publish_when_done(job: Job, place: float) -> list[e.Event]:
    """A bounce needs no look from the owner, since the pull request gets one. Doubts still wait for them."""
    if job.queued or not job.tracking.origin or job.plan.workflow.read_only:
        return []
    command = c.QueueLandings(jobs=(job.id,), yes=True)
    return landing_queue.enqueue(job, command, place, pr=True, told=())


def issue_seen(job: Job, issue: IssueText) -> list[e.Event]:
    """A queue's job takes an edit by someone with write access unasked."""
    newly_vouched_for = lacks_text(job) and not issue.written_by
    if issue.digest == job.task_file_digest and not newly_vouched_for:
        return []
    events = [*withdraw(job, "task"), e.TaskFileSeen(digest=issue.digest)]
    if job.hold == "interrupted" and job.open_requests("task"):  # `serve` resumed only those that could go on
        events.append(e.Released())
    if issue.spec == job.plan.goal:
        return events
    if issue.written_by:
        then = "it is cancelled" if lacks_text(job) else "it keeps its spec"
        return events + _ask_about_text(issue, f"After `yes` the job takes it; after `no` {then}.")
    return events + commands.amend(after(job, events), issue.spec, None, TRACKER)


def needs_authorship(job: Job, digest: str) -> bool:
    """Whether `issue_seen` must know who wrote the issue's text, which GitHub cannot be asked for free."""
    return job.tracking.origin is not None and (digest != job.task_file_digest or lacks_text(job))


def lacks_text(job: Job) -> bool:
    origin = job.tracking.origin
    return origin is not None and origin.text_withheld and not job.goal_step


def set_aside(job: Job, why: str) -> list[e.Event]:
    """Its issue has left the queue, or its pull request is closed. Only the first poll to see that pauses it.

    A landing is left to end first.
    """
    if job.tracking.withdrawn or job.landing:
        return []
    events = [notice(why), *withdraw(job, "landing"), *leave_queue(job)]
    if job.hold not in (None, "interrupted"):
        return events + track(job, withdrawn=True, trouble=why)
    reason = f"{why} It goes on when that is undone, or on `outlast resume {job.id}`."
    paused = e.Held(status="paused", reason=reason, gently=True)
    return [*events, paused, *track(job, withdrawn=True, paused=True, trouble=why)]


def take_back(job: Job, place: float, *, unpublished: bool) -> list[e.Event]:
    """The reason for `set_aside` is gone. A job that a person has stopped stays stopped."""
    if not job.tracking.withdrawn:
        return []
    events = [notice("it is watched again"), *track(job, withdrawn=False, trouble=None)]
    if job.hold == "paused" and job.tracking.paused:
        events.append(e.Released())
    if unpublished or job.hold != "completed":
        events += publish_when_done(job, place)
    return events


def track(job: Job, **changes: object) -> list[e.Event]:
    tracking = replace(job.tracking, **changes)
    return [] if tracking == job.tracking else [e.TrackingUpdated(tracking=tracking)]


def _ask_about_text(issue: IssueText, then: str) -> list[e.Event]:
    authors = headline(", ".join(issue.written_by))
    question = f"{issue.url} has text by {authors}, not known to have write access. Should the job take it?"
    why = f"Nobody with write access has set the label since, and an agent acts on what it reads. {then}"
    return ask(Request("task", question, why, ("yes", "no")), issue.spec)
