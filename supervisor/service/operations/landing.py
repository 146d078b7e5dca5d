"""The phases of a landing that are no attempt, the merge and the fast-forward. Sync and revert share them."""

from functools import partial

from ...core import dependencies, doubts, landing, sync
from ...core.change import JobChange
from ...core.checkpoint import Entry
from ...core.job import Job
from ...protocol import messages as m
from ...store import history
from ...store.change import change_at
from ...store.doubts import change_facts
from ...store.reader import Reader
from ...system import faults
from ..connection import WorkerConnection
from ..live_job import LiveJob
from .commit import commit_change
from .swap import mark_start, take_back_merge


async def merge(live: LiveJob, worker: WorkerConnection) -> None:
    job, operation = live.job, live.job.operation
    assert operation and operation.onto
    await worker.open_worktree()
    await take_back_merge(live, worker)
    read_change = partial(live.read, partial(change_at, job=job.id))
    before = await read_change()
    committed = await commit_change(live, worker, job.plan.title)
    live.notices += committed.notices
    if committed.conflicts:
        live.append(sync.unresolved(live.job, committed.conflicts))
        return
    if await _stop_for_new_doubts(live, before):
        return
    landed_parents = await live.read(partial(_landed_parents, job=job)) if job.taken else []
    await mark_start(live)
    pushed = job.pull.commit if operation.of_pull and job.pull else None
    merged = await worker.order(
        m.MergeBranch(onto=operation.onto, tip=operation.tip, pushed=pushed), m.BranchMerged
    )
    edited = landing.what_changed(before, await read_change(), "the merge")  # which is not on record yet
    live.notices += [*merged.notices, *sync.retargeted(live.job)]
    live.append(sync.merged(live.job, merged.tip, merged.conflicts, merged.found, merged.notices))
    live.append(dependencies.caught_up_by_branch(landed_parents))
    if merged.conflicts:
        return
    if not edited:
        live.append(landing.tree_merged(live.job, before.digest, await read_change()))
    elif live.job.landing:
        live.notices.append(f"{edited}.")
        live.append(landing.begin_again(live.job, edited))


def _landed_parents(reader: Reader, job: Job) -> list[Job]:
    present = (history.load(reader, parent) for parent in job.plan.parents if reader.has(parent))
    return [parent for parent in present if parent.landed]


async def _stop_for_new_doubts(live: LiveJob, change: JobChange) -> bool:
    job = live.job
    if not job.landing or job.landing.tree == change.digest:
        return False
    facts = await live.read(lambda reader: change_facts(reader, job, change, live.env, live.lent_env))
    stopped = landing.stop_for_new_doubts(live.job, doubts.about_change(job, facts))
    live.append(stopped)
    return bool(stopped)


async def make_revert_commit(live: LiveJob, worker: WorkerConnection) -> None:
    job = live.job
    assert job.onto and job.landed
    made = await worker.order(
        m.RevertCommit(onto=job.onto, commit=job.landed, base=job.landed_on), m.RevertMade
    )
    live.append(landing.committed(live.job, made.commit))


async def fast_forward(live: LiveJob, worker: WorkerConnection) -> None:
    job = live.job
    assert job.landing and job.landing.commit
    replaceable: dict[str, Entry] = {}
    if not job.landed:  # the checkout's uncommitted files that the job started with are in the commit
        carried = await live.read(lambda reader: change_at(reader, job.id).carried)
        replaceable = {change.path: change.after for change in carried}
    await live.shared.journal.flush()
    faults.reach("land.intended")
    order = m.FastForward(
        onto=job.landing.onto, commit=job.landing.commit, base=job.landing.base, replaceable=replaceable
    )
    moved = await worker.order(order, m.FastForwarded)
    live.notices += [*landing.spared(moved.spared), *landing.staged_kept(job, moved.only_staged)]
    if moved.arrived:
        await _save_users_files(live, worker, None if job.landed else job.landing.commit)
    live.append(landing.fast_forwarded(live.job, arrived=moved.arrived))


async def _save_users_files(live: LiveJob, worker: WorkerConnection, landed: str | None) -> None:
    files = await live.read(lambda reader: change_at(reader, live.job.id).users_own)
    if files and not live.job.checkpoints_freed:
        saved = await worker.order(m.SaveUsersFiles(files=files, landed=landed), m.UsersFilesSaved)
        live.notices += saved.notices
