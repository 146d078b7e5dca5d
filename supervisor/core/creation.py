"""The first events of a job: one that is run, adopted, forked, or follows up one that has landed."""

from collections.abc import Sequence
from dataclasses import replace

from ..protocol.commands import AdoptedConversation
from ..protocol.text import middle_cut
from ..protocol.types import Note, Refusal, checkpoints_gone
from . import events as e
from .adopted import adopted_steps
from .job import Job
from .plan import Agent, Plan
from .steps import OUTLAST, control, inherited, note
from .swap import hand_over


def run(plan: Plan, worker: str, adopted: AdoptedConversation | None, author: str) -> list[e.Event]:
    events: list[e.Event] = [_start(plan)]
    if adopted:
        events += adopted_steps(adopted, author)
    return [*events, e.WorkerChosen(worker=worker)]


def part(plan: Plan, whole: Job) -> list[e.Event]:
    """The whole may have been stopped while this was being made."""
    held = [e.Held(status=whole.hold)] if whole.hold else []
    return [_start(plan), e.WorkerChosen(worker=whole.worker), *held]


def rival_plan(plan: Plan, first: Job) -> Plan:
    """The jobs of a race share a ledger, as forks do, so that only one of them has each effect."""
    return replace(plan, races=first.id, ledger=first.ledger)


def follow_up(plan: Plan, landed: Job, result: str, notes: Sequence[Note]) -> list[e.Event]:
    """It starts with what the landed job had learnt."""
    fate = "landed and was reverted" if landed.hold == "reverted" else "landed"
    story = (
        f"This follows job {landed.id}, which {fate}. Its goal: {middle_cut(landed.plan.goal, 700)}\n"
        f"Its result: {middle_cut(result, 700)}"
    )
    events = [_start(plan), *note("done", story, OUTLAST, person=False)]
    return [*events, *inherited(notes), e.WorkerChosen(worker=landed.worker)]


def fork_plan(source: Job, repo: str) -> Plan:
    """`source` is the job as it stood at the forked step, and `repo` its checkout now. A fork shares its ledger."""
    if source.head is None:
        raise Refusal(
            f"Job {source.id} had no checkpoint at step {source.step}. Fork a later step, or run it anew."
        )
    place = replace(source.plan.place, repo=repo)
    return replace(source.plan, place=place, ledger=source.ledger, part_of=None, races=None)


def require_forkable(source: Job) -> None:
    """`source` is the job as it is now. Its removal takes away commits that a fork needs."""
    if source.operation and source.operation.kind == "remove":
        raise Refusal(f"Job {source.id} is being deleted, so it cannot be forked.")
    if source.checkpoints_freed:
        raise checkpoints_gone(source.id, source.landed)


def fork(source: Job, agent: Agent, worker: str, message: str | None, author: str) -> list[e.Event]:
    """What follows the copied history."""
    title = f"fork of job {source.id} at step {source.step}, on {agent.name}"
    events: list[e.Event] = [e.Forked(source=source.id), control("fork", title, agent=agent.name)]
    events += hand_over(source, source.progress, agent)
    if message:
        events += note("feedback", message, author, person=True)
    return [*events, e.Released(), e.WorkerChosen(worker=worker)]


def _start(plan: Plan) -> e.StepOpened:
    return control("start", f"start: {plan.title}", plan.goal)
