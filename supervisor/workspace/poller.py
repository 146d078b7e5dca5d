"""Tells which paths need scanning where there is no inotify, by listing every folder and asking after every entry.

It trusts no more than a full scan does. It only spares that scan's work on the paths that are as they were.
"""

import os
import time

from .files import signature

# A file changed this recently may change again within one tick of a coarse clock, and keep its times.
SETTLED_NS = 2_000_000_000
CTIME = 2  # its place in a signature

Signature = tuple[int, ...] | None  # None matches nothing
Listing = dict[str, Signature]


class Poller:
    """It has the methods of `Watcher`."""

    def __init__(self, root: bytes) -> None:
        self._root = root
        self._top: Signature = None  # any other folder's is in its parent's listing
        self._listings: dict[bytes, Listing] = {}
        self._released: set[bytes] = set()

    def watch(self, folder: bytes) -> None:
        """Call it before listing the folder, so that no change falls between the two."""
        self._released.discard(folder)
        if folder not in self._listings:
            now = time.time_ns()
            self._listings[folder] = _settled(self._list(folder) or {}, now)

    def release(self, folder: bytes) -> None:
        self._released.add(folder)

    def drop_released(self) -> None:
        while self._released:
            self._listings.pop(self._released.pop(), None)

    def changed_paths(self) -> set[bytes] | None:
        """Return the paths that may have changed since the last call, or None if that is not known."""
        now, top = time.time_ns(), signature(os.lstat(self._root))
        if top != self._top:  # a name may have come and gone around the last scan
            self._top = _if_settled(top, now)
            return None
        paths: set[bytes] = set()
        for folder, before in self._listings.items():
            listing = self._list(folder)
            if listing is None:
                paths.add(folder)
            elif listing != before:
                prefix = folder + b"/" if folder else b""
                paths.update(prefix + os.fsencode(name) for name, _ in before.items() ^ listing.items())
                self._listings[folder] = _settled(listing, now)
        return None if b"" in paths else paths

    def close(self) -> None:
        self._listings.clear()

    def _list(self, folder: bytes) -> Listing | None:
        """None if it cannot be listed, or changes meanwhile. By descriptor, each look-up is of one name."""
        try:
            opened = os.open(self._root + folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                return {name: signature(os.lstat(name, dir_fd=opened)) for name in os.listdir(opened)}
            finally:
                os.close(opened)
        except OSError:
            return None


def _settled(listing: Listing, now: int) -> Listing:
    return {name: _if_settled(seen, now) for name, seen in listing.items()}


def _if_settled(seen: Signature, now: int) -> Signature:
    return seen if seen and now - seen[CTIME] > SETTLED_NS else None
