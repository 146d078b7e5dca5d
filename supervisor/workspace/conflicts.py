"""Finds the conflicts that nobody has resolved, with markers or without."""

import re
from contextlib import suppress

from ..system.git import GitError, git, read_objects
from . import git_queries
from .files import read_if_exists
from .folders import remove_tree
from .index import Index, IndexEntry
from .repository import Repository

MARKER = re.compile(rb"^(?:<{7,}|>{7,}) [^\r\n]*", re.MULTILINE)
COMMIT_LABEL = re.compile(rb">+ (?:parent of )?([0-9a-f]{7,64})\b")
AS_MERGED = b"AUTO_MERGE"  # in a git folder, it names the tree that a merge or a pick left on the disk


def unmerged(repository: Repository) -> set[bytes]:
    """Return the paths that git has as conflicts, and that hold markers or are just as the merge left them.

    Editing or deleting a file resolves it. To keep it as it is takes `git add`.
    """
    paths: set[bytes] = set()
    with suppress(GitError):  # a damaged index, which the next commit replaces
        paths = repository.index.conflicts()
    marked = {path for path in paths if _new_markers(repository, path)}
    return marked | _untouched(repository, paths - marked)


def committed(repository: Repository, base: str) -> set[bytes]:
    """Return the files of the job's change in which a merge's markers have been committed."""
    changes = git_queries.differences(repository.job.repo, "diff-tree", base, repository.job_tip())
    blobs = {
        path: new.blob for path, (_, new) in changes.items() if new and not git_queries.is_submodule(new)
    }
    objects = read_objects(repository.location, set(blobs.values()))
    markers = {blob: set(MARKER.findall(content or b"")) for blob, content in objects}
    suspects = {path: markers[blob] for path, blob in blobs.items() if markers[blob]}
    return {path for path, lines in suspects.items() if _is_left_over(repository, base, path, lines)}


def _new_markers(repository: Repository, path: bytes) -> set[bytes]:
    """Return a conflicted file's markers, but for those that one of its sides has."""
    lines = set(MARKER.findall(read_if_exists(repository.root + path) or b""))
    return lines and lines - _markers_at(repository, ":2", path) - _markers_at(repository, ":3", path)


def _untouched(repository: Repository, paths: set[bytes]) -> set[bytes]:
    if not paths or not (tree := repository.own.resolve(AS_MERGED)):
        return set()
    left = {path: file for path, file in repository.tree(tree).items() if path in paths}
    draft_path = repository.trusted_dir + b"/draft-index"
    remove_tree(draft_path)
    draft = Index(repository.location, draft_path)
    draft.put(IndexEntry(path, *file) for path, file in left.items())
    draft.git("update-index", "-q", "--ignore-submodules", "--refresh")
    return left.keys() - draft.git("diff-files", "--ignore-submodules", "--name-only", "-z").split(b"\0")


def _markers_at(repository: Repository, where: str, path: bytes) -> set[bytes]:
    name = where.encode() + b":" + path
    return set(MARKER.findall(git(repository.location, "cat-file", "blob", name, allow=(128,))))


def _is_left_over(repository: Repository, base: str, path: bytes, lines: set[bytes]) -> bool:
    """Return whether git wrote one of these lines. A test or a manual may well hold markers on purpose."""

    def markers_at(commit: str) -> set[bytes]:
        return _markers_at(repository, commit, path)

    lines = lines - markers_at(base)
    labels = (found[1].decode() for line in lines if (found := COMMIT_LABEL.match(line)))
    if any(map(repository.resolve, labels)):  # as our merges, and any rebase or pick, label a side
        return True
    merges = repository.git("rev-list", "--merges", "--parents", repository.job_tip(), f"^{base}", "--")
    rows = map(str.split, merges.decode().splitlines())
    return any((lines & markers_at(merge)).difference(*map(markers_at, sides)) for merge, *sides in rows)
