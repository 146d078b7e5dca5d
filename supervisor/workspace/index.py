"""Reads and changes one of git's indexes."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import NamedTuple

from ..core.checkpoint import GITLINK
from ..system.git import GitError, Location, git
from .files import read_if_exists

MOST_PATHSPECS = 50  # git compares each with every entry, so beyond this it is quicker to ask about all


class IndexEntry(NamedTuple):
    """An index entry. Mode 0 takes the path out."""

    path: bytes
    mode: int
    blob: str
    stage: int = 0


class _Listing(NamedTuple):
    content: bytes | None  # of the index file
    entries: dict[bytes, IndexEntry]  # by their lines in `git ls-files`


class Index:
    """The worktree's index, or a draft of the next one."""

    # A commit or a merge lists the index many times, and finds it as it was or nearly so.
    _last = _Listing(None, {})

    def __init__(self, location: Location, path: bytes) -> None:
        self._path = path
        self.location = location.with_env(GIT_INDEX_FILE=os.fsdecode(path), GIT_LITERAL_PATHSPECS="1")

    @staticmethod
    def of_checkout(root: bytes, path: bytes) -> "Index":
        """Return an index that lies in the git folder of a checkout whose settings can be trusted."""
        places = {"GIT_WORK_TREE": os.fsdecode(root), "GIT_DIR": os.fsdecode(os.path.dirname(path))}
        return Index(Location(root, places), path)

    def with_root(self, root: bytes) -> "Index":
        """Return the same index, over the files in another folder."""
        return Index(Location(root, {**self.location.env, "GIT_WORK_TREE": os.fsdecode(root)}), self._path)

    def git(self, *args: str | bytes, paths: Iterable[bytes] = ()) -> bytes:
        listing = b"".join(path + b"\0" for path in paths)
        return git(self.location, *args, input=listing, settings=["core.safecrlf=false"])

    def entries(self) -> list[IndexEntry]:
        content, last = read_if_exists(self._path), Index._last
        if content is None or content != last.content:
            lines = self.git("ls-files", "--stage", "-z").split(b"\0")[:-1]
            entries = {line: last.entries.get(line) or _parse(line) for line in lines}
            listed = content if content == read_if_exists(self._path) else None  # an agent may be at work
            last = Index._last = _Listing(listed, entries)
        return list(last.entries.values())

    def conflicts(self) -> set[bytes]:
        return {entry.path for entry in self.entries() if entry.stage}

    def modified(self, among: Collection[bytes]) -> set[bytes]:
        """Return those of the paths whose files differ from their entries."""
        return self._matching(among, "--modified")

    def unstaged(self, among: Collection[bytes]) -> set[bytes]:
        """Return those of the paths that are modified, or else untracked and not ignored."""
        return self._matching(among, "--modified", "--others", "--exclude-standard")

    def _matching(self, among: Collection[bytes], *options: str) -> set[bytes]:
        if not among:
            return set()
        named = among if len(among) <= MOST_PATHSPECS else ()
        return set(self.git("ls-files", "-z", *options, "--", *named).split(b"\0")).intersection(among)

    def refresh(self, among: Collection[bytes]) -> None:
        """Renew git's cached stat of at least these files, so that it knows which are unchanged."""
        tracked = {entry.path for entry in self.entries() if entry.path in among and entry.mode != GITLINK}
        with suppress(GitError):  # for a filter that fails, or a path that a sparse checkout leaves out
            if len(tracked) > MOST_PATHSPECS:
                self.git("update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh")
            elif tracked:
                self.git("add", "--refresh", "--", *tracked)

    def skipped(self) -> set[bytes]:
        """Return the paths that a sparse checkout leaves off the disk, which is not deleting them."""
        lines = self.git("ls-files", "-t", "-z").split(b"\0")
        return {line[2:] for line in lines if line.startswith(b"S ")}

    def put(self, entries: Iterable[IndexEntry]) -> None:
        """Add, replace or remove entries, in the order given."""
        lines = [b"%o %s %d\t%s" % (mode, blob.encode(), stage, path) for path, mode, blob, stage in entries]
        if lines:
            self.git("update-index", "-z", "--index-info", paths=lines)


def _parse(line: bytes) -> IndexEntry:
    head, _, path = line.partition(b"\t")
    return IndexEntry(path, int(head[:6], 8), head[7:-2].decode(), int(head[-1:]))
