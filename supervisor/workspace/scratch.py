"""A throwaway checkout: a repository of its own that borrows the user's objects.

The user's repository is only read, so even kill -9 leaves nothing there. With no remote, nothing is fetched.
"""

import os
import shutil
import time
from collections.abc import Generator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from ..core.checkpoint import GITLINK, File, JobPaths
from ..system.blobs import algorithm_of
from ..system.git import Folder, GitError, common_folder, git
from . import copies
from .borrowing import FILTER_FOLDERS
from .copy_plan import CopyPlan
from .errors import WorkspaceError, as_workspace_error
from .files import Tree, covered, read_if_exists, signature, write
from .folders import blocking_parent, remove_tree
from .index import Index
from .paths import require_safe_paths
from .restore import Blobs, create
from .submodules import gitlinks, is_checked_out

BORROWED = (b"shallow", b"info/attributes", b"info/exclude")
SETTINGS = r"^(core\.(autocrlf|eol)|filter\..*\.(clean|smudge|process)|user\.(name|email))$"
# Git LFS would follow a committed address. It still finds what the user has fetched, beside the objects.
OFFLINE = (f"lfs.url=file://{os.devnull}", "lfs.skipdownloaderrors=true", "protocol.allow=never")


def paths_in(folder: Path, job: JobPaths) -> JobPaths:
    """Lay a folder out like a job's: the checkout has the name of the user's, and a parent of its own."""
    return replace(job, folder=str(folder), worktree=str(folder / "checkout" / Path(job.repo).name))


def make(repo: Folder, commit: str, folder: Folder, copy_patterns: Sequence[str] = ()) -> None:
    """Check out `commit`, a full id, with the submodules that `repo` has and its `copy` files.

    `folder` must be empty or absent. Raises WorkspaceError; `remove` clears whatever was made.
    """
    checkout, root = os.fsencode(repo) + b"/", os.path.abspath(os.fsencode(folder)) + b"/"
    with as_workspace_error(f"check out {commit[:12]} in a scratch folder"):
        if os.path.lexists(root[:-1]) and os.listdir(root):
            raise WorkspaceError(f"{os.fsdecode(folder)} is not empty: move it away")
        _check_out(checkout, commit, root)
        plan = CopyPlan(checkout, root, copies.find(checkout, copy_patterns))
        for path in plan.originals:
            if copies.is_vacant(root, path):
                plan.copy(path)


def remove(folder: Folder) -> None:
    """Delete a scratch checkout, if it is there, with its read-only folders and without following a link."""
    remove_tree(os.path.abspath(os.fsencode(folder)))


class Mover:
    """Puts a checkout that `make` has just made at one checkpoint after another."""

    def __init__(self, folder: Folder) -> None:
        self._root = os.path.abspath(os.fsencode(folder)) + b"/"
        entries = Index.of_checkout(self._root, self._root + b".git/index").entries()
        self._base = {entry.path: File(entry.mode, entry.blob) for entry in entries if entry.mode != GITLINK}
        self._known = {path: (file, self._signature(path)) for path, file in self._base.items()}
        self._time = int(time.time())

    def move(self, paths: Tree, head: str, blobs: Blobs) -> dict[bytes, File]:
        """Put the checkout at a checkpoint, and return its files.

        Whatever has changed a file meanwhile is undone. What no checkpoint covers is as in the commit.
        """
        known: Tree = {path: entry for path, entry in paths.items() if not isinstance(entry, str)}
        tree = covered({**self._base, **known})
        require_safe_paths(tree)
        # Python's bytecode goes by a file's size and its time in whole seconds, so no two moves share one.
        self._time = max(self._time + 1, int(time.time()))
        wanted: dict[str, list[bytes]] = {}
        with as_workspace_error("write a checkpoint into the scratch folder"):
            for path in self._known.keys() - tree.keys():
                self._delete(path)
            for path, file in tree.items():
                if self._known.get(path) != (file, self._signature(path)):
                    wanted.setdefault(file.blob, []).append(path)
            for blob, content in blobs(wanted):
                for path in wanted[blob]:
                    self._write(path, tree[path], content)
            git(self._root, "update-ref", "--no-deref", "HEAD", head)
            git(self._root, "read-tree", "--reset", "HEAD")
        return tree

    @contextmanager
    def tidying(self) -> Generator[None]:
        """Remove the untracked files that appear meanwhile. Ignored ones, such as a build's, stay."""
        before = self._untracked()
        yield
        for path in self._untracked() - before - self._known.keys():
            self._delete(path.rstrip(b"/"))

    def _untracked(self) -> set[bytes]:
        return set(git(self._root, "ls-files", "--others", "--exclude-standard", "-z").split(b"\0")[:-1])

    def _delete(self, path: bytes) -> None:
        self._known.pop(path, None)
        if not blocking_parent(self._root, path):
            remove_tree(self._root + path)
            with suppress(OSError):
                os.removedirs(os.path.dirname(self._root + path))  # the top has .git, so it stops there

    def _write(self, path: bytes, file: File, content: bytes) -> None:
        remove_tree(self._root + (blocking_parent(self._root, path) or path))
        os.makedirs(os.path.dirname(self._root + path), exist_ok=True)
        create(self._root + path, file.mode, content)
        os.utime(self._root + path, (self._time, self._time), follow_symlinks=False)
        self._known[path] = file, self._signature(path)

    def _signature(self, path: bytes) -> tuple[int, ...] | None:
        with suppress(OSError):
            return signature(os.lstat(self._root + path))
        return None


def _check_out(checkout: bytes, commit: str, root: bytes) -> None:
    git(checkout, "cat-file", "-e", commit, env={"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""})
    os.makedirs(root, exist_ok=True)
    algorithm = algorithm_of(commit)
    git(root, "init", "--template=", f"--object-format={algorithm}", env={"GIT_DEFAULT_REF_FORMAT": "files"})
    _borrow_from_checkout(checkout, root)
    git(root, "update-ref", "--no-deref", "HEAD", commit)
    git(root, "read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD", settings=OFFLINE, umask=0o022)
    for path, inner in gitlinks(root).items():
        if is_checked_out(checkout + path):
            with suppress(GitError):  # the user's clone lacks that commit, so the folder stays empty
                _check_out(checkout + path + b"/", inner, root + path + b"/")


def _borrow_from_checkout(checkout: bytes, root: bytes) -> None:
    """Give the new repository the user's objects, refs and the settings that shape files."""
    common_dir = common_folder(checkout)
    for name in FILTER_FOLDERS:
        if os.path.isdir(common_dir + b"/" + name):
            shutil.copytree(os.fsdecode(common_dir + b"/" + name), os.fsdecode(root + b".git/" + name))
    write(root + b".git/objects/info/alternates", common_dir + b"/objects\n")
    for name in BORROWED:
        if content := read_if_exists(common_dir + b"/" + name):
            write(root + b".git/" + name, content)
    # Builds take their version from tags, and checks compare with branches.
    named = ("refs/heads", "refs/remotes", "refs/tags")
    refs = git(checkout, "for-each-ref", "--format=%(objectname) %(refname)", *named)
    write(root + b".git/packed-refs", refs)
    for setting in git(checkout, "config", "-z", "--get-regexp", SETTINGS, allow=(1,)).split(b"\0")[:-1]:
        name, has_value, value = setting.partition(b"\n")
        git(root, "config", "--", name, value if has_value else "true")
