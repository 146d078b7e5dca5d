"""A sparse checkout leaves files off the disk. In a checkpoint they are as git has them, and not deleted."""

import os
import tempfile

from ..core.checkpoint import GITLINK, File
from .files import Tree
from .index import Index, IndexEntry
from .repository import Repository


def is_sparse(repository: Repository) -> bool:
    return bool(repository.own.read(b"info/sparse-checkout"))


def skipped_files(repository: Repository, entries: list[IndexEntry]) -> dict[bytes, File]:
    """Return the files that the job's index says are left out."""
    skipped = repository.index.skipped() if is_sparse(repository) else set[bytes]()
    return {path: File(mode, blob) for path, mode, blob, _ in entries if path in skipped and mode != GITLINK}


def take_from_index(found: Tree, known: Tree, skipped: dict[bytes, File]) -> set[str]:
    """Change a scan's findings, so that each skipped file is as the index has it. Returns the new blobs."""
    new: set[str] = set()
    for path, file in skipped.items():
        if found.get(path, known.get(path)) is not None:
            continue
        if known.get(path) == file:
            del found[path]
        else:
            found[path] = file
            new.add(file.blob)
    return new


def left_out(repository: Repository, tree: Tree, head: str) -> set[bytes]:
    """Return the paths of a checkpoint that need not be written: outside the patterns, unchanged and absent."""
    if not is_sparse(repository):
        return set()
    with tempfile.TemporaryDirectory() as scratch:
        empty = os.fsencode(scratch) + b"/empty"
        os.mkdir(empty)
        draft = Index(repository.location, os.fsencode(scratch) + b"/index").with_root(empty)
        draft.git("read-tree", "--no-sparse-checkout", head)
        draft.git("sparse-checkout", "reapply")
        outside = draft.skipped()
    committed = repository.tree(head)
    unchanged = {
        path for path in outside if committed[path].mode == GITLINK or tree.get(path) == committed[path]
    }
    return {path for path in unchanged if not os.path.lexists(repository.root + path)}


def without(tree: Tree, paths: set[bytes]) -> Tree:
    return {path: entry for path, entry in tree.items() if path not in paths}
