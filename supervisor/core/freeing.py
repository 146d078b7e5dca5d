"""`gc --older-than`, which lets go of the checkpoints of landed jobs."""

from collections.abc import Sequence

from ..protocol.text import count, headline
from ..protocol.types import NeedsConfirmation
from . import events as e
from .job import Job
from .steps import notice


def is_candidate(job: Job) -> bool:
    """A reverted job is none: its work is on no branch, and a fork takes it up again."""
    return bool(job.landed) and job.status == "completed" and not job.checkpoints_freed


def why_kept(job: Job, later: Sequence[Job], *, has_worktree: bool) -> str | None:
    """`later` are its forks and dependants. A fork has copies of all that it needs once it has had a worktree."""
    if has_worktree:
        return f"Job {job.id} keeps its checkpoints, since its worktree is still there."
    for other in later:
        if not other.landed and (job.id in other.plan.parents or not other.prepared):
            return f"Job {job.id} keeps its checkpoints, since job {other.id} needs them."
    return None


def confirmation(jobs: Sequence[int], size: int) -> NeedsConfirmation:
    listed = headline(", ".join(map(str, jobs)), 200)
    return NeedsConfirmation(
        f"This frees about {size / 1e6:,.1f} MB, with the checkpoints of {count(len(jobs), 'landed job')} "
        f"({listed}). The trace, the notes and the landed commit stay, but `diff`, `blame`, `bisect`, `fork` "
        "and bundles are then refused. It cannot be undone."
    )


def free() -> list[e.Event]:
    return [notice("freed the checkpoints"), e.CheckpointsFreed()]
