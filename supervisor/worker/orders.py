"""Carries out the orders that are no attempt. They are not stopped half-way, and each is safe to give again."""

import asyncio
import shlex
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from ..core import events as e
from ..core import recording, steps
from ..core.checkpoint import path_text
from ..protocol import messages as m
from ..protocol.types import LOCAL
from ..sandbox.job_sandbox import APPROVED
from ..system import faults, job_git
from ..system.pins import Pin
from ..workspace import git_queries, landing
from ..workspace.merge import MergeResult
from ..workspace.pushes import approved_push_env
from ..workspace.users_files import UsersFiles
from ..workspace.workspace import Workspace
from ..workspace.worktree import HOOK_DUE, REBUILT
from .context import WorkerContext
from .programs import in_shell
from .setup_teardown import copy_files, remove_worktree


async def open_worktree(context: WorkerContext, order: m.OpenWorktree) -> m.WorktreeOpened:
    recorder, stored = context.recorder, order.stored
    await context.packs.unpack()
    if recorder.is_open_as(order):
        await recorder.in_workspace(Workspace.refresh)
        await recorder.checkpoint()
        return m.WorktreeOpened(built=False)
    left = order.left if context.worktree.exists() else None
    notices = await recorder.open(context.paths, order.model_copy(update={"stored": left or stored}))
    if left and stored:
        notices += await recorder.in_workspace(lambda workspace: workspace.catch_up(left, stored))
    await recorder.in_workspace(lambda workspace: workspace.pin(order.pins))
    if stored:
        scanned = await recorder.scan(full=True)
        found = [scanned] if scanned.changes or scanned.git else []
        await recorder.in_workspace(Workspace.remove_placeholders)  # the last worker may have been killed
    else:
        if order.carry:
            notices += await recorder.in_workspace(Workspace.carry)
        found = await _first_scan(context, order)
    if order.moving:  # only now, since it is the scan that moves the job's branch in the user's repository
        where = "back here" if context.worker_name == LOCAL else f"on {context.worker_name}"
        await recorder.record(
            e.WorktreeEntered(worker=context.worker_name), steps.notice(f"the files are {where}")
        )
        notices = [notice for notice in notices if notice != REBUILT]  # that is what arriving is
    if found or notices:
        await recorder.record(*found, *map(steps.notice, notices))
    return m.WorktreeOpened(built=recorder.workspace.built)


async def _first_scan(context: WorkerContext, order: m.OpenWorktree) -> list[e.Checkpointed]:
    found = await context.recorder.scan(full=True)
    worktree = job_git.trusted_location(context.paths.folder, bytes(context.worktree))
    dirty = await asyncio.to_thread(git_queries.status, worktree) if order.carry else {}
    return recording.first_checkpoint(found, {path_text(path) for path in dirty}, set(order.adopted_files))


async def prepare_files(context: WorkerContext, order: m.CopyFiles) -> m.FilesCopied:
    """Copy the ignored files, and in a new worktree run the user's post-checkout hook, as git would."""
    copied = await copy_files(context, order)
    due = context.folder / HOOK_DUE
    if due.exists():
        if command := await context.recorder.in_workspace(Workspace.post_checkout_hook):
            # By way of a shell, since git runs a hook that has no `#!` line too.
            hook = in_shell(shlex.join(command))
            code, output = await context.programs.run_outside_attempt(hook, context.worktree, {})
            title = "the post-checkout hook failed" if code else "ran the post-checkout hook"
            mask = context.masker()
            ran = steps.notice(title, mask(output), ok=code == 0)
            await context.recorder.checkpoint(ran, full=True, made_by="setup")
        due.unlink()
    return copied


async def restore_files(context: WorkerContext, order: m.RestoreFiles) -> m.FilesRestored:
    recorder = context.recorder
    await recorder.in_workspace(lambda workspace: workspace.pin(order.pins))
    notices = await recorder.in_workspace(lambda workspace: workspace.restore(order.before, order.target))
    return m.FilesRestored(found=await recorder.scan(full=True), notices=notices)


async def record_files(context: WorkerContext, order: m.RecordFiles) -> m.FilesRecorded:
    await context.recorder.checkpoint(full=True)
    return m.FilesRecorded()


