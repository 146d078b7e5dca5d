"""Beginning the landing of a queued job that is finished, and waiting for a landing's turn."""

from collections.abc import Sequence

from ...core import landing, landing_queue
from ...core.landing import InLine
from ...protocol.commands import Caller
from ..handlers import landing_doubts
from ..handlers.context import CommandContext
from ..handlers.landing import pull_and_message
from ..jobs import Jobs
from ..runner import JobRunner


async def join_line(jobs: Jobs, runner: JobRunner) -> list[int]:
    job, entry = runner.job, runner.job.queued
    assert entry
    context = CommandContext(jobs, Caller(user=job.plan.owner, env=runner.live.env))
    command = landing_queue.as_command(job)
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
