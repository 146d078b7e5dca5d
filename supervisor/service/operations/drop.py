"""The disk's half of a drop: a restore to the files as they are, less what is unwanted."""

from collections.abc import Mapping

from ...core import drop
from ...core.checkpoint import GAPS, Checkpoint, Entry
from ...protocol import messages as m
from ...protocol.types import Refusal
from ...store import diffs
from ...store import drop as stored
from ...system import blobs, faults
from ..connection import WorkerConnection
from ..live_job import LiveJob
from .commit import commit_change
from .swap import mark_start


async def carry_out(live: LiveJob, worker: WorkerConnection) -> None:
    job, operation = live.job.id, live.job.operation
    assert operation and operation.unwanted
    await worker.record_files()
    unwanted, start = operation.unwanted, live.job.step if operation.before is None else operation.before
    try:
        edits = await live.read(lambda reader: stored.edits(reader, job, unwanted, start))
    except Refusal as refusal:
        live.append(drop.refuse(live.job, str(refusal)))
        return
    if edits.conflicts:
        live.append(drop.refuse(live.job, drop.conflict(edits)))
        return
    for blob, content in edits.contents.items():
        live.arriving.add(blob)
        await live.shared.journal.save_blob(blob, blobs.pack(content))
    diff = await live.read(lambda reader: diffs.render(reader, job, edits.changes))
    if operation.before is not None:  # a crash cut it short, and one step must hold the whole drop
        undone = await _write(live, worker, start, {each.path: each.before for each in edits.changes})
        live.append(drop.taken_back(undone.found))
        live.arriving.update(edits.contents)
        faults.reach("drop.taken_back")
    await mark_start(live)
    written = await _write(live, worker, start, {each.path: each.after for each in edits.changes})
    faults.reach("restore.unrecorded")
    live.append_decided(drop.finish(live.job, edits, written.found, diff, written.notices))
    if message := drop.commit_after(live.job, edits):
        await commit_change(live, worker, message)


async def _write(
    live: LiveJob, worker: WorkerConnection, start: int, files: Mapping[str, Entry]
) -> m.FilesRestored:
    """Change only these files. Git stays as it was at the step `start`."""
    job = live.job.id
    now, git = await live.read(lambda reader: (reader.checkpoint(job), reader.git_state(job, start)))
    assert now and git
    # A restore would tell of each gap, though a drop never touches one.
    paths: dict[str, Entry] = {path: entry for path, entry in now.paths.items() if entry not in GAPS}
    order = m.RestoreFiles(before=Checkpoint(now.git, paths), target=Checkpoint(git, {**paths, **files}))
    return await worker.order(order, m.FilesRestored)
