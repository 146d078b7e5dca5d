"""Waiting for a job's parents or parts to finish."""

from ...core import dependencies
from ...core.job import Job
from ..jobs import Jobs
from ..runner import JobRunner


async def await_jobs(jobs: Jobs, runner: JobRunner) -> list[int]:
    def others() -> dict[int, Job | None]:
        return {other: jobs.state_of(other) for other in runner.job.waits_for}

    if not dependencies.when_ready(runner.job, others()):
        return runner.job.waits_for
    seen = runner.job.seq
    await jobs.commit_edits(runner.job.waits_for)
    if runner.job.seq == seen:  # or else a command has come meanwhile
        runner.live.append(dependencies.when_ready(runner.job, others()))
    return []
