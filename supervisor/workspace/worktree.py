"""Creates, repairs and rebuilds a job's worktree and its git folder. Any step may be cut short and run again."""

import os
from collections.abc import Callable
from contextlib import suppress

from ..core.checkpoint import GITLINK, LARGE, GitState
from ..system import faults
from ..system.git import GitError, git
from . import borrowing, git_state, linked_worktree, sparse, squash
from .errors import WorkspaceError
from .files import TEMP_FILE, Tree, write
from .folders import remove_tree
from .git_folder import GitFolder
from .paths import folders_of, format_paths
from .repository import Repository
from .restore import Restorer
from .submodules import Submodules

REBUILT = "rebuilt the worktree"
HOOK_DUE = "post-checkout-due"  # in the job's folder, from when a worktree is built until that hook has run


def is_intact(repository: Repository) -> bool:
    """Return whether the worktree is there, and linked to its git folder."""
    return repository.own.exists() and _is_linked(repository)


def _is_linked(repository: Repository) -> bool:
    return repository.is_linked_to(repository.git_dir) or repository.is_linked_to(repository.landing.path)


def _is_empty(repository: Repository) -> bool:
    return not os.path.lexists(repository.root[:-1]) or (
        os.path.isdir(repository.root) and not os.listdir(repository.root)
    )


def prepare(
    repository: Repository,
    restorer: Restorer,
    stored: tuple[Tree, GitState] | None,
    load: Callable[[str], bytes],
) -> tuple[bool, list[str]]:
    """Leave an intact worktree: as found if it is one, or else built at `stored` or the base.

    Returns whether it was built, and notices.
    """
    first = _claim(repository)
    repository.make_writable()
    repository.pin([repository.base])
    with suppress(FileNotFoundError, NotADirectoryError):
        os.unlink(repository.root + TEMP_FILE)
    # While this mark exists, a missing file is our unfinished work, and not something that was deleted.
    mark = os.path.join(os.fsencode(repository.job.folder), b"building")
    if stored:
        git_state.require_objects(repository, stored[1])
    if linked_worktree.exists(repository):
        _convert(repository)
    as_found = not os.path.exists(mark) and repository.own.exists() and not _is_empty(repository)
    if not as_found:
        write(mark, b"")
        _make_git_folder(repository)
    borrowing.refresh(repository)
    squash.unlink(repository)
    if as_found:
        return False, [] if _is_linked(repository) else _relink(repository, restorer, stored)
    _write_git_link(repository, restorer)
    faults.reach("worktree.added")
    notices: list[str] = []
    if stored:
        notices = _rebuild(repository, restorer, *stored, load)
        if not first:
            notices.insert(0, REBUILT)
    else:
        repository.move_head(repository.base, "start")
        check_out = ("read-tree", "--reset", "-u", "--no-recurse-submodules", repository.base)
        git(repository.location, *check_out, settings=["checkout.workers=0"], umask=0o022)  # on every core
    notices += Submodules(repository, restorer, folders_of(stored[0] if stored else ())).update()
    write(os.fsencode(os.path.join(repository.job.folder, HOOK_DUE)), b"")
    os.unlink(mark)
    return True, notices + restorer.notices


def built_at(repository: Repository) -> int:
    """Return when `prepare` finished building, by the clock of the worktree's disk, or 0 if that is not known."""
    last_written = os.stat(os.path.join(repository.job.folder, HOOK_DUE))
    return last_written.st_ctime_ns if last_written.st_dev == os.stat(repository.root).st_dev else 0


def _claim(repository: Repository) -> bool:
    """Refuse a branch or a folder that is somebody else's. True if this job has never been here."""
    if repository.pinned or repository.own.exists() or _is_linked(repository):
        return False
    if linked_worktree.exists(repository):
        return False
    job = repository.job
    if not _is_empty(repository):
        raise WorkspaceError(f"{job.worktree} exists and is not this job's worktree: move it away")
    if repository.resolve(repository.branch):
        raise WorkspaceError(f"the branch {job.branch} exists and is not this job's: rename it")
    return True


