"""When a worktree needs its set-up, and when its teardown."""

from dataclasses import replace

from ..protocol.text import digest
from . import events as e
from .job import Job
from .lockfiles import LOCKFILES


def prepared() -> list[e.Event]:
    return [e.WorktreePrepared()]


def skip(job: Job, command: str | None) -> list[e.Event]:
    """The copied files are all that the worktree needs, unless this is empty: then the command must run."""
    if command and not job.plan.workflow.read_only:
        return []
    return [e.SetupChanged(done=True)]


def passed(job: Job, step: int) -> list[e.Event]:
    """The stage's round begins after it, because what it wrote is not the agent's doing."""
    return [e.SetupChanged(done=True), e.StageChanged(progress=replace(job.progress, since=step))]


def after_rebuild(job: Job, worker: str) -> list[e.Event]:
    """A worktree that was made anew has lost what its set-up made."""
    return [e.SetupChanged(done=False)] if job.set_up_on == worker else []


def after_change(files: e.Checkpointed) -> list[e.Event]:
    """Set-up runs again when a restore or a merge has changed a lockfile."""
    changed = any(change.path.rpartition("/")[2] in LOCKFILES for change in files.changes)
    return [e.SetupChanged(done=False)] if changed else []


def follow_settings(job: Job, copied: list[str], command: str | None) -> list[e.Event]:
    """A mended `copy` or `setup` reaches the job before its next agent or check."""
    wanted = digest(ascii((copied, command))) if copied or command else ""
    if wanted == job.setup_digest or job.task.kind not in ("setup", "agent", "check"):
        return []
    return [e.SetupConfigured(digest=wanted)]


def needs_teardown(job: Job, worker: str) -> bool:
    return worker in job.teardown_due and not job.plan.workflow.read_only


def checkout_moved(job: Job, repo: str, common_dir: str) -> list[e.Event]:
    return [e.CheckoutMoved(uid=job.plan.place.uid, repo=repo, common_dir=common_dir)]
