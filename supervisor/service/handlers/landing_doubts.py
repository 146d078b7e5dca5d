"""Gathers all that a person must be told before a job lands. `core/doubts.py` says what counts as a doubt."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from ...bundle.acceptance import acceptance_text
from ...core import doubts, landing, landing_queue
from ...core.change import JobChange
from ...core.doubts import Doubt
from ...core.job import Job
from ...protocol import commands as c
from ...protocol.types import NeedsConfirmation
from ...store import doubts as facts
from ...store import links
from ...store.change import change_at
from ...store.reader import Reader
from ..runner import JobRunner
from .context import CommandContext


class Found(NamedTuple):
    change: JobChange  # that the doubts are about
    doubts: list[Doubt]
    parents_on_their_way: list[int]  # which are no doubt, since the landing waits for them


async def find(context: CommandContext, job: Job, command: c.Land, together: Sequence[int] = ()) -> Found:
    """`together` are the jobs that are about to be queued, this one among them."""
    onto, patient = landing.target(job, command.onto), bool(job.queued or together)
    change, found, unlanded = await context.read(lambda reader: _read(reader, context, job, command))
    racers = await context.read(lambda reader: links.racers(reader, job.id))

    def is_coming(parent: Job) -> bool:
        on_its_way = parent.id in together or landing_queue.is_on_its_way(parent, onto, patient=patient)
        return on_its_way or landing_queue.has_landed(parent, onto)

    def is_first(rival: Job) -> bool:
        given_before = rival.id in takewhile(lambda other: other != job.id, together)
        return (given_before and rival.status == "completed") or landing_queue.wins_race(rival, job)

    coming = [each.id for each in map(context.jobs.state_of, unlanded) if each and is_coming(each)]
    found += doubts.about_parents([each for each in unlanded if each not in coming], onto)
    found += doubts.about_race(
        [each.id for each in map(context.jobs.state_of, racers) if each and is_first(each)]
    )
    return Found(change, found, coming)


async def confirm(context: CommandContext, landing_now: Sequence[tuple[JobRunner, Found]]) -> None:
    """Tell the doubts about all these jobs at once. Refuses unless they are answered."""
    questions: list[str] = []
    answered = True
    for runner, found in landing_now:
        answered &= doubts.are_answered(runner.job, found.doubts, yes=context.force)
        if found.doubts:
            questions.append(str(doubts.question(runner.job, found.doubts)))
        await runner.live.record(doubts.tell(runner.job, found.doubts))
    if not answered:
        raise NeedsConfirmation(" ".join(questions))
    context.notices += (
        questions
        if len(landing_now) > 1
        else [str(doubt) for _, found in landing_now for doubt in found.doubts]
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
    return change, found, facts.unlanded_parents(reader, job, landing.target(job, command.onto))
