"""Tells which paths need scanning where there is no inotify, by asking after every entry of every folder.

It lists a folder again only once the folder's own times have changed, as they do when a name comes or goes.
"""

import os
from collections.abc import Iterable
from typing import NamedTuple

from .files import signature
from .manifest import settled_before

CTIME = 2  # its place in a signature
AS_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW

Signature = tuple[int, ...] | None  # None matches nothing


class Listing(NamedTuple):
    folder: Signature
    names: list[bytes]
    entries: list[Signature]  # one for each name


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
            own = signature(os.lstat(path))
            if folder not in self._listings or self._listings[folder].folder != own:
                names = os.listdir(path)
                own, *entries = _if_settled([own, *_look(path, names)[1]], settled)
                self._listings[folder] = Listing(own, names, entries)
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
                own, entries = _look(self._root + folder, before.names)
            except OSError:
                own, entries = (), []
            if own != before.folder:
                if not folder:
                    return None
                paths.add(folder)
            elif entries != before.entries:
                prefix = folder + b"/" if folder else b""
                pairs = zip(before.names, before.entries, entries, strict=True)
                paths.update(prefix + name for name, old, new in pairs if old != new)
                before.entries[:] = _if_settled(entries, settled)
        return paths if b"" in self._listings else None

    def close(self) -> None:
        self._listings.clear()


def _look(folder: bytes, names: list[bytes]) -> tuple[Signature, list[Signature]]:
    """Return a folder's signature and those of its entries. By descriptor, each look-up is of one name."""
    opened, lstat = os.open(folder, AS_FOLDER), os.lstat
    try:
        return signature(os.fstat(opened)), [signature(lstat(name, dir_fd=opened)) for name in names]
    finally:
        os.close(opened)


def _if_settled(signatures: Iterable[Signature], settled: int) -> list[Signature]:
    return [seen if seen and seen[CTIME] < settled else None for seen in signatures]
