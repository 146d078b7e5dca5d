"""The last look at a queued job's issue, just before its commit is made.

It may have been queued hours ago, and polls leave a landing alone. So this is where an edit or a closing stops it.
"""

from dataclasses import replace

from . import doubts, landing_queue
from . import events as e
from .doubts import Doubt
from .job import Job
from .steps import back_to


def is_due(job: Job) -> bool:
    """An unfinished job lands only on a command, which has just read the issue."""
    landing = job.landing
    if not (landing and job.queued and job.plan.issue):
        return False
    return job.phase == "commit" and landing.rest.status == "completed" and not landing.issue_read


def step_out(job: Job) -> list[e.Event]:
    """The landing is given up. The job keeps its place, and this counts as no bounce."""
    assert job.landing and job.queued
    entry = replace(job.queued, merged_at=None, tries=max(job.queued.tries - 1, 0))
    return [e.LandingUpdated(landing=None), *back_to(job.landing.rest), e.QueueUpdated(entry=entry)]


def go_on(job: Job) -> list[e.Event]:
    assert job.landing
    return [e.LandingUpdated(landing=replace(job.landing, issue_read=True))]


def unreadable(job: Job, doubt: Doubt) -> list[e.Event]:
    assert job.queued
    if doubt.id in job.queued.answered:
        return go_on(job)
    return [*step_out(job), *doubts.tell(job, [doubt]), *landing_queue.ask_owner(job, [str(doubt)])]
