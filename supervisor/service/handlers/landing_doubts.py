"""Gathers all that a person must be told before a job lands. `core/doubts.py` says what counts as a doubt."""

from collections.abc import Container
from dataclasses import replace
from typing import NamedTuple

from ...bundle.acceptance import acceptance_text
from ...core import doubts, landing_queue
from ...core.change import JobChange
from ...core.doubts import Doubt
from ...core.job import Job
from ...protocol import commands as c
from ...store import doubts as facts
from ...store.change import change_at
from ...store.reader import Reader
from .context import CommandContext


class Found(NamedTuple):
    change: JobChange  # that the doubts are about
    doubts: list[Doubt]
    parents_on_their_way: list[int]  # which are no doubt, since the landing waits for them


async def find(context: CommandContext, job: Job, command: c.Land, together: Container[int] = ()) -> Found:
    """`together` are the jobs that are about to be queued with this one."""
    change, found, unlanded = await context.read(lambda reader: _read(reader, context, job, command))
    parents = filter(None, map(context.jobs.state_of, unlanded))
    coming = [
        each.id for each in parents if each.id in together or each.landed or landing_queue.is_on_its_way(each)
    ]
    return Found(
        change, [*found, *doubts.about_parents([each for each in unlanded if each not in coming])], coming
    )


def _read(
    reader: Reader, context: CommandContext, job: Job, command: c.Land
) -> tuple[JobChange, list[Doubt], list[int]]:
    change, envs = change_at(reader, job.id), (context.env, context.shared.envs.get(job.id, {}))
    of_change = facts.change_facts(reader, job, change, *envs)
    if command.keep_commits:
        in_history = facts.commits_with_secrets(reader, job, *envs)
        of_change = replace(of_change, with_secrets=[*of_change.with_secrets, *in_history])
    found = [
        *([] if job.accepted else [Doubt(f"{acceptance_text(reader, job)}\n")]),
        *doubts.about_job(job, failed_report=facts.failed_report(reader, job.id)),
        *doubts.about_parts(job, facts.part_facts(reader, job)),
        *doubts.about_change(job, of_change),
    ]
    return change, found, facts.unlanded_parents(reader, job)
