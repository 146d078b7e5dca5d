"""Turns the files of one checkpoint into another's. Each move checks the disk, so it can run twice."""

import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress

from ..core.checkpoint import GITLINK, Entry, File
from ..system import faults
from . import files
from .files import SYMLINK, TEMP_FILE, Tree, covered
from .index import IndexEntry
from .paths import folders_of, format_paths, is_under, parents, require_safe_paths
from .repository import Repository

Blobs = Callable[[Iterable[str]], Iterator[tuple[str, bytes]]]


class Restorer:
    """Writes files for one restore or rebuild, and moves aside whatever it would otherwise destroy."""

    def __init__(self, repository: Repository, blobs: Blobs) -> None:
        self._root, self._job, self._algorithm = repository.root, repository.job, repository.algorithm
        self._blobs = blobs
        self._aside: bytes | None = None
        self._moved: list[bytes] = []

    @property
    def notices(self) -> list[str]:
        return [f"moved to {os.fsdecode(self._aside)}: {format_paths(self._moved)}"] if self._aside else []

    def restore(self, before: Tree, target: Tree) -> None:
        """Change the files from `before` to `target`. What `target` does not cover is left alone."""
        old, new = covered(before), covered(target)
        spared = target.keys() - new.keys()
        unwanted = [path for path in old.keys() - new.keys() if not is_under(path, spared)]
        wanted = {path: file for path, file in new.items() if old.get(path) != file}
        require_safe_paths((*unwanted, *wanted))
        self._make_readable(folders_of(wanted))
        # Deletes go first: where case is ignored, the old `Readme` and the new `README` are one file.
        for path in unwanted:
            if self._reachable(path) and not self._is_folder(path):
                self._clear(path, old[path])
        for folder in sorted(folders_of(unwanted) - folders_of(new.keys() | spared), reverse=True):
            if self._reachable(folder):
                with suppress(OSError), self._parent_writable(folder):
                    os.rmdir(self._root + folder)
        faults.reach("restore.deleted")
        self._write_all(wanted, old)
        faults.reach("restore.written")

    def fill(self, target: Tree) -> int:
        """Write the files that are missing, change nothing that is there, and return how many."""
        wanted = covered(target)
        require_safe_paths(wanted)
        missing = {path: file for path, file in wanted.items() if self.is_free(path)}
        self._write_all(missing, {})
        return len(missing)

    def make_submodule_folders(self, entries: list[IndexEntry]) -> None:
        """Create the missing folders of submodules, which git would otherwise take as deleted."""
        for entry in entries:
            if entry.mode == GITLINK and self.is_free(entry.path):
                os.makedirs(self._root + entry.path)

    def paths_to_keep(self, before: Tree, target: Tree) -> set[bytes]:
        """Return what was ignored before, and must stay uncovered whatever the restored rules say."""
        wanted = covered(target)
        opened = folders_of(wanted)
        paths = [path for path, entry in before.items() if entry in ("ignored", "kept")]
        for path in paths:
            if path in opened:  # it now holds restored files too, so the rest is named one by one
                paths += [path + b"/" + name for name in os.listdir(self._root + path)]
        return set(paths) - opened - wanted.keys()

    def move_aside(self, path: bytes) -> None:
        """Move a path out of the worktree, into aside/ in the job's folder."""
        if self._aside is None:
            parent = os.path.join(os.fsencode(self._job.folder), b"aside")
            os.makedirs(parent, exist_ok=True)
            self._aside = tempfile.mkdtemp(prefix=b"", dir=parent)
        destination = os.path.join(self._aside, path)
        os.makedirs(os.path.dirname(destination), exist_ok=True)
        with self._parent_writable(path):
            if self._is_folder(path):  # moving a folder rewrites its `..`
                _grant_owner_access(self._root + path)
            shutil.move(os.fsdecode(self._root + path), os.fsdecode(destination))
        self._moved.append(path)

    def _write_all(self, wanted: dict[bytes, File], old: dict[bytes, File]) -> None:
        paths: dict[str, list[bytes]] = {}
        for path in sorted(wanted):
            paths.setdefault(wanted[path].blob, []).append(path)
        for blob, content in self._blobs(paths):
            for path in paths[blob]:
                self._write(path, wanted[path], content, old.get(path))
                faults.reach("restore.writing")

    def _write(self, path: bytes, file: File, content: bytes, saved: File | None) -> None:
        for folder in reversed(list(parents(path))):
            if not self._is_folder(folder):
                self._clear(folder, None)
                with self._parent_writable(folder):
                    os.mkdir(self._root + folder)
        present = self._read(path)
        if present == file:
            return
        with self._parent_writable(TEMP_FILE), self._parent_writable(path):
            create(self._root + TEMP_FILE, file.mode, content)
            if saved is None or present != saved:
                self._clear(path, None)
            os.rename(self._root + TEMP_FILE, self._root + path)  # which also leaves other hard links alone

    def _clear(self, path: bytes, saved: File | None) -> None:
        """Free a path. Only what is known to be saved is deleted; anything else goes aside."""
        if saved and self._read(path) == saved:
            with self._parent_writable(path):
                os.unlink(self._root + path)
        elif os.path.lexists(self._root + path) and not self._remove_if_empty(path):
            self.move_aside(path)

    def _remove_if_empty(self, path: bytes) -> bool:
        """Remove a folder that holds nothing but folders."""
        folders = [path]
        try:
            for folder in folders:
                if not self._is_folder(folder):
                    return False
                folders += [folder + b"/" + name for name in os.listdir(self._root + folder)]
        except PermissionError:
            return False
        for folder in reversed(folders):
            with self._parent_writable(folder):
                os.rmdir(self._root + folder)
        return True

    def _read(self, path: bytes) -> Entry:
        entry, _ = files.read(self._root + path, self._job.file_limit, self._algorithm)
        with suppress(OSError):  # a checkpoint may hold a large file that git tracks
            return files.identify(self._root + path, self._algorithm) if entry == "large" else entry
        return entry

    def _is_folder(self, path: bytes) -> bool:
        try:
            return stat.S_ISDIR(os.lstat(self._root + path).st_mode)
        except (FileNotFoundError, NotADirectoryError):
            return False

    def _reachable(self, path: bytes) -> bool:
        """Return whether only real folders lead to a path."""
        return all(map(self._is_folder, reversed(list(parents(path)))))

    def is_free(self, path: bytes) -> bool:
        """Return whether a file could be written here without replacing anything."""
        for step in reversed([path, *parents(path)]):
            if not self._is_folder(step):
                return not os.path.lexists(self._root + step)
        return False

    @contextmanager
    def _parent_writable(self, path: bytes) -> Generator[None]:
        """Let a path's folder be changed, even if it is read-only."""
        folder = os.path.dirname(self._root + path)
        mode = _grant_owner_access(folder)
        try:
            yield
        finally:
            if mode is not None:
                os.chmod(folder, mode)

    def _make_readable(self, folders: set[bytes]) -> None:
        """Give the owner back the unreadable folders in which files must be restored."""
        for folder in sorted(folders):
            real = self._reachable(folder) and self._is_folder(folder)
            if real and os.lstat(self._root + folder).st_mode & 0o500 != 0o500:
                _grant_owner_access(self._root + folder)


def _grant_owner_access(folder: bytes) -> int | None:
    """Give the owner all rights on a folder, and return its old mode if that was a change."""
    mode = stat.S_IMODE(os.lstat(folder).st_mode)
    if mode & stat.S_IRWXU == stat.S_IRWXU:
        return None
    os.chmod(folder, mode | stat.S_IRWXU)
    return mode


def create(path: bytes, mode: int, content: bytes) -> None:
    """Create a file or a symlink, in place of any file at that path."""
    with suppress(FileNotFoundError):
        os.unlink(path)
    if mode == SYMLINK:
        os.symlink(content, path)
        return
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
    os.chmod(path, stat.S_IMODE(mode))
