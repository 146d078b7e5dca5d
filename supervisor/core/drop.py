"""Drop: one step's change, one file's or one hunk is taken out of a job's files, and the rest stays.

It is stored as an operation. The runner stops any attempt, `store/drop.py` works out the new files, and a restore
writes them.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ..protocol.dropping import HunkRange, Unwanted
from ..protocol.text import headline, middle_cut
from ..protocol.types import NeedsConfirmation, Refusal
from . import commands, setup
from . import events as e
from .brief_budget import fenced
from .checkpoint import Change
from .decided import Decided
from .job import Job
from .landing_checks import require_work
from .state import Operation, PriorHold
from .steps import back_to, control, drop_landing, enter_stage, notice, unchecked, withdraw

LONGEST_DIFF = 3_000  # bytes, in what the agent is told


@dataclass(frozen=True)
class Edits:
    """What a drop does to the files as they are."""

    subject: str  # such as "step 12's change"
    changes: Sequence[Change] = ()
    contents: dict[str, bytes] = field(
        default_factory=dict[str, bytes]
    )  # by blob: those that the store lacks
    conflicts: Sequence[str] = ()  # with any, there are no changes
    notices: Sequence[str] = ()


def require_droppable(job: Job, unwanted: Unwanted) -> None:
    require_work(job)
    if bool(unwanted.hunk) == (unwanted.step is not None or bool(unwanted.paths)):
        raise Refusal("Say what to drop: a step, some files, or else one hunk.")
    if unwanted.hunk and unwanted.shown_at is None:
        raise Refusal("A hunk needs the step at which it was shown.")
    if job.landing and not job.hold:
        raise Refusal(f"Job {job.id} is landing. `outlast kill {job.id}` calls that off.")
    if job.attempt and job.task.kind == "effect":
        raise Refusal(f"Job {job.id} is running `{job.task.name}`, which must not be cut off. Wait for it.")


def begin(job: Job, unwanted: Unwanted, author: str) -> list[e.Event]:
    """A paused job stays paused. One that has completed or is blocked is set going, for its checks."""
    require_droppable(job, unwanted)
    prior = PriorHold(job.hold, job.reason) if job.hold in ("completed", "blocked") else None
    stored = e.OperationSet(operation=Operation("drop", author, unwanted=unwanted, rest=prior))
    return [*drop_landing(job), stored, *([e.Released()] if prior else [])]


def hand_to_agent(job: Job, edits: Edits, diff: str, author: str, *, agreed: bool) -> Decided:
    """What comes of a conflict. `diff` is the unwanted change."""
    if not job.plan.workflow.has_agent:
        raise Refusal(conflict(edits))
    if not agreed:
        raise NeedsConfirmation(f"{conflict(edits)} {job.agent.name} can take it out instead.")
    task = (
        f"Take {edits.subject} out of the files, and keep all the later work. "
        f"That has changed the same places in {_listed(edits.conflicts)}. This is what must go:\n\n{_quoted(diff)}"
    )
    when = (
        "" if job.hold in (None, "completed", "blocked") else f", which hears it on `outlast resume {job.id}`"
    )
    told = f"It conflicts with later steps, so it has gone to {job.agent.name}{when}."
    return Decided(commands.give_feedback(job, task, author), [told])


def conflict(edits: Edits) -> str:
    return (
        f"Later steps changed the same places in {_listed(edits.conflicts)}, "
        f"so {edits.subject} cannot be dropped by itself. Nothing has changed."
    )


def refuse(job: Job, why: str) -> list[e.Event]:
    """The files changed between the command and the operation, as a running agent's may."""
    assert job.operation
    return [notice(why, why, ok=False), e.OperationRefused(why=why), *back_to(job.operation.rest)]


def taken_back(files: e.Checkpointed) -> list[e.Event]:
    return [notice("took back a drop that was cut short"), files] if files.changes or files.git else []


def finish(job: Job, edits: Edits, files: e.Checkpointed, diff: str, notices: Sequence[str]) -> Decided:
    """The record's half. `diff` is what the drop did to the files.

    The agent is told by a person's note. Feedback would start it again, only to hear that there is nothing to do.
    """
    operation = job.operation
    assert operation
    told = (
        f"I dropped {edits.subject}. While that stands, do not put it back. It did this:\n\n{_quoted(diff)}"
    )
    events: list[e.Event] = [
        e.OperationSet(operation=None),
        control("drop", f"drop {edits.subject}"),
        files,
        e.NoteAdded(kind="done", text=told, author=operation.author, person=True),
        *withdraw(job, "gate"),  # it showed other files
        *setup.after_change(files),
        *_go_on(job, operation.rest),
        *map(notice, notices),
    ]
    done = f"Dropped {edits.subject}, as step {job.step + 1}. `outlast rewind {job.id} {job.step}` brings it back."
    return Decided(events, [done, *edits.notices, *notices])


def commit_after(job: Job, edits: Edits) -> str | None:
    """The message of a commit to make now, for a job whose agent will not come to make one."""
    return f"Drop {edits.subject}" if job.hold == "completed" or not job.stage.writes else None


def without_hunk(old: bytes, new: bytes, hunk: HunkRange) -> bytes:
    """The new side of a file, with the old side's lines in the hunk's place."""
    old_lines, new_lines = _lines(old), _lines(new)
    was = _span(hunk.old_start, hunk.old_lines, len(old_lines))
    new_lines[_span(hunk.new_start, hunk.new_lines, len(new_lines))] = old_lines[was]
    return b"".join(new_lines)


def _go_on(job: Job, prior: PriorHold | None) -> list[e.Event]:
    if _has_had_final_checks(job, prior):
        progress = replace(job.progress, checks="none", setback=None)
        return [enter_stage(progress, job.plan.workflow.final_checks[0], job.step + 1)]
    return [e.StageChanged(progress=unchecked(job.progress)), *back_to(prior)]


def _has_had_final_checks(job: Job, prior: PriorHold | None) -> bool:
    """Whether it has got as far as them. A job that they have blocked stands at its agent's stage again."""
    workflow = job.plan.workflow
    if not workflow.final_checks:
        return False
    if prior and prior.status == "completed":
        return True
    if prior and job.progress.checks == "failed":
        return all(stage in workflow.tail for stage in workflow.stages if stage.kind == "check")
    return job.stage in workflow.path(workflow.final_checks[0])


def _lines(content: bytes) -> list[bytes]:
    """With their ends. As in git, only a line feed ends a line."""
    return re.findall(rb"[^\n]*\n|[^\n]+", content)


def _span(start: int, lines: int, total: int) -> slice:
    """Git counts from 1, but a side with no lines names the line before it."""
    first = start - 1 if lines else start
    if not 0 <= first <= first + lines <= total:
        raise Refusal("That hunk lies outside the file. Look at the change again.")
    return slice(first, first + lines)


def _listed(paths: Sequence[str]) -> str:
    return headline(", ".join(paths))


def _quoted(diff: str) -> str:
    return fenced(middle_cut(diff, LONGEST_DIFF), "diff")
