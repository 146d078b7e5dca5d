"""When a job's owner is told that it needs them, and what they are told."""

from dataclasses import dataclass
from typing import Literal

from ..protocol.text import headline
from ..protocol.types import Status
from . import events as e
from .budget import Budget
from .job import Job
from .steps import notice

Kind = Literal["request", "blocked", "completed", "pull_request", "tracker", "budget"]


@dataclass(frozen=True)
class Notification:
    """These fields are the JSON that the user's `notify` command gets."""

    job: int | None  # this and the job's other fields are None for a queue
    title: str
    owner: str | None
    repo: str
    status: Status | None
    stage: str | None
    step: int | None
    request: str | None
    event: Kind
    cause: str | None
    next: str | None  # a command


def due(before: Job, job: Job) -> list[Notification]:
    """What a change of state calls for. What comes of a sync or a landing is told to whoever waits for it."""
    return _of_status(before, job) + _of_tracker(before, job)


def _of_tracker(before: Job, job: Job) -> list[Notification]:
    trouble = job.tracking.trouble
    if trouble and trouble != before.tracking.trouble:
        return [_about(job, "tracker", trouble, f"outlast show {job.id}")]
    if job.tracking.origin and job.pull and not before.pull:
        return [_about(job, "pull_request", f"It has opened {job.pull.url}.", f"outlast diff {job.id}")]
    return []


def _of_status(before: Job, job: Job) -> list[Notification]:
    if (job.status, job.requests) == (before.status, before.requests):  # as at nearly every step
        return []
    found = [
        _about(
            job, "request", f"{new.kind}: {headline(new.text, 400)}", f"outlast inbox {new.name}", new.name
        )
        for new in job.requests
        if new not in before.requests
        and not (job.tracking.tries and new.text == job.refusal)  # a retry failed too
    ]
    awaited = not before.queued and (before.landing or (before.operation and before.operation.kind != "take"))
    in_review = job.tracking.origin and job.pull and job.hold == "completed"  # GitHub tells of its updates
    if job.status == before.status or awaited or in_review:
        return found
    if job.status == "blocked":
        found.append(_about(job, "blocked", job.reason, job.fix))
    if job.status == "completed" and not job.plan.part_of and not before.operation:
        verb = "show" if job.plan.workflow.read_only else "diff"
        found.append(
            _about(
                job, "completed", f"It has completed. {job.reason or ''}".strip(), f"outlast {verb} {job.id}"
            )
        )
    return found


def of_budget(job: Job, budget: Budget) -> Notification:
    """`job` is the first that meets the limit."""
    return _about(job, "budget", budget.reason, "outlast status")


def of_poll(repo: str, title: str, problem: str) -> Notification:
    return Notification(None, title, None, repo, None, None, None, None, "tracker", problem, "outlast status")


def failed(why: str) -> list[e.Event]:
    return [notice(f"notify failed: {why}", ok=False)]


def _about(
    job: Job, event: Kind, cause: str | None, command: str | None, request: str | None = None
) -> Notification:
    plan = job.plan
    return Notification(
        job=job.id,
        title=plan.title,
        owner=plan.owner,
        repo=plan.place.repo,
        status=job.status,
        stage=job.stage.name,
        step=job.step,
        request=request,
        event=event,
        cause=cause,
        next=command,
    )
