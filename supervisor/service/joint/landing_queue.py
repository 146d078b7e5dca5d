"""Beginning the landing of a queued job that is finished, waiting for a landing's turn, and reading its issue."""

from collections.abc import Sequence

from ...core import doubts, landing, landing_queue, queued_issues, queues
from ...core.events import Event
from ...core.fold import after
from ...core.job import Job
from ...core.landing import InLine
from ...protocol.commands import Caller
from ...protocol.types import Refusal
from ..handlers import landing_doubts, trackers
from ..handlers.context import CommandContext
from ..handlers.landing import pull_and_message
from ..jobs import Jobs
from ..runner import JobRunner


async def join_line(jobs: Jobs, runner: JobRunner) -> list[int]:
    job, entry = runner.job, runner.job.queued
    assert entry
    context, command = _as_owner(jobs, runner), landing_queue.as_command(job)
    found = await landing_doubts.find(context, job, command)
    events = landing_queue.hold_back(job, found.change, found.doubts)
    if not events:
        pr, message = await pull_and_message(context, job, command, as_pull=entry.pr)
        line = InLine(entry.place, found.parents_on_their_way)
        events = landing_queue.tried(job, found.doubts)
        events += landing.land(job, command, message, found.change.digest, line, pr)
    if runner.job.seq == job.seq:  # or else a command has come meanwhile
        runner.live.append(events)
    return []


async def await_turn(jobs: Jobs, runner: JobRunner) -> Sequence[int]:
    job = runner.job
    assert job.landing
    parents = {parent: jobs.state_of(parent) for parent in job.landing.after}
    decided = landing_queue.turn(job, parents, (other.job for other in jobs.active))
    if isinstance(decided, landing_queue.Behind):
        return decided.jobs
    runner.live.append(decided)
    return []


async def read_issue(jobs: Jobs, runner: JobRunner) -> list[int]:
    job, leaving = runner.job, queued_issues.step_out(runner.job)
    try:
        news = await _news_of_issue(_as_owner(jobs, runner), after(job, leaving))
        events = [*leaving, *news] if news else queued_issues.go_on(job)
    except Refusal as refusal:
        # `serve` tries a refused landing again, where a doubt would wait for a person.
        if job.tracking.origin:
            raise
        events = queued_issues.unreadable(job, doubts.about_unread_issue(job, str(refusal)))
    if runner.job.seq == job.seq:
        runner.live.append(events)
    return []


async def _news_of_issue(context: CommandContext, job: Job) -> list[Event]:
    """What a poll would do to the job now."""
    origin = job.tracking.origin
    queue = context.settings_of(job).queues.get(origin.queue) if origin else None
    why = await trackers.why_withdrawn(context, job, queue) if queue else None
    if why and (withdrawn := queues.set_aside(job, why)):
        return withdrawn
    return (await trackers.read_own_issue(context, job)).decide(job).events


def _as_owner(jobs: Jobs, runner: JobRunner) -> CommandContext:
    return CommandContext(jobs, Caller(user=runner.job.plan.owner, env=runner.live.env))
