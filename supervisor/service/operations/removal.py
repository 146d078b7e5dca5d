"""Removing a job's worktrees, here and elsewhere, and for `rm` the job itself."""

from pathlib import Path

from ...core import removal, setup
from ...core.checkpoint import Checkpoint
from ...launch.contract import Unreachable, WorkerError, WorkerLost
from ...protocol import messages as m
from ...protocol.types import LOCAL
from ...store.change import change_at, changed_since_landing, command_times
from ...system import faults
from .. import launchers
from ..connection import WorkerConnection
from ..live_job import LiveJob

REMOTE_TIMEOUT = 30.0  # seconds for a remote worker to arrive, if it is only to remove a worktree


async def clear_worktree(live: LiveJob, worker: WorkerConnection) -> None:
    notices, left = await _remove_worktrees(live, worker)
    live.append(removal.cleared(notices, left, live.job.worktrees_left))


async def delete_job(live: LiveJob, worker: WorkerConnection) -> None:
    await _remove_worktrees(live, worker)
    await worker.close()
    await live.shared.journal.unindex(live.job)
    for draft in live.shared.home.drafts_of(live.job.id):
        draft.unlink(missing_ok=True)
    faults.reach("remove.unrecorded")
    live.append(removal.removed())
    live.delete()


async def _remove_worktrees(live: LiveJob, worker: WorkerConnection) -> tuple[list[str], tuple[str, ...]]:
    """Gives notices, and the workers that could not be reached."""
    assert live.job.operation
    force = live.job.operation.force
    if Path(live.job.plan.place.worktree).exists() and not force:
        await worker.record_files()
        change = await live.read(lambda reader: change_at(reader, live.job.id))
        late = await live.read(lambda reader: changed_since_landing(reader, live.job))
        removal.require_nothing_left_out(live.job, change, late)
    else:
        await worker.close()  # a worker that has the worktree open would scan it
    removed = await _remove(live, worker, LOCAL)
    if live.freed is not None:
        live.freed += removed.freed
    notices, left = list(removed.notices), list[str]()
    for name in sorted({*live.job.stale_worktrees, live.job.files_on} - {LOCAL}):
        try:
            if not launchers.went_with_its_pod(live, name):
                notices += await _remove_remote(live, worker, name, force)
        except (Unreachable, WorkerLost) as error:
            left.append(name)
            notices.append(removal.left_on(live.job, name, str(error) or "no link"))
    live.notices += notices
    return notices, tuple(left)


async def _remove_remote(live: LiveJob, worker: WorkerConnection, name: str, force: bool) -> list[str]:
    """A machine that is away is soon given up."""
    job, left = live.job, None
    if not force:
        left = await live.read(
            lambda reader: reader.checkpoint(job.id, job.stale_worktrees.get(name, job.step))
        )
    try:
        await worker.connect(name, REMOTE_TIMEOUT)
        return (await _remove(live, worker, name, left)).notices
    except WorkerError as error:
        return [f"On {name}, {error}."]
    finally:
        await worker.close()


async def _remove(
    live: LiveJob, worker: WorkerConnection, name: str, left: Checkpoint | None = None
) -> m.WorktreeRemoved:
    job = live.job
    assert job.operation
    teardown = live.settings().teardown if setup.needs_teardown(job, name) else None
    everything = job.operation.kind == "remove"
    archive = name == LOCAL and removal.is_over(job)
    change, times = await live.read(lambda reader: (change_at(reader, job.id), command_times(reader, job.id)))
    order = m.RemoveWorktree(
        teardown=teardown,
        everything=everything,
        archive=archive,
        later=archive and not everything and live.freed is None,
        left=left,
        keep=removal.worth_keeping(change),
        commands_ran=times,
    )
    return await worker.order(order, m.WorktreeRemoved)
