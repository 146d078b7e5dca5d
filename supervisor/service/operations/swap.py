"""The disk's half of a swap, a rewind or a restart: putting the files back to a step."""

from ...core import swap, sync
from ...protocol import messages as m
from ...store import history
from ...system import faults
from ..connection import WorkerConnection
from ..live_job import LiveJob


async def carry_out(live: LiveJob, worker: WorkerConnection) -> None:
    assert live.job.operation
    to = live.job.operation.to
    if to is None:
        live.append(swap.finish(live.job, None))
        return
    await worker.open_worktree()
    files = await restore(live, worker, await mark_start(live), to)
    then = await live.read(lambda reader: history.load(reader, live.job.id, to))
    faults.reach("restore.unrecorded")
    live.append(swap.finish(live.job, swap.Restored(then, files.found, files.notices)))


async def mark_start(live: LiveJob) -> int:
    """Record the step whose files the operation is about to change, and return it."""
    await live.record(swap.mark_start(live.job))
    faults.reach("restore.intended")
    assert live.job.operation and live.job.operation.before is not None
    return live.job.operation.before


async def take_back_merge(live: LiveJob, worker: WorkerConnection) -> None:
    """If a crash has cut the operation's merge short, go back to the files that it began with."""
    assert live.job.operation
    if (before := live.job.operation.before) is not None:
        restored = await restore(live, worker, live.job.step, before)
        live.append(sync.taken_back(restored.found))


async def restore(live: LiveJob, worker: WorkerConnection, before: int, to: int) -> m.FilesRestored:
    job = live.job.id
    start, target = await live.read(
        lambda reader: (reader.checkpoint(job, before), reader.checkpoint(job, to))
    )
    assert start and target
    return await worker.order(m.RestoreFiles(before=start, target=target), m.FilesRestored)
