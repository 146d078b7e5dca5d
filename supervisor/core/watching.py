"""What a poll of its pull request does to a job, with nobody present."""

from collections.abc import Sequence

from ..protocol.text import count
from . import events as e
from . import pull_requests, queues, strangers, sync
from .fold import after
from .job import Job
from .queues import track
from .steps import notice, withdraw
from .strangers import MaskedRemark
from .workflow import Stage

MOST_TRIES = 3  # times that a publication which failed is tried again, before it is left to the owner


def is_at_rest(job: Job) -> bool:
    """Remarks gather while it works, and reach the agent together."""
    return job.status == "completed" and not job.landing and not job.tracking.withdrawn


def round_limit(job: Job) -> int:
    """As many as the workflow gives its own checks and reviews."""
    limits = [stage.max_rounds for stage in job.plan.workflow.stages if stage.on_fail]
    return max(limits, default=Stage.max_rounds)


def has_rounds_left(job: Job) -> bool:
    return job.tracking.rounds < round_limit(job)


def take_remarks(
    job: Job, new: Sequence[MaskedRemark], place: float, pushed: str | None = None
) -> list[e.Event]:
    """Only a queue's job updates its pull request unasked.

    `place` is the present time, and `pushed` a commit that others have pushed to the pull request.
    """
    if not is_at_rest(job) or not job.plan.workflow.has_agent:
        return []
    if all(each.stranger for each in new):
        return strangers.ask_owner(job, new).events
    if not has_rounds_left(job):
        rounds = count(job.tracking.rounds, "round")
        return trouble(
            job, f"Its pull request has more feedback after {rounds}. `outlast sync {job.id}` takes it."
        )
    events = track(job, rounds=job.tracking.rounds + 1, trouble=None)
    events += pull_requests.take_remarks(job, new).events
    events += queues.publish_when_done(after(job, events), place)
    return events + _merge(after(job, events), pushed)


def synced_by_person(job: Job) -> list[e.Event]:
    """That starts the rounds afresh."""
    return [] if job.tracking.withdrawn else track(job, rounds=0, trouble=None)


def trouble(job: Job, why: str) -> list[e.Event]:
    """The owner is told once, however many polls find it."""
    return [] if job.tracking.trouble == why else [notice(why, why, ok=False), *track(job, trouble=why)]


def publication_failed(job: Job) -> bool:
    """Whether the landing queue has asked its owner to try again. A doubt is theirs alone to answer."""
    return bool(job.tracking.origin) and any(
        each.text == job.refusal for each in job.open_requests("landing")
    )


def publish_again(job: Job, now: float, every: float, pushed: str | None = None) -> list[e.Event]:
    """GitHub or the network may be back. Each wait is four times the last."""
    tracking = job.tracking
    due = tracking.tried_at + every * 4**tracking.tries
    if not publication_failed(job) or tracking.tries >= MOST_TRIES or (tracking.tries and now < due):
        return []
    events = [*track(job, tries=tracking.tries + 1, tried_at=now), *withdraw(job, "landing")]
    return events + _merge(after(job, events), pushed)


def _merge(job: Job, pushed: str | None) -> list[e.Event]:
    """Or the next push would be refused, since it would drop that commit."""
    return sync.begin(job, None, pushed, of_pull=True) if pushed else []
