"""Waiting for a job's parents or parts to finish."""

from ...core import dependencies
from ...core.events import Event
from ...core.job import Job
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
        return _wait(runner, [], awaited)
    await jobs.commit_edits(awaited)
    stale = await runner.live.read(lambda reader: relations.stale_among(reader, awaited))
    await jobs.commit_edits([other for changed in stale.values() for other in changed])
    if runner.job.seq != job.seq:  # a command has come meanwhile
        return []
    for number, changed in stale.items():
        other = jobs.state_of(number)
        if other and (parents := dependencies.later_work(other, map(jobs.state_of, changed))):
            if unfinished := dependencies.delaying_catch_up(other, parents):
                return _wait(runner, unfinished, [*unfinished, number, *awaited])
            await _catch_up(jobs, jobs.runner(number), parents, runner.live.env)
            return []
    runner.live.append([*dependencies.wait_behind(job, []), *decide()])
    return []


def _wait(runner: JobRunner, behind: list[int], awaited: list[int]) -> list[int]:
    runner.live.append(dependencies.wait_behind(runner.job, behind))
    return list(dict.fromkeys(awaited))


async def _catch_up(jobs: Jobs, stale: JobRunner, parents: list[Job], env: dict[str, str]) -> None:
    """A stale job would bring along work that its own parents have since replaced."""
    jobs.shared.envs.setdefault(stale.job.id, env)
    stale.apply(dependencies.catch_up(stale.job, parents))
    await stale.settled()
    if stale.job.refusal and dependencies.is_finished(stale.job):  # or it would be tried for ever
        raise dependencies.not_caught_up(stale.job)
