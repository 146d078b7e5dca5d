"""Tells which paths need scanning where there is no inotify, by asking after every entry of every folder.

Any change to a file gives it a new ctime, and a name that comes or goes gives its folder one. So only a folder
that has changed is listed again.
"""

import os
from typing import NamedTuple

from .files import signature
from .manifest import settled_before

AS_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
UNSETTLED = -1  # in place of a ctime that a change might leave as it is


class Listing(NamedTuple):
    folder: tuple[int, ...] | None  # its signature, if that was settled
    names: list[bytes]
    ctimes: list[int]  # one for each name


class Poller:
    """It has the methods of `Watcher`."""

    def __init__(self, root: bytes, built_at: int = 0) -> None:
        self._root, self._built_at = root, built_at
        self._listings: dict[bytes, Listing] = {}
        self._released: set[bytes] = set()

    def watch(self, folder: bytes) -> None:
        """Call it before listing the folder, so that no change falls between the two."""
        self._released.discard(folder)
        settled, path = settled_before(self._built_at), self._root + folder
        try:
            status = os.lstat(path)
            own = signature(status) if status.st_ctime_ns < settled else None
            if not own or folder not in self._listings or self._listings[folder].folder != own:
                names = os.listdir(path)
                self._listings[folder] = Listing(own, names, _if_settled(_look(path, names)[1], settled))
        except OSError:
            self._listings[folder] = Listing(None, [], [])

    def release(self, folder: bytes) -> None:
        self._released.add(folder)

    def drop_released(self) -> None:
        while self._released:
            self._listings.pop(self._released.pop(), None)

    def changed_paths(self) -> set[bytes] | None:
        """Return the paths that may have changed since the last call, or None if that is not known.

        A folder whose names may have changed is returned whole, until it is watched again.
        """
        settled = settled_before(self._built_at)
        paths: set[bytes] = set()
        for folder, before in self._listings.items():
            try:
                own, ctimes = _look(self._root + folder, before.names)
            except OSError:
                own, ctimes = (), []
            if own != before.folder:
                if not folder:
                    return None
                paths.add(folder)
            elif ctimes != before.ctimes:
                prefix = folder + b"/" if folder else b""
                pairs = zip(before.names, before.ctimes, ctimes, strict=True)
                paths.update(prefix + name for name, old, new in pairs if old != new)
                before.ctimes[:] = _if_settled(ctimes, settled)
        return paths if b"" in self._listings else None

    def close(self) -> None:
        self._listings.clear()


def _look(folder: bytes, names: list[bytes]) -> tuple[tuple[int, ...], list[int]]:
    """Return a folder's signature and its entries' ctimes. By descriptor, each look-up is of one name."""
    opened, lstat = os.open(folder, AS_FOLDER), os.lstat
    try:
        return signature(os.fstat(opened)), [lstat(name, dir_fd=opened).st_ctime_ns for name in names]
    finally:
        os.close(opened)


def _if_settled(ctimes: list[int], settled: int) -> list[int]:
    return [ctime if ctime < settled else UNSETTLED for ctime in ctimes]