def _write_git_link(repository: Repository, restorer: Restorer) -> None:
    os.makedirs(repository.root, exist_ok=True)
    if not _is_linked(repository):
        is_old_link = linked_worktree.is_linked(repository.root, repository.job.uid)
        if os.path.lexists(repository.root + b".git") and not is_old_link:
            restorer.move_aside(b".git")
        repository.link_to(repository.git_dir)


def _make_git_folder(repository: Repository) -> None:
    """Create the job's git folder, which arrives in one rename."""
    if repository.own.exists():
        return
    draft = GitFolder(repository.git_dir + b".draft")
    for path in (draft.path, repository.git_dir, repository.trusted_dir):
        remove_tree(path)
    borrowing.fill_git_folder(repository, draft)
    if linked_worktree.exists(repository):
        linked_worktree.copy_state(repository, draft)
    os.rename(draft.path, repository.git_dir)


def _convert(repository: Repository) -> None:
    """Give a linked worktree a git folder of its own. Its files stay as they are."""
    _make_git_folder(repository)
    faults.reach("worktree.converting")
    linked_worktree.relink_submodules(repository)
    if linked_worktree.is_linked(repository.root, repository.job.uid):
        repository.link_to(repository.git_dir)
    linked_worktree.unregister(repository)


def _relink(repository: Repository, restorer: Restorer, stored: tuple[Tree, GitState] | None) -> list[str]:
    """Put back the missing files and then the `.git` link, so that this too can run again."""
    count = 0
    if stored:
        tree, state = stored
        count = restorer.fill(sparse.without(tree, sparse.left_out(repository, tree, state.head)))
    _write_git_link(repository, restorer)
    files = f", and put back {count} missing files" if count else ""
    return [f"mended the worktree's link to its repository{files}", *restorer.notices]


def _rebuild(
    repository: Repository, restorer: Restorer, tree: Tree, state: GitState, load: Callable[[str], bytes]
) -> list[str]:
    """Write a checkpoint's files and git state into a new worktree, and return notices of what is lost."""
    unfinished = git_state.decode(state, load)
    left_out = sparse.left_out(repository, tree, state.head)
    restorer.fill(sparse.without(tree, left_out))
    git_state.apply(repository, state.head, unfinished, left_out)
    entries = [entry for entry in repository.index.entries() if entry.path not in left_out]
    restorer.make_submodule_folders(entries)
    lost = {path for path, entry in tree.items() if isinstance(entry, str) and restorer.is_free(path)}
    in_index = unfinished.without_intended(tree)
    large = {entry.path for entry in entries if entry.path in lost and in_index.get(entry.path) in LARGE}
    notices: list[str] = []
    if large:
        with suppress(GitError):
            repository.index.git("checkout-index", "-u", "-z", "--stdin", paths=large)
            notices, lost = (
                [f"too large for a checkpoint, so taken from git: {format_paths(large)}"],
                lost - large,
            )
    if lost:
        notices.append(f"in no checkpoint, so not brought back: {format_paths(lost)}")
    return notices


def follow_index(repository: Repository, restorer: Restorer, old_head: str, wanted: Tree) -> list[str]:
    """Bring large files and submodules, which no checkpoint holds, to what the index names. Returns notices.

    Left as they were in a worktree that catches up, they would take the next commit back too.
    """
    old = repository.tree(old_head)
    moved = [entry for entry in repository.index.entries() if old.get(entry.path) != (entry.mode, entry.blob)]
    if large := {entry.path for entry in moved if wanted.get(entry.path) in LARGE}:
        for path in repository.index.modified(large):
            if os.path.lexists(repository.root + path):
                restorer.move_aside(path)
        with suppress(GitError):  # it fails for those that are in place already
            repository.index.git("checkout-index", "-u", "-z", "--stdin", paths=large)
    links = {entry.path for entry in moved if entry.mode == GITLINK}
    return Submodules(repository, restorer).follow(links) if links else []
