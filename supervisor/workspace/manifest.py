"""Remembers how each file looked to `lstat` when its content was known, so that a scan need not read it again."""

import marshal
import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress

from ..core.checkpoint import File
from ..system.git import git
from . import files
from .repository import Repository

# A file changed this recently may change again within one tick of a coarse clock, and keep its times.
SETTLED_NS = 2_000_000_000
# An entry of `git ls-files --debug -z`. Should git change that format, nothing matches, and every file is read.
INDEX_ENTRY = re.compile(
    rb"([^\0]+)\0  ctime: (\d+):(\d+)\n  mtime: (\d+):(\d+)\n  dev: \d+\tino: (\d+)\n.*\n  size: (\d+)\t.*\n"
)
REWRITING_ATTRIBUTES = (b"filter", b"ident", b"working-tree-encoding")
SETTINGS_THAT_KEEP_LF = {b"core.autocrlf false", b"core.autocrlf input", b"core.eol lf", b"core.eol native"}

Manifest = dict[bytes, bytes]  # each path's line


def line(signature: tuple[int, ...], file: File) -> bytes:
    """Pack what is remembered of one file. As tuples, that would take three times the memory."""
    return marshal.dumps((signature, *file), 2)  # a later version may write equal values in two ways


def settled_before(built_at: int) -> int:
    """Return the ctime below which a later write is sure to give a file another.

    `built_at` is a time by the disk's own clock until which nobody but us had written, or 0.
    """
    return max(built_at, time.time_ns() - SETTLED_NS)


def load(path: bytes) -> Manifest:
    with suppress(OSError, ValueError, EOFError, TypeError):  # only a cache
        return dict(marshal.loads(files.read_if_exists(path) or b""))
    return {}


def save(path: bytes, manifest: Manifest) -> None:
    with suppress(OSError):
        files.write(path + b".new", marshal.dumps(manifest))
        os.replace(path + b".new", path)


def of_checkout(repository: Repository, base: dict[bytes, File], built_at: int) -> Manifest:
    """Return the manifest of the base that git has just checked out, from what its index noted of each file.

    It holds only the files that git wrote byte for byte. No other index will do: one that has been refreshed
    also vouches for files that merely convert to their blobs.
    """
    settings = git(repository.location, "config", "--get-regexp", r"^core\.(autocrlf|eol)$", allow=(1,))
    if not SETTINGS_THAT_KEEP_LF.issuperset(settings.splitlines()):
        return {}
    manifest: Manifest = {}
    settled = settled_before(built_at)
    for entry in INDEX_ENTRY.finditer(repository.index.git("ls-files", "--debug", "-z")):
        path, ctime_s, ctime_ns, mtime_s, mtime_ns, inode, size = entry.groups()
        ctime, mtime = int(ctime_s) * 10**9 + int(ctime_ns), int(mtime_s) * 10**9 + int(mtime_ns)
        if 0 < ctime < settled and (file := base.get(path)):  # it is 0 if a sparse checkout left it out
            manifest[path] = line((int(size), mtime, ctime, int(inode), file.mode), file)
    for path in _rewritten(repository, manifest):
        del manifest[path]
    return manifest


def _rewritten(repository: Repository, paths: Iterable[bytes]) -> set[bytes]:
    """Return the paths whose attributes may make git write other bytes than their blobs'."""
    fields = repository.index.git("check-attr", "--cached", "--all", "--stdin", "-z", paths=paths).split(
        b"\0"
    )
    return {
        path
        for path, name, value in zip(fields[:-1:3], fields[1::3], fields[2::3], strict=True)
        if (name in REWRITING_ATTRIBUTES and value != b"unset") or (name, value) == (b"eol", b"crlf")
    }
