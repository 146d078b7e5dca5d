"""Removes a job's worktree, and says beforehand what that would destroy."""

import os
from contextlib import suppress

from ..core.checkpoint import GAPS, JobPaths
from ..system import faults
from ..system.git import GitError
from ..system.job_git import trusted_git_folder
from ..system.pins import Pin
from . import branch, linked_worktree, neighbours, submodules
from .errors import WorkspaceError, as_workspace_error
from .files import Tree, git_folder
from .folders import is_folder, move_to_trash, remove_tree
from .paths import is_under, parents
from .repository import Repository
from .worktree import HOOK_DUE

# What the job's folder holds for the worktree alone.
CACHES = (b"manifest", b"manifest.new", b"copies", b"copies.new", HOOK_DUE.encode(), b"installs", b"startup")
GIT_FOLDERS = (b"git", b"git.draft", b"trusted-git", b"settings")


def unsaved(repository: Repository, tree: Tree, nested: list[bytes]) -> list[bytes]:
    """List what exists only in the worktree, and is not merely ignored."""
    root, ours = repository.root, repository.git_dir + b"/modules/"
    foreign = {path for path in nested if not os.path.realpath(git_folder(root + path)).startswith(ours)}
    gaps: dict[bytes, set[bytes]] = {}  # by the repository that might have them
    for path, entry in tree.items():
        if entry in GAPS and not is_under(path, foreign):
            owner = next((folder + b"/" for folder in parents(path) if folder in nested), b"")
            gaps.setdefault(owner, set()).add(path)
    lost = {path for owner, paths in gaps.items() for path in paths - _unmodified_paths(repository, owner)}
    kept = {path for path, entry in tree.items() if entry == "kept"}
    return sorted({*foreign, *lost, *kept, *submodules.with_own_commits(repository)})


def _unmodified_paths(repository: Repository, owner: bytes) -> set[bytes]:
    with suppress(GitError):
        index = repository.index_of(repository.root + owner)
        tracked = {entry.path for entry in index.entries()}
        return {owner + path for path in tracked - index.modified(tracked)}
    return set()


def remove(job: JobPaths, *, everything: bool, archive: bool = False, later: bool = False) -> int:
    """Remove a job's worktree, and return the bytes freed.

    Unless `everything`, the pin and aside/ stay, and `Workspace.open` can rebuild it. With `archive`, the pin
    is no ref any more. With `later`, the files are only moved to the trash.
    """
    with as_workspace_error(f"remove {job.worktree}"):
        freed = _remove_worktree(job, later)
        with suppress(WorkspaceError):  # the repository is gone, and with it all that we had there
            freed += _remove_from_repository(Repository(job), everything, archive)
        folder = os.fsencode(job.folder)
        if everything:
            return freed + remove_tree(folder)
        return freed + sum(remove_tree(folder + b"/" + name) for name in CACHES + GIT_FOLDERS)


def _remove_worktree(job: JobPaths, later: bool) -> int:
    """Rename the worktree away and then delete it, so that nobody ever finds half of it in its place."""
    root, uid = os.path.normpath(os.fsencode(job.worktree)), job.uid.encode()
    trash = os.path.join(os.path.dirname(root), b".removing-" + uid)
    freed = remove_tree(trash)
    ours = (os.path.realpath(os.fsencode(job.git_folder)), trusted_git_folder(job.folder))
    if is_folder(root) and (
        os.path.realpath(git_folder(root)) in ours or linked_worktree.is_linked(root, job.uid)
    ):
        os.chmod(root, 0o700)
        os.rename(root, trash)
    faults.reach("remove.begun")
    freed += move_to_trash(trash, os.fsencode(job.trash)) if later else remove_tree(trash)
    parent = os.path.dirname(root)
    if os.path.basename(parent) == os.path.basename(os.fsencode(job.folder)):  # the ID of worktrees/ID/NAME
        with suppress(OSError):
            neighbours.unlink(parent)
            os.rmdir(parent)
    return freed


def _remove_from_repository(repository: Repository, everything: bool, archive: bool) -> int:
    """Delete the job's branch unless the user has taken it over, and perhaps the pin."""
    repository.make_writable()
    freed = linked_worktree.unregister(repository)
    branch.delete(repository)
    pin = Pin(repository.job.repo, repository.job.uid)
    if everything:
        pin.remove()
    elif archive:
        pin.archive()
    return freed
