"""Making a job of each part of a split job's plan."""

import asyncio

from ...core import creation, parts
from ...settings import planning
from ...system import faults
from ..jobs import Jobs
from ..runner import JobRunner


async def start_next(jobs: Jobs, runner: JobRunner) -> list[int]:
    """The part's job and the whole's record of it are one transaction, so a crash makes no part twice."""
    live, whole = runner.live, runner.job
    part, env = parts.next_to_start(whole), live.env
    task, _ = await live.read(lambda reader: reader.texts(whole.id, part.step))
    goal, after = parts.goal_of(whole, task), parts.parents_of(whole, part)
    plan = await asyncio.to_thread(planning.plan_part, live.settings(), whole, part, goal, after, env)
    made = await jobs.add(plan, env, lambda job: creation.part(job.plan, live.job))
    faults.reach("part.made")
    jobs.shared.envs[made.job.id] = env
    live.append(parts.started(part, made.job.id))
    return []
