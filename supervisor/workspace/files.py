"""Reads and writes single files, without following a link or blocking on a pipe. Paths are raw bytes."""

import errno
import hashlib
import os
import stat
from collections.abc import Callable
from contextlib import suppress
from operator import attrgetter

from ..core.checkpoint import Entry, File
from ..system import blobs

SYMLINK = 0o120000
GONE = (errno.ENOENT, errno.ENOTDIR)
UNREADABLE = (errno.EACCES, errno.EPERM, errno.EIO, errno.ENAMETOOLONG, errno.ELOOP)
TEMP_FILE = b".outlast-restoring"  # at the worktree's top; each restored file is written here first
STAMP_TAIL = 1 << 16

# A checkpoint in full: every path that exists, with the base's filled in.
Tree = dict[bytes, Entry]
Stamp = tuple[tuple[int, ...], bytes] | None


signature: Callable[[os.stat_result], tuple[int, ...]] = attrgetter(
    "st_size", "st_mtime_ns", "st_ctime_ns", "st_ino", "st_mode"
)


def stamp(path: bytes) -> Stamp:
    """Return a value that changes whenever one of git's own files does.

    It includes the file's tail, which tells apart two writes in one clock tick.
    """
    try:
        file = os.open(path, os.O_NONBLOCK)
        try:
            status = os.fstat(file)
            return signature(status), os.pread(file, STAMP_TAIL, max(0, status.st_size - STAMP_TAIL))
        finally:
            os.close(file)
    except OSError:
        return None


def read(path: bytes, limit: int, algorithm: str) -> tuple[Entry, bytes]:
    """Return the entry for a path that is not a folder, and its bytes if a checkpoint can hold them."""
    result: tuple[Entry, bytes] = None, b""
    for _ in range(3):  # a file that never holds still is taken as last read
        try:
            before = os.lstat(path)
            result = _read_once(path, before, limit, algorithm)
            if not isinstance(result[0], File) or signature(os.lstat(path)) == signature(before):
                break
        except OSError as error:
            # These three mean that it became another kind of thing under our hands.
            swapped = error.errno in (errno.EINVAL, errno.EISDIR, errno.ENXIO)
            result = (None if swapped else entry_for_error(error)), b""
    return result


def _read_once(path: bytes, status: os.stat_result, limit: int, algorithm: str) -> tuple[Entry, bytes]:
    if stat.S_ISLNK(status.st_mode):
        content = os.readlink(path)
        return File(SYMLINK, blobs.identify(content, algorithm)), content
    if stat.S_ISDIR(status.st_mode):
        return None, b""
    if not stat.S_ISREG(status.st_mode):
        return "special", b""
    if status.st_size > limit:
        return "large", b""
    file = os.open(path, os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        content = _read_up_to(file, status.st_size)
    finally:
        os.close(file)
    return File(status.st_mode, blobs.identify(content, algorithm)), content


def _read_up_to(file: int, size: int) -> bytes:
    """By descriptor, since making a file object takes longer than reading a small file."""
    content = b""
    with suppress(BlockingIOError):  # it has become a pipe
        while len(content) < size and (more := os.read(file, size - len(content))):
            content += more
    return content


def identify(path: bytes, algorithm: str) -> File:
    """Return the entry of a regular file of any size, without holding it in memory."""
    with open(path, "rb", opener=lambda name, _: os.open(name, os.O_NOFOLLOW | os.O_NONBLOCK)) as file:
        status = os.fstat(file.fileno())
        digest = hashlib.file_digest(file, lambda: hashlib.new(algorithm, blobs.header(status.st_size)))
    return File(status.st_mode, digest.hexdigest())


def entry_for_error(error: OSError) -> Entry:
    """Return what a failed read says about a path, or raise if it says nothing (out of memory, say)."""
    if error.errno in GONE:
        return None
    if error.errno in UNREADABLE:
        return "unreadable"
    raise error


def read_if_exists(path: bytes) -> bytes | None:
    """Read one of git's small files, or return None if no regular file is there."""
    try:
        file = os.open(path, os.O_NONBLOCK)
        try:
            status = os.fstat(file)
            return _read_up_to(file, status.st_size) if stat.S_ISREG(status.st_mode) else None
        finally:
            os.close(file)
    except OSError as error:
        if error.errno in (*GONE, errno.EISDIR, errno.ELOOP, errno.ENXIO):
            return None
        raise


def write(path: bytes, content: bytes) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(content)


def replace(path: bytes, content: bytes) -> None:
    """Write a file so that it arrives whole, and not through a link that stands in its place."""
    if not os.path.islink(path) and read_if_exists(path) == content:
        return
    draft = path + b".outlast.lock"  # git takes no such name for a ref
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with suppress(FileNotFoundError):
        os.unlink(draft)
    with open(draft, "xb") as file:
        file.write(content)
    if os.path.isdir(path) and not os.path.islink(path):
        os.rmdir(path)  # git leaves the folders of deleted refs
    os.replace(draft, path)


def git_folder(checkout: bytes) -> bytes:
    """Return the folder that a checkout's `.git` is, or points to."""
    link = checkout + b"/.git"
    text = read_if_exists(link) if os.path.isfile(link) else None
    return os.path.join(checkout, text.removeprefix(b"gitdir: ").rstrip(b"\r\n")) if text else link


def covered(tree: Tree) -> dict[bytes, File]:
    """Return the tree's files whose content a checkpoint holds."""
    return {path: entry for path, entry in tree.items() if isinstance(entry, File)}
