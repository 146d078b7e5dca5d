"""Merges a branch into the job's worktree: three ways, from the job's own base, whatever the branch's history."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from ..core.checkpoint import Change, path_bytes, path_text
from ..system.git import IDENTITY, git
from . import git_queries, git_state
from .conflicts import AS_MERGED
from .errors import WorkspaceError
from .folders import in_the_way, is_folder
from .git_queries import OldAndNew, is_submodule
from .paths import is_under, parents
from .repository import Repository
from .restore import Restorer
from .submodules import Submodules

# Each of these overrules a setting that the user may have.
OPTIONS = (
    *("--no-ff", "--no-commit", "--no-squash", "--no-edit", "--no-log", "--no-stat", "--strategy=ort"),
    *("--no-autostash", "--no-gpg-sign", "--no-verify-signatures", "--cleanup=whitespace"),
)
SETTINGS = ("rerere.enabled=false", "submodule.recurse=false", "core.safecrlf=false")


class MergeResult(NamedTuple):
    tip: str
    moved: bool
    conflicts: list[str]
    notices: list[str]


class Merge(NamedTuple):
    """A merge that has been worked out, and not yet written."""

    tip: str
    ours: str  # this and `theirs` stand in for the job's commit and the tip, as children of the base
    theirs: str
    tree: str
    changes: dict[bytes, OldAndNew]  # every path that it will write or remove
    is_clean: bool


def base_of_pull(repository: Repository, head: str, pushed: str) -> str:
    """Return where a pull request's head parts from the job's work, which was last `pushed` there as one commit."""
    return repository.git("merge-base", head, repository.job_tip(), pushed).decode().strip()


def plan(repository: Repository, base: str, tip: str) -> Merge:
    ours, theirs = git_queries.as_siblings(repository.location, base, repository.job_tip(), tip)
    tree, conflicts = git_queries.preview_merge(repository.location, ours, theirs)
    files = repository.tree(ours) if conflicts else {}
    changes = {path: OldAndNew(files.get(path), files.get(path)) for path in conflicts}
    changes |= git_queries.differences(repository.location, "diff-tree", ours, tree)
    return Merge(tip, ours, theirs, tree, changes, not conflicts)


def make_way(
    repository: Repository, restorer: Restorer, changes: dict[bytes, OldAndNew], kept: set[bytes]
) -> set[bytes]:
    """Move aside what git does not have, and return that. Git would overwrite an ignored file silently."""
    root = repository.root
    tracked = {entry.path for entry in repository.index.entries()}
    modified = repository.index.modified(changes)
    found = {top for path in changes for top in (path, *parents(path)) if top in kept}
    for path, (old, new) in changes.items():
        if is_submodule(old):
            if not is_submodule(new) and is_folder(root + path) and os.listdir(root + path):
                found.add(path)
        elif old is None:
            found.update(other for other in in_the_way(root, path) if other not in tracked)
        elif path in modified:
            found.add(path)
    for path in sorted(found):
        if os.path.lexists(root + path) and not is_under(os.path.dirname(path), found):
            restorer.move_aside(path)
    return found


def merge(repository: Repository, restorer: Restorer, onto: str, planned: Merge) -> MergeResult:
    """Write the merge, update the submodules that it moves, and leave any conflicts in place."""
    if planned.is_clean:
        _check_out(repository, planned)
    else:
        _run_git_merge(repository, onto, planned)
    conflicts = repository.index.conflicts()
    if not conflicts:
        _conclude(repository, onto, planned.tip)
    moved = {path for path, (_, new) in planned.changes.items() if is_submodule(new)}
    notices = Submodules(repository, restorer).update(moved) if moved else []
    return MergeResult(
        planned.tip, True, [path_text(path) for path in sorted(conflicts)], notices + restorer.notices
    )


def _check_out(repository: Repository, planned: Merge) -> None:
    """Go to the merged tree. Like `git merge`, this refuses to overwrite a file that was saved just now."""
    repository.index.refresh(planned.changes)
    command = ("read-tree", "-m", "-u", planned.ours, planned.tree)
    git(repository.location, *command, settings=SETTINGS, umask=0o022)


def _run_git_merge(repository: Repository, onto: str, planned: Merge) -> None:
    """It runs in our git folder, on the stand-ins. The job's gets what is left to do, with the real commits."""
    git_state.end_operation(repository.trusted_dir)
    repository.set_trusted_head(planned.ours)
    command = ("merge", *OPTIONS, "-m", f"Merge {onto}", planned.theirs)
    git(repository.location, *command, env=IDENTITY, settings=SETTINGS, umask=0o022, allow=(1,))
    unfinished = git_state.operation_files(repository.trusted_dir)
    git_state.end_operation(repository.trusted_dir)
    repository.set_trusted_head(repository.job_tip())
    if b"MERGE_MSG" not in unfinished:
        raise WorkspaceError(f"git would not merge {onto}: run `git merge {onto}` in the worktree to see why")
    names = {b"MERGE_HEAD": planned.tip.encode() + b"\n", AS_MERGED: planned.tree.encode() + b"\n"}
    for name, content in (unfinished | names).items():
        repository.own.write(name, content)


def _conclude(repository: Repository, onto: str, tip: str) -> None:
    tree = repository.index.git("write-tree").decode().strip()
    command = ("commit-tree", tree, "-p", repository.job_tip(), "-p", tip, "-m", f"Merge {onto}")
    made = git(repository.location, *command, env=IDENTITY).decode().strip()
    repository.pin([made, tip])
    repository.move_head(made, f"merge {onto}")
    git_state.end_operation(repository.git_dir)


def not_by_git(repository: Repository, found: Sequence[Change]) -> tuple[Change, ...]:
    """Return the changes that are no merge's doing. That stages all that it writes, but for its conflicts."""
    by_path = {path_bytes(each.path): each for each in found if each.visible}
    conflicts = repository.index.conflicts()
    unstaged = repository.index.unstaged(by_path) - conflicts
    # A new .gitignore may bring files to light.
    uncovered = {path_bytes(each.path) for each in found if isinstance(each.before, str)}
    return tuple(each for path, each in by_path.items() if path in unstaged and not is_under(path, uncovered))
