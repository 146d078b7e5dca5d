"""`rm`, which deletes a job, and `gc`, which clears away only its worktree."""

from collections.abc import Sequence

from ..protocol.text import count, headline
from ..protocol.types import ENDED, LeftOut, NeedsConfirmation, Refusal
from . import events as e
from .caches import is_cache
from .change import JobChange
from .checkpoint import Change, list_paths
from .job import Job
from .landing import leave_queue
from .state import Operation, PriorHold
from .steps import drop_landing, notice

MOST_NAMED = 20


def confirm_loss(
    job: Job, change: JobChange, late: Sequence[Change], *, has_worktree: bool, moved_aside: bool
) -> None:
    """Ask first, if deleting the job would destroy something. The question names all of it."""
    losses: list[str] = []
    if job.attempt or not job.hold:
        losses.append("is at work")
    if change.files and not is_over(job):
        losses.append(f"has unlanded work in {count(len(change.files), 'file')}")
    if late:
        losses.append(f"has changes to {list_paths(late)} that came too late to land")
    if lost := _only_copies(change, has_worktree=has_worktree):
        losses.append(f"has the only copy of {_listed(lost)}")
    if moved_aside:
        losses.append(f"has files that were moved to {job.plan.place.folder}/aside")
    if losses:
        raise NeedsConfirmation(f"Job {job.id} {', and '.join(losses)}. Deleting it cannot be undone.")


def require_nothing_left_out(job: Job, change: JobChange, late: Sequence[Change]) -> None:
    """Only a person who has been told, by `rm`, lets go of what could not land."""
    reasons = [f"for what cannot land: {_listed(change.left_out)}"] if change.left_out else []
    if late:
        reasons.append(f"since {list_paths(late)} changed too late to land")
    if reasons:
        raise Refusal(
            f"its worktree {job.plan.place.worktree} is kept, {', and '.join(reasons)}. "
            f"Take what you want from it, and `outlast rm {job.id}` deletes the rest"
        )


def worth_keeping(change: JobChange) -> list[str]:
    """What changed while a check ran may be what a person saved in that moment."""
    return [path for path in change.byproducts if not is_cache(path)]


def remove(job: Job, *, force: bool) -> list[e.Event]:
    operation = Operation("remove", rest=PriorHold(job.hold or "paused", job.reason), force=force)
    return [
        *drop_landing(job),
        *leave_queue(job),
        e.OperationSet(operation=operation),
        e.Held(status="cancelled"),
    ]


def not_removed(job: Job, *, force: bool) -> Refusal:
    """The worker has found something in the worktree that no checkpoint holds, or has failed."""
    return Refusal(job.refusal) if force else NeedsConfirmation(job.refusal)


def removed() -> list[e.Event]:
    return [e.OperationSet(operation=None)]


def clear_if_unwanted(job: Job) -> list[e.Event]:
    """Remove a worktree that nobody is expected to want again. It can always be rebuilt."""
    answered = job.status == "completed" and job.plan.workflow.read_only
    if job.status in ENDED and (job.landed or answered or job.status == "cancelled"):
        return [e.OperationSet(operation=Operation("clear"))]
    return []


def is_over(job: Job) -> bool:
    """Return whether the job has no work left that could still land."""
    return bool(job.landed) or job.plan.workflow.read_only


def cleared(notices: list[str], left: tuple[str, ...] = (), was_left: tuple[str, ...] = ()) -> list[e.Event]:
    """`left` names the workers that could not be reached. Another try in vain is no news."""
    removed, over = notice("removed the worktree", "\n".join(notices)), e.OperationSet(operation=None)
    if left != was_left:
        return [removed, e.WorktreesLeft(workers=left), over]
    return [over] if left else [removed, over]


def left_on(job: Job, worker: str, why: str) -> str:
    again = " `outlast gc` tries again." if job.operation and job.operation.kind == "clear" else ""
    return f"The worktree on {worker} is left, under remote/ in its state folder: {why}.{again}"


def _only_copies(change: JobChange, *, has_worktree: bool) -> list[LeftOut]:
    """Checkpoints hold the files of another repository, and of the rest only the names."""
    return [each for each in change.left_out if has_worktree or each.reason in ("submodule", "repository")]


def _listed(left_out: Sequence[LeftOut]) -> str:
    more = f" and {len(left_out) - MOST_NAMED} more" if len(left_out) > MOST_NAMED else ""
    return ", ".join(headline(str(each)) for each in left_out[:MOST_NAMED]) + more