async def commit_work(context: WorkerContext, order: m.CommitWork) -> m.WorkCommitted:
    recorder = context.recorder
    if conflicts := await recorder.in_workspace(Workspace.open_conflicts):
        return m.WorkCommitted(notices=[], conflicts=conflicts)
    left_out = await recorder.in_workspace(lambda workspace: workspace.commit(order.message, order.paths))
    faults.reach("worker.committed")
    found = await recorder.scan(full=False)
    if found.git or found.changes or left_out:
        title = f"commit {found.git.head[:8]}" if found.git else "nothing to commit"
        await recorder.record(
            steps.control("commit", "; ".join([title, *left_out]), "\n".join(left_out)), found
        )
    return m.WorkCommitted(
        notices=left_out, conflicts=await recorder.in_workspace(Workspace.committed_markers)
    )


async def merge_branch(context: WorkerContext, order: m.MergeBranch) -> m.BranchMerged:
    return await _merge(context, lambda workspace: workspace.merge(order.onto, order.tip, order.pushed))


async def merge_job(context: WorkerContext, order: m.MergeJob) -> m.BranchMerged:
    return await _merge(
        context,
        lambda workspace: workspace.merge_job(order.job, order.head, order.since, as_base=order.as_base),
    )


async def _merge(context: WorkerContext, run: Callable[[Workspace], MergeResult]) -> m.BranchMerged:
    recorder = context.recorder
    merge = await recorder.in_workspace(run)
    found, own = await recorder.scan(full=False), await recorder.in_workspace(Workspace.differing_from_base)
    if saved := await recorder.in_workspace(lambda workspace: workspace.saved_during_merge(found.changes)):
        await recorder.record(e.Checkpointed(changes=saved))
    changes = tuple(change for change in found.changes if change not in saved)
    merged = tuple(change.path for change in changes if change.path in own)
    return m.BranchMerged(
        found=found.model_copy(update={"changes": changes, "merged": merged}),
        tip=merge.tip if merge.moved else None,
        conflicts=tuple(merge.conflicts),
        notices=merge.notices,
    )


async def revert_commit(context: WorkerContext, order: m.RevertCommit) -> m.RevertMade:
    return m.RevertMade(
        commit=await asyncio.to_thread(landing.revert, context.paths, order.onto, order.commit, order.base)
    )


async def fast_forward(context: WorkerContext, order: m.FastForward) -> m.FastForwarded:
    moving = asyncio.create_task(
        asyncio.to_thread(
            landing.advance, context.paths, order.onto, order.commit, order.replaceable, order.base
        )
    )
    try:
        arrived, spared, only_staged = await asyncio.shield(moving)
    finally:
        await asyncio.wait([moving])  # even if the supervisor is lost: the user's checkout is half-way
    if arrived and not context.worktree.exists():  # a revert, whose commit was pinned
        await asyncio.to_thread(lambda: Pin(context.paths.repo, context.paths.uid).archive())
    return m.FastForwarded(arrived=arrived, spared=list(spared), only_staged=list(only_staged))


async def save_users_files(context: WorkerContext, order: m.SaveUsersFiles) -> m.UsersFilesSaved:
    def save() -> list[str]:
        files = UsersFiles(context.paths, order.files, context.recorder.load)
        return files.keep_overwritten(order.landed) if order.landed else files.give_back()

    return m.UsersFilesSaved(notices=await asyncio.to_thread(save))


async def undo_effect(context: WorkerContext, order: m.UndoEffect) -> m.EffectUndone:
    # A job that has landed has no worktree any more.
    folder = context.worktree if context.worktree.is_dir() else Path(context.paths.repo)
    env = approved_push_env(context.paths) | {"OUTLAST_EFFECT": order.key}
    code, output = await context.programs.run_outside_attempt(
        in_shell(order.command), folder, env, access=APPROVED
    )
    faults.reach("undo.ran")
    mask = context.masker()
    return m.EffectUndone(code=code, output=mask(output))


HANDLERS: dict[type, Callable[[WorkerContext, Any], Awaitable[m.Result]]] = {
    m.OpenWorktree: open_worktree,
    m.CopyFiles: prepare_files,
    m.RestoreFiles: restore_files,
    m.RecordFiles: record_files,
    m.CommitWork: commit_work,
    m.MergeBranch: merge_branch,
    m.MergeJob: merge_job,
    m.RevertCommit: revert_commit,
    m.FastForward: fast_forward,
    m.SaveUsersFiles: save_users_files,
    m.RemoveWorktree: remove_worktree,
    m.UndoEffect: undo_effect,
}
