"""One look at a job's pull request, which does what `sync` would be typed for."""

import time

from ...adapters.trackers import PullRequest
from ..core import queues, watching
from ..core.job import Job
from ..protocol.types import Refusal
from ..store import queues as stored
from .handlers import trackers
from .handlers.context import CommandContext
from .runner import JobRunner


async def take_back(context: CommandContext, runner: JobRunner) -> None:
    unpublished = await _has_worked_since(context, runner.job, _published_at(runner.job))
    await context.jobs.when_idle(runner.job.id)
    trackers.apply_any(context, runner, queues.take_back(runner.job, time.time(), unpublished=unpublished))


async def check_pull_request(
    context: CommandContext, runner: JobRunner, pull: PullRequest | None, every: float
) -> list[str]:
    """`pull` is open, or None if the job has yet to publish one. Gives what the account may not read of it."""
    if watching.publication_failed(runner.job):
        await _publish_again(context, runner, pull, every)
    elif watching.is_at_rest(runner.job) and not await _publish_further_work(context, runner) and pull:
        return await _take_remarks(context, runner, pull)
    return []


async def note_merge(context: CommandContext, runner: JobRunner, pull: PullRequest) -> None:
    if runner.job.attempt or not runner.job.hold:  # what is to become of this work is asked when it is done
        return
    await trackers.fetch_base(context, runner.job, pull.base)
    try:
        await trackers.note_merge(context, runner.job.id, pull)
    except Refusal as refusal:
        trackers.apply_any(context, runner, watching.trouble(runner.job, str(refusal)))


async def _publish_again(
    context: CommandContext, runner: JobRunner, pull: PullRequest | None, every: float
) -> None:
    if not watching.publish_again(runner.job, time.time(), every):
        return
    pushed = await trackers.pushed_by_others(context, runner.job, pull) if pull else None
    await context.jobs.when_idle(runner.job.id)
    events = watching.publish_again(runner.job, time.time(), every, pushed)
    trackers.apply_any(context, runner, events)


async def _publish_further_work(context: CommandContext, runner: JobRunner) -> bool:
    """The agent may have worked again because its owner said something, or accepted a comment."""
    job = runner.job
    if not job.tracking.origin:
        return False
    queued_at = await context.read(lambda reader: stored.last_queue_step(reader, job.id))
    if not await _has_worked_since(context, job, max(queued_at, _published_at(job))) or runner.job is not job:
        return False
    return trackers.apply_any(context, runner, queues.publish_when_done(job, time.time()))


async def _take_remarks(context: CommandContext, runner: JobRunner, pull: PullRequest) -> list[str]:
    new, unreadable = await trackers.new_remarks(context, runner.job, pull.url)
    latest = await trackers.read_pull(context, runner.job) if new else None  # they may be of a newer head
    pushed = await trackers.pushed_by_others(context, runner.job, latest) if latest else None
    await context.jobs.when_idle(runner.job.id)
    events = watching.take_remarks(runner.job, new, time.time(), pushed)
    trackers.apply_any(context, runner, events)
    return unreadable


async def _has_worked_since(context: CommandContext, job: Job, step: int) -> bool:
    return await context.read(lambda reader: stored.agent_worked_since(reader, job.id, step))


def _published_at(job: Job) -> int:
    return job.pull.step if job.pull else 0
