"""Watches folders with inotify, to tell which paths need scanning."""

import ctypes
import os
import struct
import sys

from .files import GONE, UNREADABLE

MODIFY, ATTRIB, CLOSE_WRITE, MOVED_FROM, MOVED_TO = 0x2, 0x4, 0x8, 0x40, 0x80
CREATE, DELETE, DELETE_SELF, MOVE_SELF, UNMOUNT, OVERFLOW = 0x100, 0x200, 0x400, 0x800, 0x2000, 0x4000
ONLYDIR, EXCL_UNLINK = 0x1000000, 0x4000000
CHANGES = MODIFY | ATTRIB | CLOSE_WRITE | MOVED_FROM | MOVED_TO | CREATE | DELETE | DELETE_SELF | MOVE_SELF
EVENT = struct.Struct("iIII")  # watch, mask, cookie, length of the name that follows
MAX_READS = 64  # a writer that outruns us must not hold up the scan

libc = ctypes.CDLL(None, use_errno=True)


class Watcher:
    """Reports touched paths. Without inotify, or once the system refuses a watch, it reports that it cannot."""

    def __init__(self, root: bytes, enabled: bool) -> None:
        self._root = root
        usable = enabled and sys.platform == "linux"
        self._fd: int = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC) if usable else -1
        self._folders: dict[int, bytes] = {}
        self._watches: dict[bytes, int] = {}
        self._released: set[int] = set()
        self._touched: set[bytes] = set()

    def watch(self, folder: bytes) -> None:
        """Watch a folder. Call it before listing the folder, so that no change falls between the two."""
        if self._fd < 0:
            return
        watch: int = libc.inotify_add_watch(self._fd, self._root + folder, CHANGES | ONLYDIR | EXCL_UNLINK)
        if watch >= 0:
            self._folders[watch], self._watches[folder] = folder, watch
            self._released.discard(watch)
        elif ctypes.get_errno() not in GONE + UNREADABLE:
            self.close()

    def release(self, folder: bytes) -> None:
        """Mark a watch for `drop_released`, unless the folder is met again first, under whatever name."""
        watch = self._watches.pop(folder, -1)
        if self._folders.get(watch) == folder:
            self._released.add(watch)

    def drop_released(self) -> None:
        while self._released and self._fd >= 0:
            watch = self._released.pop()
            del self._folders[watch]
            libc.inotify_rm_watch(self._fd, watch)

    def changed_paths(self) -> set[bytes] | None:
        """Return the paths touched since the last call, or None if that is not known."""
        paths, self._touched = self.peek(), set()
        return paths

    def peek(self) -> set[bytes] | None:
        """Like `changed_paths`, but its next call still returns these."""
        if self._fd < 0:
            return None
        for _ in range(MAX_READS):
            try:
                self._parse(os.read(self._fd, 1 << 16), self._touched)
            except BlockingIOError:
                return None if b"" in self._touched else self._touched
        return None

    def _parse(self, events: bytes, paths: set[bytes]) -> None:
        offset = 0
        while offset < len(events):
            watch, mask, _, length = EVENT.unpack_from(events, offset)
            offset += EVENT.size + length
            name = events[offset - length : offset].rstrip(b"\0")
            folder = self._folders.get(watch)
            if mask & (OVERFLOW | UNMOUNT):
                paths.add(b"")
            elif folder is not None:
                paths.add(folder + b"/" + name if folder and name else folder or name)

    def close(self) -> None:
        if self._fd >= 0:
            os.close(self._fd)
            self._fd = -1
