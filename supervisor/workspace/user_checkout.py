"""Takes one of the user's checkouts from a commit to its child, around their uncommitted work.

`git merge --ff-only` cannot replace work that we carried, and cannot go on after a kill. Here each file
arrives by a rename and the index comes last, so each path is always as one commit or the other has it.
Each is looked at again just before it goes, and one that the user has saved meanwhile stays.
"""

import os
import shutil
import stat
import time
import unicodedata
from collections.abc import Generator, Iterable, Mapping
from contextlib import contextmanager, suppress

from ..core.checkpoint import GITLINK, File
from ..system import faults
from ..system.git import git
from . import files, git_queries
from .errors import WorkspaceError
from .files import TEMP_FILE
from .folders import blocking_parent, in_the_way, is_folder, remove_tree
from .git_queries import OldAndNew, is_submodule
from .index import Index, IndexEntry
from .paths import folders_of, format_paths, is_under
from .repository import STALE_LOCK_S, Repository

OUR_LOCK = b"outlast-landing"  # our index.lock is a symlink to this, which tells it from anyone else's
Files = Mapping[bytes, File | None]


class UserCheckout:
    """Fast-forwards one checkout's files and index.

    Call `plan`, which changes nothing, and then `apply`; both while it is `locked`.
    """

    def __init__(self, repository: Repository, root: bytes) -> None:
        self._repository, self.root = repository, root + b"/"
        self.folder = git(root, "rev-parse", "--absolute-git-dir").removesuffix(b"\n")
        self._lock, self._staging = self.folder + b"/index.lock", self.folder + b"/outlast-files/"
        self._draft_path = self.folder + b"/outlast-draft"
        self._index, self._draft = (
            Index.of_checkout(self.root, self.folder + b"/index"),
            Index.of_checkout(self.root, self._draft_path),
        )

    def clean_up(self) -> None:
        """Remove what a landing leaves, also one that was killed. Only one runs at a time."""
        if os.path.islink(self._lock) and os.readlink(self._lock) == OUR_LOCK:
            for path in (self._draft_path, self._draft_path + b".lock", self._staging[:-1]):
                remove_tree(path)
            remove_tree(self.root + TEMP_FILE)
            os.unlink(self._lock)

    @contextmanager
    def locked(self) -> Generator[None]:
        """Hold git's index lock, after a short wait for whoever has it."""
        deadline = time.monotonic() + STALE_LOCK_S
        while os.path.lexists(self._lock) and time.monotonic() < deadline:  # an editor's `git status`
            time.sleep(0.01)
        try:
            os.symlink(OUR_LOCK, self._lock)
        except FileExistsError:
            raise WorkspaceError(
                f"{os.fsdecode(self._lock)} exists: wait for that git command, or remove the file if none runs"
            ) from None
        try:
            yield
        finally:
            self.clean_up()

    def plan(self, commit: str, changes: dict[bytes, OldAndNew], replaceable: Files) -> None:
        """Work out which files and entries must change, and refuse if that would lose the user's work.

        `replaceable` is the uncommitted work that was carried into the job.
        """
        entries, tree = self._index.entries(), self._repository.tree(commit) if replaceable else {}
        links = {entry.path for entry in entries if entry.mode == GITLINK}
        links.update(path for path, file in tree.items() if is_submodule(file))
        carried = {path: file for path, file in replaceable.items() if not is_under(path, links)}
        target = {path: tree.get(path) for path in carried} | {
            path: new for path, (_, new) in changes.items()
        }
        index = {path: File(mode, blob) for path, mode, blob, _ in entries if path in target}
        self._sparse = self._left_out_by_sparse(target)
        self._seen = {path: self._signature(path) for path in target}  # before any of them is read
        removed = {_folded(path): path for path, (_, new) in changes.items() if not new}

        # A path may change if it stands as before the commit, as after it, or as we carried it.
        before = self._matching({path: old for path, (old, _) in changes.items()})
        after = self._matching(target) | self._sparse
        for new, old in self._aliases(
            (path for path, (old, _) in changes.items() if not old), removed
        ).items():
            if old in before or new in after:  # the one file goes, and comes back under its new name
                before |= {old, new}
                after -= {old, new}
        saved = {path for path, file in carried.items() if path in after or self._is_exactly(path, file)}
        # What the user took out of the index, as the commit does, is theirs to keep.
        after |= {path for path in changes.keys() - index.keys() - saved if not target[path]}
        clean = {path for path in changes.keys() & (before | after) if index.get(path) in changes[path]}

        moving = saved | changes.keys()
        self._files = {path: target[path] for path in moving - after}
        stale = {path for path in moving if index.get(path) != target[path]}
        self._entries = {path: target[path] for path in stale | self._files.keys()}
        # The job has the user's file as it was on the disk, and not a version that they had staged before.
        self.only_staged = {
            path: index[path].blob
            for path in (stale - clean) & index.keys()
            if not is_submodule(index[path])
            and all(
                index[path].blob != file.blob for file in (carried.get(path), *changes.get(path, ())) if file
            )
        }
        displaced = {other for path in self._written for other in in_the_way(self.root, path)}
        displaced -= self._aliases(displaced, removed).keys()
        self._untracked = {path for path in self._files.keys() - index.keys() - displaced if not target[path]}

        conflicts = {entry.path for entry in entries if entry.stage} & moving
        self._require_no_obstacles(
            (moving - clean - saved) | (displaced - self._files.keys()) | conflicts | self._clashes(entries)
        )
        self._prepare(commit)

    @property
    def _written(self) -> list[bytes]:
        return sorted(path for path, file in self._files.items() if file and not is_submodule(file))

    def _signature(self, path: bytes) -> tuple[int, ...] | None:
        """Return what changes whenever a file is saved. None stands for no file."""
        with suppress(FileNotFoundError, NotADirectoryError):
            status = os.lstat(self.root + path)
            if not stat.S_ISDIR(status.st_mode):  # without the ctime, which removing a hard link changes
                return status.st_size, status.st_mtime_ns, status.st_ino, status.st_mode
        return None

    def _aliases(self, paths: Iterable[bytes], removed: Mapping[bytes, bytes]) -> dict[bytes, bytes]:
        """Map each path to the removed one that is the same file, on a disk that ignores case."""
        pairs = ((path, removed.get(_folded(path), path)) for path in paths)
        return {
            path: other
            for path, other in pairs
            if other != path and self._seen[other] and self._signature(path) == self._seen[other]
        }

    def _left_out_by_sparse(self, paths: Files) -> set[bytes]:
        """Return the paths that a sparse checkout keeps off the disk, which change in the index alone."""
        absent = {path for path in paths if not os.path.lexists(self.root + path)}
        return absent and absent & self._index.skipped()

    def _matching(self, wanted: Files) -> set[bytes]:
        """Return the paths that are as wanted on disk, as git judges it, with its filters and line-end rules."""
        plain = {path: file for path, file in wanted.items() if file and not is_submodule(file)}
        remove_tree(self._draft_path)
        self._draft.put(IndexEntry(path, *file) for path, file in plain.items())
        self._draft.git("update-index", "-q", "--refresh")
        differing = self._draft.git("diff-files", "--name-only", "-z").split(b"\0")
        absent = {path for path in wanted.keys() - plain.keys() if self._is_exactly(path, None)}
        return absent | plain.keys() - differing

    def _is_exactly(self, path: bytes, file: File | None) -> bool:
        """Return whether a path has this file's very bytes and mode. None stands for no file."""
        if (
            blocking_parent(self.root, path)
            or is_folder(self.root + path)
            or not os.path.lexists(self.root + path)
        ):
            return file is None
        if file is None:
            return False
        found, _ = files.read(self.root + path, self._repository.job.file_limit, self._repository.algorithm)
        git_bits = 0o170000 | stat.S_IXUSR  # all that git keeps of a mode
        return isinstance(found, File) and (found.blob, found.mode & git_bits) == (
            file.blob,
            file.mode & git_bits,
        )

    def _clashes(self, index: list[IndexEntry]) -> set[bytes]:
        """Return what is staged as a file where the commit needs a folder, or the reverse."""
        entered = {path for path, file in self._entries.items() if file}
        staying = {entry.path for entry in index} - self._entries.keys()
        folders = folders_of(staying) & entered
        inside = {path for path in staying if is_under(path, folders)} if folders else set[bytes]()
        return staying & folders_of(entered) | inside

    def _require_no_obstacles(self, obstacles: set[bytes]) -> None:
        where = os.fsdecode(self.root[:-1])
        if obstacles:
            raise WorkspaceError(
                f"that would overwrite your own {format_paths(obstacles)} in {where}: "
                "commit, stash or move that, then try again"
            )
        folders = {os.path.dirname(path) for path in (*self._files, TEMP_FILE)}
        read_only = [
            top for top in folders if is_folder(self.root + top) and not os.access(self.root + top, os.W_OK)
        ]
        if read_only:
            raise WorkspaceError(
                f"cannot write in {format_paths(self.root + top for top in read_only)}: make it writable"
            )

    def _prepare(self, commit: str) -> None:
        """Make the files and the index ready, so that a failing filter or a full disk shows now."""
        os.makedirs(self._staging, exist_ok=True)
        remove_tree(self._draft_path)
        self._draft.git("read-tree", "--no-sparse-checkout", commit)
        # Git takes attributes from the files around it before those in the index.
        new_attributes = any(os.path.basename(path) == b".gitattributes" for path in self._files)
        source = self._draft.with_root(self._staging) if new_attributes else self._draft
        source.git(
            "checkout-index",
            "-f",
            f"--prefix={os.fsdecode(self._staging)}",
            "-z",
            "--stdin",
            paths=self._written,
        )
        remove_tree(self._draft_path)
        with suppress(FileNotFoundError):  # git reads meaning into the index's mtime
            shutil.copy2(os.fsdecode(self.folder + b"/index"), os.fsdecode(self._draft_path))
        absent = File(0, self._repository.null_id)
        entries = [IndexEntry(path, *(file or absent)) for path, file in self._entries.items()]
        self._draft.put(sorted(entries, key=lambda entry: entry.mode != 0))
        if sparse := [path for path in self._sparse if self._entries.get(path)]:
            self._draft.git("update-index", "--skip-worktree", "-z", "--stdin", paths=sparse)

    def apply(self) -> set[bytes]:
        """Move the prepared files into place, and then the index. Returns what was saved meanwhile, and stays."""
        self._keep_only_staged()
        spared = self._remove(self._files.keys() - self._written - self._untracked)
        for path in self._written:
            if not self._write(path):
                spared.add(path)
            faults.reach("land.writing")
        # A carried file that the commit lacks was deleted by the job, unless the job had it ignored.
        spared |= self._remove(self._untracked - git_queries.ignored(self.root, list(self._untracked)))
        for path, file in self._entries.items():
            with suppress(OSError):
                if is_submodule(file) and path not in self._sparse:
                    os.makedirs(self.root + path)
                elif file is None and not blocking_parent(self.root, path):
                    os.rmdir(self.root + path)  # a submodule that was never checked out
        self._draft.refresh(self._entries)
        os.replace(self._draft_path, self.folder + b"/index")
        return spared

    def _keep_only_staged(self) -> None:
        aside = os.fsencode(self._repository.job.folder) + b"/aside/staged/"
        for path, blob in self.only_staged.items():
            files.replace(aside + path, self._repository.git("cat-file", "blob", blob))

    def _is_untouched(self, path: bytes) -> bool:
        return self._signature(path) in (None, self._seen[path])

    def _write(self, path: bytes) -> bool:
        """Put a prepared file in place, unless the user has saved something there since `plan`."""
        draft = self.root + TEMP_FILE
        remove_tree(draft)
        shutil.copy(os.fsdecode(self._staging + path), os.fsdecode(draft), follow_symlinks=False)
        if set(in_the_way(self.root, path)) - {path}:
            return False
        if is_folder(self.root + path):
            _remove_empty_folders(self.root + path)
        os.makedirs(os.path.dirname(self.root + path), exist_ok=True)
        if not self._is_untouched(path):
            return False
        os.replace(draft, self.root + path)
        return True

    def _remove(self, paths: set[bytes]) -> set[bytes]:
        """Remove the files that are as `plan` saw them, and return the others."""
        spared: set[bytes] = set()
        for path in paths:
            if not self._is_untouched(path):
                spared.add(path)
            elif self._signature(path):
                os.unlink(self.root + path)
        for folder in sorted(folders_of(paths) - folders_of(self._files.keys() - paths), reverse=True):
            with suppress(OSError):
                os.rmdir(self.root + folder)
        return spared


def _folded(path: bytes) -> bytes:
    """Return a name as a Mac's disk compares it."""
    return os.fsencode(unicodedata.normalize("NFD", os.fsdecode(path)).casefold())


def _remove_empty_folders(top: bytes) -> None:
    """Remove a folder that holds nothing but folders."""
    for folder, _, _ in os.walk(top, topdown=False):
        os.rmdir(folder)
