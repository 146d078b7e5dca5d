"""Walks the worktree to find what has changed. A full scan and a partial one differ only in where they start."""

import os
import stat
from collections.abc import Callable, Iterator

from ..core.checkpoint import Entry, File
from . import files, manifest
from .coverage import Coverage
from .errors import WorkspaceError
from .files import TEMP_FILE, Tree, signature
from .paths import parents
from .placeholders import is_placeholder
from .poller import Poller
from .watcher import Watcher

AFFECT_COVERAGE = (b".gitignore", b".git")
QUICK_PATHS, QUICK_SIZE = 8, 50_000  # the most paths in a quick scan, and the most bytes in each


class Scanner:
    """Compares the disk with `known`, the tree on record, which it never changes."""

    def __init__(
        self,
        root: bytes,
        known: Tree,
        coverage: Coverage,
        watcher: Watcher | Poller,
        read_file: Callable[[bytes], Entry],
        built_at: int = 0,
    ) -> None:
        self._root, self._known, self._built_at = root, known, built_at
        self._coverage, self._watcher, self._read_file = coverage, watcher, read_file
        self.manifest: manifest.Manifest = {}
        self._children: dict[bytes, set[bytes]] = {}  # of each folder that was walked
        self._linked: set[bytes] = set()  # files with other names, through which they change unwatched
        self.placeholders: set[bytes] = set()  # full paths of those seen, which count as absent

    def scan_all(self) -> Tree:
        """Return the entries that differ from `known`, by walking the whole worktree."""
        for folder in self._children:
            self._watcher.release(folder)
        self._children.clear()
        self._linked.clear()
        found: Tree = {}
        top = self._list_folder(b"", found)
        if b"" not in self._children:
            raise WorkspaceError(f"cannot list the worktree {os.fsdecode(self._root)}: make it readable")
        self._walk(top, found)
        self._finish()
        if found == self._known:
            return {}
        return self._differing(found) | dict.fromkeys(self._known.keys() - found.keys())

    def scan_paths(self, touched: set[bytes]) -> Tree:
        """Return the entries that differ from `known`, given every path touched since the last scan."""
        if any(path.rpartition(b"/")[2] in AFFECT_COVERAGE for path in touched):
            self._coverage.clear_cache()
            return self.scan_all()
        for path in touched:
            self.manifest.pop(path, None)  # a write through a memory map may leave the times alone
        linked = set(self._linked)
        touched = (touched | linked) - {TEMP_FILE}
        tops = [path for path in touched if self._is_top(path, touched)]
        found: Tree = {}
        for path in tops:
            self._mark_gone(path, found)
        self._walk(tops, found)
        for path in tops:
            siblings = self._children[path.rpartition(b"/")[0]]
            if found[path] or path in self._children:
                siblings.add(path)
            else:
                siblings.discard(path)
        if not self._linked <= linked:
            return self.scan_all()  # a new hard link: its twin got no event
        self._finish()
        return self._differing(found)

    def has_little_to_read(self) -> bool:
        """Return whether all that the watcher has seen is a few edits of small files that are covered already."""
        touched = self._watcher.peek() if isinstance(self._watcher, Watcher) else None
        if touched is None or len(touched) > QUICK_PATHS or self._linked:
            return False
        return all(map(self._is_small_edit, touched))

    def _is_small_edit(self, path: bytes) -> bool:
        if path.rpartition(b"/")[2] in AFFECT_COVERAGE or path in self._children:
            return False
        try:
            status = os.lstat(self._root + path)
        except OSError:
            return True  # such as the draft that an editor has renamed
        is_small = stat.S_ISREG(status.st_mode) and status.st_size <= QUICK_SIZE and status.st_nlink == 1
        return is_small and isinstance(self._known.get(path), File)

    def _is_top(self, path: bytes, touched: set[bytes]) -> bool:
        """Return whether a touched path lies in a walked folder, and under no other touched path."""
        return path.rpartition(b"/")[0] in self._children and touched.isdisjoint(parents(path))

    def _mark_gone(self, top: bytes, found: Tree) -> None:
        """Take all on or under a path as gone, until the walk finds it again."""
        paths = [top]
        for path in paths:
            found[path] = None
            self._linked.discard(path)
            if path in self._children:
                paths += self._children.pop(path)
                self._watcher.release(path)

    def _walk(self, paths: list[bytes], found: Tree) -> None:
        """Walk a level at a time, so that git is asked once for each and no ignored folder is entered."""
        tracked, kept = self._coverage.tracked, self._coverage.kept
        while paths:
            deeper: list[bytes] = []
            undecided: dict[bytes, tuple[bytes, os.stat_result]] = {}
            for path, status in self._unconfirmed(paths, found):
                is_folder = stat.S_ISDIR(status.st_mode)
                key = path + b"/" if is_folder else path
                if not is_folder and status.st_nlink > 1:
                    self._linked.add(path)
                if key not in tracked and is_placeholder(path, status):
                    self.placeholders.add(self._root + path)
                    found[path] = None
                elif key not in tracked or path in kept:
                    undecided[key] = path, status
                elif not is_folder:
                    found[path] = self._file_entry(path, status)
                else:
                    deeper += self._list_folder(path, found)
            verdicts = self._coverage.exclusions(list(undecided))
            for (path, status), verdict in zip(undecided.values(), verdicts, strict=True):
                if verdict is None and stat.S_ISDIR(status.st_mode):
                    deeper += self._list_folder(path, found)
                else:
                    found[path] = verdict or self._file_entry(path, status)
            paths = deeper

    def _unconfirmed(self, paths: list[bytes], found: Tree) -> Iterator[tuple[bytes, os.stat_result]]:
        """Put the tracked files that are as they were, which is nearly all, in `found`. Yield the other paths."""
        tracked, kept, known = self._coverage.tracked, self._coverage.kept, self._known
        remembered, line = self.manifest, manifest.line
        top = os.open(self._root, os.O_DIRECTORY)  # so that no look-up goes through the folders above it
        try:
            for path in paths:
                try:
                    status = os.lstat(path, dir_fd=top)
                except OSError as error:
                    found[path] = files.entry_for_error(error)
                    continue
                entry = known.get(path)
                as_it_was = isinstance(entry, File) and remembered.get(path) == line(signature(status), entry)
                if as_it_was and status.st_nlink == 1 and path in tracked and path not in kept:
                    found[path] = entry
                else:
                    yield path, status
        finally:
            os.close(top)

    def _list_folder(self, folder: bytes, found: Tree) -> list[bytes]:
        """Start watching a folder, and return the paths in it."""
        self._watcher.watch(folder)
        try:
            names = os.listdir(self._root + folder)
        except OSError as error:
            self._watcher.release(folder)
            found[folder] = files.entry_for_error(error)
            return []
        self._coverage.enter_folder(folder, names)
        prefix = folder + b"/" if folder else b""
        paths = [prefix + name for name in names if name != b".git" and (folder or name != TEMP_FILE)]
        self._children[folder] = set(paths)
        return paths

    def _file_entry(self, path: bytes, status: os.stat_result) -> Entry:
        """Return a file's entry, without reading it if the manifest shows that it is unchanged."""
        known, seen = self._known.get(path), signature(status)
        # The manifest can only confirm the record. Whatever differs gets read, and so gets saved.
        if isinstance(known, File) and self.manifest.get(path) == manifest.line(seen, known):
            return known
        settled = status.st_ctime_ns < manifest.settled_before(self._built_at)
        entry = self._read_file(path)
        if settled and isinstance(entry, File):
            self.manifest[path] = manifest.line(seen, entry)
        return entry

    def _finish(self) -> None:
        self._watcher.drop_released()
        self._coverage.retain(self._children)

    def _differing(self, found: Tree) -> Tree:
        known = self._known
        return {path: entry for path, entry in found.items() if entry != known.get(path)}

    def save_manifest(self, path: bytes) -> None:
        manifest.save(path, {name: seen for name, seen in self.manifest.items() if name in self._known})
