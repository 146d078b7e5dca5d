"""Walks, copies and removals that never follow a symlink.

A root ends in a slash, and a path is relative to it.
"""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .files import TEMP_FILE
from .paths import parents


def is_folder(path: bytes) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def blocking_parent(root: bytes, path: bytes) -> bytes | None:
    """Return the file or symlink that stands where a path needs a folder, if any."""
    for folder in reversed(list(parents(path))):
        if not is_folder(root + folder):
            return folder if os.path.lexists(root + folder) else None
    return None


def ensure_folder(top: Path, subfolder: str) -> Path:
    """Make a folder to run a command in, since git may not have it.

    If a file is in the way, or a link that leads out, the top will do.
    """
    folder = top / subfolder
    if not Path(os.path.realpath(folder)).is_relative_to(os.path.realpath(top)):
        return top
    with suppress(OSError):
        if top.is_dir():
            folder.mkdir(parents=True, exist_ok=True)
    return folder if folder.is_dir() else top


def files_under(root: bytes, top: bytes) -> Iterator[bytes]:
    """Yield everything that is not a folder, at or under a path."""
    paths = [top]
    while paths:
        path = paths.pop()
        if is_folder(root + path):
            paths += [path + b"/" + name for name in os.listdir(root + path)]
        elif os.path.lexists(root + path):
            yield path


def in_the_way(root: bytes, path: bytes) -> list[bytes]:
    """List all that writing a file at this path would destroy."""
    above = blocking_parent(root, path)
    return [above] if above else list(files_under(root, path))


def copy_atomically(source: bytes, root: bytes, path: bytes) -> None:
    """Copy a file or a symlink, so that it arrives whole or not at all."""
    with suppress(FileNotFoundError):
        os.unlink(root + TEMP_FILE)
    shutil.copy(os.fsdecode(source), os.fsdecode(root + TEMP_FILE), follow_symlinks=False)
    os.makedirs(os.path.dirname(root + path), exist_ok=True)
    os.replace(root + TEMP_FILE, root + path)


def remove_tree(top: bytes) -> int:
    """Remove whatever is at a path, read-only folders too, and return the bytes that this frees."""
    freed, folders = 0, list[bytes]()
    for path, status in _opened_up(top):
        if stat.S_ISDIR(status.st_mode):
            folders.append(path)
            continue
        with suppress(FileNotFoundError, NotADirectoryError):
            os.unlink(path)
            freed += _bytes_held(status)
    for folder in reversed(folders):
        os.rmdir(folder)
    return freed


def move_to_trash(top: bytes, trash: bytes) -> int:
    """Like `remove_tree`, but the deleting is left to whoever empties that folder, and frees nothing yet."""
    try:
        os.makedirs(trash, exist_ok=True)
        os.rename(top, os.path.join(trash, os.path.basename(top)))
    except OSError:  # there is nothing to move, or it is on another disk
        return remove_tree(top)
    return 0


def _opened_up(top: bytes) -> Iterator[tuple[bytes, os.stat_result]]:
    """Yield all at or under a path, each folder before what it holds, and make the folders writable."""
    paths = [top]
    while paths:
        path = paths.pop()
        with suppress(FileNotFoundError, NotADirectoryError):
            status = os.lstat(path)
            if stat.S_ISDIR(status.st_mode):
                if status.st_mode & stat.S_IRWXU != stat.S_IRWXU:
                    os.chmod(path, stat.S_IRWXU)
                paths += [path + b"/" + name for name in os.listdir(path)]
            yield path, status


def _bytes_held(status: os.stat_result) -> int:
    return status.st_blocks * 512 if status.st_nlink == 1 else 0
