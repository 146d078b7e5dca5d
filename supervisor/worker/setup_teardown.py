"""Sets a worktree up with the checkout's ignored files, and tears it down and removes it.

The set-up command is an attempt, since it can be stopped and is timed: `checks.CommandsWork` runs it.
"""

import asyncio
import os
import shlex
import shutil
from contextlib import suppress

from ..core import events as e
from ..core import steps
from ..core.checkpoint import File, path_bytes, path_text
from ..protocol import messages as m
from ..protocol.text import headline, unicode
from ..workspace import copies, removal, side_refs
from ..workspace.errors import WorkspaceError
from ..workspace.keepsakes import keep, saved_by_hand
from ..workspace.paths import format_paths
from ..workspace.workspace import Workspace
from .context import WorkerContext
from .programs import in_shell

MOST_NAMED = 20


async def copy_files(context: WorkerContext, order: m.CopyFiles) -> m.FilesCopied:
    recorder = context.recorder
    copied = await recorder.in_workspace(lambda workspace: workspace.copy(order.patterns))
    if (
        context.worktree.parent.name == context.folder.name
    ):  # release 0.2 gave a worktree no parent of its own
        context.link_neighbours(context.worktree)
    told = [steps.notice(f"copied from the checkout: {_summarise(copied)}")] if copied else []
    await recorder.checkpoint(*told, made_by="setup")
    return m.FilesCopied()


def _summarise(paths: list[str]) -> str:
    """Name the files, or only their top folders if they are many."""
    if len(paths) > MOST_NAMED:
        paths = sorted({"".join(path.partition("/")[:2]) for path in paths})
    return ", ".join(paths)


async def remove_worktree(context: WorkerContext, order: m.RemoveWorktree) -> m.WorktreeRemoved:
    recorder = context.recorder
    notices: list[str] = []
    if order.left and context.worktree.is_dir():
        opening = m.OpenWorktree(stored=order.left, restoring=None, watch=False, carry=False, pins=set())
        await recorder.open(context.paths, opening)
        await recorder.scan(full=True)  # not recorded, since it belongs to no step
    if recorder.is_open:
        unsaved = await recorder.in_workspace(Workspace.unsaved)
        keepsakes = await recorder.in_workspace(lambda workspace: _keepsakes(context, workspace, order))
        refs = await asyncio.to_thread(side_refs.find, context.paths)
        if order.everything:  # aside/ would go too
            unsaved += map(path_text, [*(refs.names if refs else ()), *keepsakes])
        if unsaved:
            raise WorkspaceError(
                f"its worktree is kept, for what no checkpoint holds: {headline(', '.join(unsaved))}"
            )
        if not order.everything:
            notices += _keep_changed_copies(context)
            notices += await asyncio.to_thread(_put_aside, context, keepsakes)
            notices += await asyncio.to_thread(_keep_refs, context, refs) if refs else []
    # On record before it runs, so that a crash cannot make the teardown run twice.
    await recorder.record(e.TornDown(worker=context.worker_name))
    if order.teardown and context.worktree.is_dir():
        notices += await _tear_down(context, order.teardown)
        if recorder.is_open and not order.everything:
            notices += await asyncio.to_thread(_put_aside, context, await _saved_meanwhile(context))
    if recorder.is_open:
        await recorder.in_workspace(Workspace.close)
        recorder.is_open = False
    freed = await asyncio.to_thread(
        removal.remove, context.paths, everything=order.everything, archive=order.archive, later=order.later
    )
    return m.WorktreeRemoved(freed=freed, notices=notices)


async def _saved_meanwhile(context: WorkerContext) -> list[bytes]:
    """A teardown may take long, and a person may still have the worktree open."""
    with suppress(WorkspaceError):  # the teardown has taken the worktree apart
        found = await context.recorder.scan(full=True)
        return [path_bytes(change.path) for change in found.changes if isinstance(change.after, File)]
    return []


def _keepsakes(context: WorkerContext, workspace: Workspace, order: m.RemoveWorktree) -> list[bytes]:
    by_hand = saved_by_hand(context.paths, workspace.ignored, order.commands_ran)
    return sorted({*map(path_bytes, order.keep), *by_hand}.difference(workspace.copies))


def _put_aside(context: WorkerContext, paths: list[bytes]) -> list[str]:
    """Returns notices."""
    if not paths:
        return []
    folder = str(context.folder / "aside" / "worktree")
    keep(context.paths, paths, folder)
    return [f"No part of the job's change, and kept in {unicode(folder)}: {format_paths(paths)}"]


def _keep_refs(context: WorkerContext, refs: side_refs.SideRefs) -> list[str]:
    """Returns notices."""
    bundle = unicode(str(refs.write_bundle(context.folder / "aside")))
    fetch = f"git fetch {shlex.quote(bundle)} NAME"
    return [f"The job's other git work is kept, and `{fetch}` gets it: {format_paths(refs.names)}"]


def _keep_changed_copies(context: WorkerContext) -> list[str]:
    """Save the copied files that the job has changed, which no checkpoint has. Returns notices."""
    saved: list[str] = []
    checkout, root = os.fsencode(f"{context.paths.repo}/"), os.fsencode(f"{context.worktree}/")
    for path in context.copied_files:
        if copies.is_changed(checkout, root, os.fsencode(path)):
            kept = context.folder / "aside" / "copies" / path
            kept.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(context.worktree / path, kept)
            saved.append(unicode(str(kept)))
    if not saved:
        return []
    return [f"Copied files do not land. These differ from yours, and are kept: {', '.join(saved)}"]


async def _tear_down(context: WorkerContext, command: str) -> list[str]:
    """Run the teardown command. Returns notices."""
    code, output = await context.programs.run_outside_attempt(in_shell(command), context.worktree, {})
    mask = context.masker()
    output = mask(output)
    await context.recorder.record(steps.notice(f"teardown: {mask(command)}", output, ok=code == 0))
    return [f"The teardown failed: {headline(output)}"] if code else []
