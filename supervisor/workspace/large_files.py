"""Files over the size limit. The limit keeps a job's data out of the store, not the files that git tracks."""

import os
from collections.abc import Container
from contextlib import suppress

from ..core.checkpoint import Entry, File
from ..system.git import GitError
from . import files
from .files import Tree
from .repository import Repository
from .restore import Restorer

MOST_STORED = 100_000_000  # bytes of a changed file that was over the limit in the base already


class LargeFiles:
    def __init__(self, repository: Repository, base: dict[bytes, File]) -> None:
        self._repository, self._base = repository, base
        self._sizes: dict[str, int] | None = None  # of the base's blobs that are over the limit

    def read(self, path: bytes, off_disk: Container[bytes]) -> tuple[Entry, bytes]:
        """As `files.read`, for a file over the limit. A sparse checkout may lack the blobs that are `off_disk`."""
        repository, tracked = self._repository, self._base.get(path)
        sizes = self._large_blobs(off_disk)
        with suppress(OSError):
            if os.lstat(repository.root + path).st_size in sizes.values():
                found = files.identify(repository.root + path, repository.algorithm)
                if found.blob in sizes:  # unchanged, or moved: git has the bytes
                    return found, b""
        if tracked and tracked.blob in sizes:
            return files.read(repository.root + path, MOST_STORED, repository.algorithm)
        return ("filtered" if tracked and self._is_unchanged(path, tracked) else "large"), b""

    def _large_blobs(self, off_disk: Container[bytes]) -> dict[str, int]:
        if self._sizes is None:
            names = "".join(f"{file.blob}\n" for path, file in self._base.items() if path not in off_disk)
            listing = self._repository.git(
                "cat-file", "--batch-check=%(objectname) %(objectsize)", input=names.encode()
            )
            sizes = (line.split() for line in listing.decode().splitlines())
            limit = self._repository.job.file_limit
            self._sizes = {blob: int(size) for blob, size in sizes if size.isdigit() and int(size) > limit}
        return self._sizes

    def _is_unchanged(self, path: bytes, tracked: File) -> bool:
        """Return whether git takes the file for the base's, as it does when Git LFS has written it."""
        index, name = self._repository.index, os.fsdecode(path)
        with suppress(GitError):
            staged = tracked.blob.encode() in index.git("ls-files", "--stage", "--", name)
            return staged and not index.git("ls-files", "--modified", "--", name)
        return False


def take_from_git(repository: Repository, restorer: Restorer, before: Tree, target: Tree) -> set[bytes]:
    """After a restore, write those of the target's large files that git's index has, and return them."""
    wanted = {
        path
        for path, entry in target.items()
        if entry != before.get(path)
        and (entry == "filtered" or (entry == "large" and restorer.is_free(path)))
    }
    if not wanted:
        return set()
    wanted &= {entry.path for entry in repository.index.entries()}
    for path in repository.index.modified(wanted):
        if os.path.lexists(repository.root + path):
            restorer.move_aside(path)
    with suppress(GitError):  # it fails for those that are in place already
        repository.index.git("checkout-index", "-u", "-z", "--stdin", paths=wanted)
    return {path for path in wanted if os.path.lexists(repository.root + path)}
