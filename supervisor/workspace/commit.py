"""Makes the commit that ends a writing stage, with git's plumbing, from the job's change."""

import os
from collections.abc import Container
from typing import NamedTuple

from ..core.checkpoint import GAPS, GITLINK, File
from ..system import blobs, packs
from ..system.git import IDENTITY, git
from . import git_queries, git_state
from .files import Tree, covered
from .git_queries import is_submodule
from .index import Index, IndexEntry
from .paths import folders_of, format_paths, is_under
from .repository import Repository

LEFT_OUT = {
    "nested": "the files of a nested repository",
    "large": "over the size limit",
    "unreadable": "unreadable",
    "special": "not a regular file",
    "kept": "ignored until a rewind took the rule away",
    "refused": "git refuses the name",
}


class Scope(NamedTuple):
    """What a commit may change."""

    base: str
    paths: set[bytes]
    foreign: Container[bytes]  # nested repositories. Any other link is a submodule's, which only git knows


def commit(
    repository: Repository,
    tree: Tree,
    base: dict[bytes, File],
    nested: list[bytes],
    head: str,
    message: str,
    scope: Scope,
) -> list[str]:
    """Commit `tree` on `head`, end any operation in progress, and return notices of what stays out."""
    repository.make_writable()
    operation = git_state.operation_files(repository.git_dir)
    merging = _merged_commits(repository, operation)
    with repository.replacing_index(head) as index:
        entries = index.entries()
        left_out = _stage(repository, index, entries, tree, base, nested, scope)
        _take_back_the_rest(repository, index, scope)
        tree_id = index.git("write-tree").decode().strip()
        if merging or tree_id != repository.git("rev-parse", f"{head}^{{tree}}").decode().strip():
            options = [word for parent in (head, *merging) for word in ("-p", parent)]
            text = message.replace("\0", "").encode(errors="replace").rstrip() + b"\n"
            head = (
                git(repository.location, "commit-tree", tree_id, *options, input=text, env=IDENTITY)
                .decode()
                .strip()
            )
        repository.move_head(head, "stage commit")
    git_state.end_operation(repository.git_dir)
    notices = [
        f"not committed ({LEFT_OUT[why]}): {format_paths(paths)}" for why, paths in left_out.items() if paths
    ]
    if conflicts := {entry.path for entry in entries if entry.stage}:
        notices.append(f"committed as they stand, though never marked as resolved: {format_paths(conflicts)}")
    if any(name.startswith((*git_state.REBASES, b"sequencer")) for name in operation):
        notices.append("ended an unfinished rebase or series of picks: what it had not applied is left out")
    return notices


def is_committed(repository: Repository, tree: Tree, head: str, scope: Scope) -> bool:
    """Return whether the job's branch plainly holds the change already, byte for byte, with nothing left out."""
    if repository.own.head_branch() != os.fsencode(repository.branch) or not repository.own.resolve(b"HEAD"):
        return False
    if any(isinstance(entry, str) and entry != "ignored" for entry in tree.values()):
        return False
    committed = git_queries.differences(repository.job.repo, "diff-tree", scope.base, head)
    return {path: new for path, (_, new) in committed.items()} == {
        path: tree.get(path) for path in scope.paths
    }


def _merged_commits(repository: Repository, operation: dict[bytes, bytes]) -> list[str]:
    """Return the other parents of a merge in progress, less any that the agent's `git gc` has pruned."""
    names = [name.decode() for name in git_state.OBJECT_NAME.findall(operation.get(b"MERGE_HEAD", b""))]
    return [name for name, kind in packs.kinds(repository.location, names).items() if kind == "commit"]


def _stage(
    repository: Repository,
    index: Index,
    entries: list[IndexEntry],
    tree: Tree,
    base: dict[bytes, File],
    nested: list[bytes],
    scope: Scope,
) -> dict[str, set[bytes]]:
    """Bring the index to the covered files, as `git add` would, and return what stays out, by reason."""
    files = covered(tree)
    conflicts = [entry for entry in entries if entry.stage]
    old = {entry.path: entry for entry in entries}
    old.update((entry.path, entry) for entry in conflicts if entry.stage == 2)  # ours wins
    links = {
        path
        for path, entry in old.items()
        if entry.mode == GITLINK and _is_real_folder(repository.root + path)
    } - files.keys()
    # Git too ignores a `.git` among files that it tracks.
    foreign = links | set(nested) - folders_of(old if nested else ())
    sparse = index.skipped()
    absent = {path for path in sparse if not os.path.lexists(repository.root + path)}
    adding = {path for path in files.keys() - absent if not (foreign and is_under(path, foreign))}
    left_out: dict[str, set[bytes]] = {why: set() for why in LEFT_OUT}
    uncovered = {path: entry for path, entry in tree.items() if isinstance(entry, str)}
    for path, why in uncovered.items():
        if why in left_out:
            left_out[why].add(path)
    gaps = {path for path, why in uncovered.items() if why in (*GAPS, "filtered")}

    def stays(path: bytes) -> bool:
        if is_under(path, left_out["kept"]):  # even if the agent has added it
            return base.get(path) == (old[path].mode, old[path].blob)
        return path in links or path in sparse or is_under(path, gaps)

    dropped = {path for path in old.keys() - adding if not stays(path)}
    # Entering a path anew ends its conflict and voids its cached stat, which may hide a change from git.
    changed = {path for path in adding if files[path] != base.get(path)}
    restaged = (changed & old.keys() | {entry.path for entry in conflicts}) - dropped
    removals = [IndexEntry(path, 0, repository.null_id) for path in dropped | restaged]
    index.put([*removals, *(old[path]._replace(stage=0) for path in restaged)])
    # Git need not look at a file that it has byte for byte. An empty entry may only be meant to be added.
    empty = blobs.identify(b"", repository.algorithm)
    as_it_is = {
        path for path, mode, blob, _ in old.values() if files.get(path) == (mode, blob) and blob != empty
    }
    unsure = adding - (as_it_is - restaged - scope.paths) | links - dropped
    index.git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", paths=unsure)
    added = {entry.path for entry in index.entries()}
    tracked_large = left_out["large"] & added  # not worth a notice if it is just as git has it
    left_out["large"] -= tracked_large - index.modified(tracked_large)
    left_out["nested"] = (set(nested) - links - folders_of(added if nested else ())) | (
        links & folders_of(files.keys() - adding)
    )
    left_out["refused"] = adding - added
    return left_out


def _take_back_the_rest(repository: Repository, index: Index, scope: Scope) -> None:
    """Stage the base's version of whatever is no part of the change. The worktree keeps its own."""
    staged = git_queries.differences(index.location, "diff-index", "--cached", scope.base)

    def may_differ(path: bytes) -> bool:
        return path in scope.paths or (any(map(is_submodule, staged[path])) and path not in scope.foreign)

    if not (rest := {path: base for path, (base, _) in staged.items() if not may_differ(path)}):
        return
    staying = {entry.path for entry in index.entries()} - rest.keys()
    index.put(IndexEntry(path, 0, repository.null_id) for path in rest)
    # The change may have a file where the base has a folder, or the reverse.
    free = {path for path in rest.keys() - folders_of(staying) if not is_under(path, staying)}
    index.put(IndexEntry(path, *base) for path, base in rest.items() if base and path in free)


def _is_real_folder(path: bytes) -> bool:
    return os.path.isdir(path) and os.path.realpath(path) == path
