"""Swap, rewind and restart: a job goes on with another agent, from an earlier step, afresh, or elsewhere.

Each is stored as an operation. The runner stops any attempt, restores the files if need be, and asks `finish`.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from ..protocol import commands as c
from ..protocol.text import headline
from ..protocol.types import require_step
from . import commands, dependencies, setup
from . import events as e
from .effects import LedgerEntry
from .job import Job
from .landing_checks import require_unlanded
from .plan import Agent
from .state import Operation, Progress
from .steps import control, drop_landing, enter_stage, note, notice, unchecked, withdraw


@dataclass(frozen=True)
class Restored:
    """What a restore to an earlier step gave."""

    then: Job  # as it stood at that step
    files: e.Checkpointed
    notices: Iterable[str] = ()


def swap(job: Job, command: c.Swap, agent: Agent, worker: str, author: str) -> list[e.Event]:
    operation = Operation("swap", author, to=command.at, agent=agent, message=command.message, on=worker)
    return [*_begin(job, operation), e.Released()]


def rewind(job: Job, command: c.Rewind, author: str) -> list[e.Event]:
    operation = Operation("rewind", author, to=command.at, message=command.message)
    reason = f"Rewound to step {command.at}. `outlast resume {job.id}` continues from here."
    return [*_begin(job, operation), e.Held(status="paused", reason=reason)]


def resume(job: Job, command: c.Resume, worker: str, author: str) -> list[e.Event]:
    """With a step it is a rewind, and with `fresh` or another worker a restart."""
    if command.at is None and not command.fresh:
        plain = commands.resume(job, command.message, author)  # a move is refused wherever this is
        if worker == job.worker:
            return plain
    kind = "restart" if command.at is None else "rewind"
    operation = Operation(kind, author, to=command.at, message=command.message, on=worker)
    return [*_begin(job, operation), e.Released()]


def lasting_effects(job: Job, to: int, active: Iterable[LedgerEntry]) -> list[str]:
    """Notices of what a rewind to that step cannot take back."""
    return [
        f"A rewind cannot take this back: `{headline(entry.effect.command)}` (step {entry.step}, {entry.state})."
        for entry in active
        if entry.job == job.id and entry.step > to
    ]


def mark_start(job: Job) -> list[e.Event]:
    """Note the checkpoint that the operation is about to change. After a crash it stays the same one."""
    assert job.operation
    before = job.step if job.operation.before is None else job.operation.before
    return [e.OperationSet(operation=replace(job.operation, before=before))]


def finish(job: Job, restored: Restored | None) -> list[e.Event]:
    """The record's half of the operation. It is one transaction with the restored files' checkpoint."""
    operation = job.operation
    assert operation
    events: list[e.Event] = [e.OperationSet(operation=None), e.ConversationSet(conversation=None)]
    events += withdraw(job, "call", "write", "question", "gate", "no_result", "effect")
    if restored:
        events += _finish_rewind(job, operation.to, restored)
    if operation.on and operation.on != job.worker:
        events += [
            control("move", f"move {job.worker} → {operation.on}"),
            e.WorkerChosen(worker=operation.on),
        ]
    if agent := operation.agent:
        events.append(control("swap", f"swap {job.agent.name} → {agent.name}", agent=agent.name))
        events += hand_over(job, restored.then.progress if restored else job.progress, agent)
    if operation.message:
        events += note("feedback", operation.message, operation.author, person=True)
    if restored:
        events += map(notice, restored.notices)
    return events


def hand_over(job: Job, progress: Progress, agent: Agent) -> list[e.Event]:
    """A person who names an agent wants it to work, even if the job had got as far as its checks."""
    workflow = job.plan.workflow
    stage = workflow.agent_stage(workflow.stage(progress.stage))
    assigned = e.AgentAssigned(agent=agent, role=job.plan.role(stage))
    if stage is None or workflow.stage(progress.stage).kind == "parts":
        return [assigned]
    since = progress.since if stage.name == progress.stage else job.step
    return [assigned, enter_stage(progress, stage, since)]


def _begin(job: Job, operation: Operation) -> list[e.Event]:
    require_unlanded(job)
    if operation.to is not None:
        require_step(job.id, operation.to, job.step)
    return [*drop_landing(job), e.OperationSet(operation=operation)]


def _finish_rewind(job: Job, to: int | None, restored: Restored) -> list[e.Event]:
    then = restored.then
    step = e.StepOpened(kind="control", subkind="rewind", title=f"rewind to step {to}", parent=to)
    same_checks = then.plan.workflow == job.plan.workflow  # an amendment is not taken back
    progress = then.progress if same_checks else unchecked(then.progress)
    events: list[e.Event] = [step, restored.files, e.StageChanged(progress=progress)]
    events += dependencies.as_before(job, then)
    if then.set_up_on is None:
        return [*events, e.SetupChanged(done=False)]
    return [*events, *setup.after_change(restored.files)]
