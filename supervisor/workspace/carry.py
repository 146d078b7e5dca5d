"""Brings the uncommitted work of the user's checkout into a new worktree. The checkout is only read."""

import os
from collections.abc import Iterable, Iterator

from ..core.checkpoint import GITLINK, Entry, File
from ..system.git import git
from . import files, git_queries, submodules
from .errors import WorkspaceError
from .files import Tree
from .folders import blocking_parent
from .index import IndexEntry
from .paths import format_paths
from .repository import Repository
from .restore import Restorer

SETTINGS = b".outlast.toml"
LEFT_OUT = {
    "nested": "a nested repository",
    "large": "over the size limit",
    "unreadable": "unreadable",
    "special": "not a regular file",
}
MATCHES_NOTHING = File(0, "")  # equals nothing on disk, so that a restore moves the file aside


class Carrier:
    """Copies staged, modified and untracked files, and the index, for one worktree."""

    def __init__(self, repository: Repository) -> None:
        self._repository, self._root = repository, repository.root
        self._checkout = os.fsencode(repository.job.repo) + b"/"
        self._restorer = Restorer(repository, self._read_blobs)
        self._sources: dict[str, bytes] = {}
        self._left_out: dict[str, list[bytes]] = {why: [] for why in LEFT_OUT}
        self._notices: list[str] = []

    def carry(self) -> list[str]:
        """Carry everything, and return notices of what stays out."""
        self._repository.make_writable()
        self._carry(b"", self._repository.base)
        left_out = [(LEFT_OUT[why], paths) for why, paths in self._left_out.items() if paths]
        notices = [f"not carried over ({why}): {format_paths(paths)}" for why, paths in left_out]
        return notices + self._notices + self._restorer.notices

    def _carry(self, prefix: bytes, base: str) -> None:
        """Carry the repository at this prefix, and then its submodules."""
        source = self._checkout + prefix
        staged = {
            path: new
            for path, (_, new) in git_queries.differences(source, "diff-index", "--cached", base).items()
        }
        inner = [path for path in submodules.gitlinks(source) if submodules.is_checked_out(source + path)]
        heads = {path: head for path in inner if (head := submodules.head_of(source + path))}
        old_links = submodules.gitlinks(self._root + prefix if prefix else self._repository.location)
        staged |= {path: File(GITLINK, head) for path, head in heads.items() if old_links.get(path) != head}
        links = {path for path, file in staged.items() if git_queries.is_submodule(file)}
        for path in old_links.keys() & staged.keys() - links:
            if os.path.lexists(self._root + prefix + path + b"/.git"):
                self._restorer.move_aside(prefix + path)
        wanted = self._wanted_files(prefix, staged) | dict.fromkeys(prefix + path for path in links)
        self._write_files(wanted)
        carried = {path: file for path, file in staged.items() if not isinstance(wanted[prefix + path], str)}
        self._write_index(prefix, carried)
        if moved := {prefix + path for path in (*links, *heads)}:
            self._notices += submodules.Submodules(self._repository, self._restorer).update(moved)
        for path, head in heads.items():
            if submodules.is_checked_out(self._root + prefix + path):
                self._carry(prefix + path + b"/", head)

    def _wanted_files(self, prefix: bytes, staged: dict[bytes, File | None]) -> Tree:
        """Return what the checkout has at each uncommitted path."""
        status = git_queries.status(self._checkout + prefix)
        if status.get(SETTINGS) == b"??" and SETTINGS not in staged:
            del status[SETTINGS]
        self._left_out["nested"] += [prefix + path[:-1] for path in status if path.endswith(b"/")]
        # What left the index and is not listed as untracked is gone, or is ignored now.
        gone = {path for path, file in staged.items() if file is None and status.get(path) != b"??"}
        paths = [path for path in staged.keys() | status.keys() if not path.endswith(b"/")]
        return {
            prefix + path: None if path in gone else self._read(self._checkout, prefix + path)
            for path in paths
        }

    def _write_files(self, wanted: Tree) -> None:
        before: Tree = {}
        for path, entry in wanted.items():
            if isinstance(entry, str):
                self._left_out[entry].append(path)
                continue
            present = self._read(self._root, path)
            before[path] = MATCHES_NOTHING if isinstance(present, str) else present
            if entry:
                self._sources[entry.blob] = path
        self._restorer.restore(
            {path: entry for path, entry in before.items() if entry},
            {path: entry for path, entry in wanted.items() if entry},
        )

    def _write_index(self, prefix: bytes, staged: dict[bytes, File | None]) -> None:
        """Stage what the user has staged, so that a file added in spite of an ignore rule is covered."""
        folder, absent = self._root + prefix, File(0, self._repository.null_id)
        if prefix:  # a submodule's clone lacks the staged blobs
            blobs = [f"{file.blob}\n" for file in staged.values() if file and file.mode != GITLINK]
            pack = git(self._checkout + prefix, "pack-objects", "--stdout", input="".join(blobs).encode())
            git(folder, "unpack-objects", input=pack)
        entries = [IndexEntry(path, *(file or absent)) for path, file in staged.items()]
        index = self._repository.index_of(folder)
        index.put(sorted(entries, key=lambda entry: entry.mode != 0))

    def _read(self, root: bytes, path: bytes) -> Entry:
        limit, algorithm = self._repository.job.file_limit, self._repository.algorithm
        return None if blocking_parent(root, path) else files.read(root + path, limit, algorithm)[0]

    def _read_blobs(self, ids: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        limit, algorithm = self._repository.job.file_limit, self._repository.algorithm
        for blob in ids:
            entry, content = files.read(self._checkout + self._sources[blob], limit, algorithm)
            if not isinstance(entry, File) or entry.blob != blob:
                name = format_paths([self._sources[blob]])
                raise WorkspaceError(f"{name} changed while it was being carried over: try again")
            yield blob, content
