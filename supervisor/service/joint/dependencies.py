"""Waiting for a job's parents or parts to finish."""

from ...core import dependencies
from ...core.events import Event
from ...store import landings, relations
from ..jobs import Jobs
from ..runner import JobRunner


async def await_jobs(jobs: Jobs, runner: JobRunner) -> list[int]:
    job, awaited = runner.job, runner.job.waits_for
    deleted = [other for other in awaited if not jobs.state_of(other)]
    landed = await runner.live.read(lambda reader: landings.commits(reader, deleted)) if deleted else {}

    def decide() -> list[Event]:
        return dependencies.when_ready(job, {other: jobs.state_of(other) for other in awaited}, landed)

    if not decide():
        return awaited
    await jobs.commit_edits(awaited)
    if await _catch_up_a_part(jobs, runner):
        return []
    if runner.job.seq == job.seq:  # or else a command has come meanwhile
        runner.live.append(decide())
    return []


async def _catch_up_a_part(jobs: Jobs, whole: JobRunner) -> bool:
    """A stale part would bring along work that its parent has since replaced. The earliest goes first."""
    parts = [part for part in whole.job.waits_for if part in whole.job.part_jobs]
    stale = await whole.live.read(lambda reader: {part: relations.stale(reader, part) for part in parts})
    for number, changed in stale.items():
        part, parents = jobs.state_of(number), list(filter(None, map(jobs.state_of, changed)))
        if part and parents and all(map(dependencies.is_finished, (part, *parents))):
            jobs.shared.envs.setdefault(number, whole.live.env)
            jobs.runner(number).apply(dependencies.catch_up(part, parents))
            return True
    return False
