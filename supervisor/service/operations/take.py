"""Bringing the work of another job into this one's files: that of a parent, or of one of its parts."""

from dataclasses import replace

from ...core import dependencies, recording, sync
from ...core.events import Checkpointed, Event
from ...core.job import Job
from ...core.state import Taken
from ...protocol import messages as m
from ...store import history, uncommitted
from ...store.reader import Reader
from ...system import faults
from ..connection import WorkerConnection
from ..live_job import LiveJob
from .commit import commit_change
from .swap import mark_start, take_back_merge


async def take_work(live: LiveJob, worker: WorkerConnection) -> None:
    assert live.job.operation
    work = live.job.operation.taking[0]
    await worker.open_worktree()
    await take_back_merge(live, worker)
    story = await live.read(lambda reader: _story(reader, live.job, work))
    if story is None:
        live.append(dependencies.call_off(live.job))
    elif dependencies.starts_from(live.job, work):  # after a crash the restore is simply made again
        order = await live.read(lambda reader: _restore_order(reader, live.job.id, work))
        restored = await worker.order(order, m.FilesRestored)
        live.append(dependencies.work_taken(live.job, restored.found, story))
    else:
        await _merge(live, worker, work, story)


async def _merge(live: LiveJob, worker: WorkerConnection, work: Taken, story: list[Event]) -> None:
    job = live.job
    committed = await commit_change(live, worker, job.plan.title)
    if committed.conflicts:
        live.append(sync.unresolved(live.job, committed.conflicts))
        return
    await mark_start(live)
    earlier = job.taken.get(work.job)
    order = m.MergeJob(
        job=work.job, head=work.head, since=earlier and earlier.head, as_base=work.job in job.plan.parents
    )
    merged = await worker.order(order, m.BranchMerged)
    found = merged.found if earlier else await _with_uncommitted_files(live, worker, work, merged.found)
    faults.reach("take.unrecorded")
    live.notices += merged.notices
    has_setup = bool(live.settings().setup)
    live.append(dependencies.work_taken(live.job, found, story, merged.conflicts, has_setup=has_setup))


async def _with_uncommitted_files(
    live: LiveJob, worker: WorkerConnection, work: Taken, merged: Checkpointed
) -> Checkpointed:
    """Add the user's files that the parent began with to what its merge has changed."""
    job = live.job.id
    recorded = await live.read(lambda reader: reader.checkpoint(job))
    assert recorded
    now = recording.applied(recorded, merged)
    files = await live.read(lambda reader: uncommitted.to_take(reader, job, now, work))
    if not files:
        return merged
    order = m.RestoreFiles(before=now, target=replace(now, paths=now.paths | files))
    restored = await worker.order(order, m.FilesRestored)
    live.notices += restored.notices
    return recording.joined(merged, restored.found)


def _story(reader: Reader, job: Job, work: Taken) -> list[Event] | None:
    """None if the other job has been deleted meanwhile. Of one that was gone before, only the commit is known."""
    if not reader.has(work.job):
        return [] if work.step is None else None
    other = history.load(reader, work.job)
    return dependencies.story_of(job, other, *history.result_and_notes(reader, other))


def _restore_order(reader: Reader, job: int, work: Taken) -> m.RestoreFiles:
    assert work.step is not None
    now, target = reader.checkpoint(job), reader.checkpoint(work.job, work.step)
    assert now and target
    return m.RestoreFiles(before=now, target=dependencies.starting_files(target), pins=reader.pins(work.job))
