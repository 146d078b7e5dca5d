"""Saves from a worktree that is about to go what is no part of the change, and yet may be somebody's only copy."""

import os
import shutil
import stat
from collections.abc import Sequence
from contextlib import suppress

from ..core.caches import has_tools_name
from ..core.checkpoint import JobPaths, path_text

Period = tuple[float, float]

# By these a tool says that it can make the whole folder again: see https://bford.info/cachedir and PEP 405.
CACHE_MARKS = frozenset({b"CACHEDIR.TAG", b"pyvenv.cfg"})


def saved_by_hand(job: JobPaths, ignored: Sequence[bytes], commands_ran: Sequence[Period]) -> list[bytes]:
    """List the files on or under these ignored paths that were last saved while no set-up or check ran.

    A checkpoint names an ignored folder once, so it says nothing of what an agent later wrote into one.
    """
    return [
        path
        for path, status in worth_keeping(job, ignored)
        if not any(start <= status.st_ctime <= end for start, end in commands_ran)
    ]


def keep(job: JobPaths, paths: Sequence[bytes], folder: str) -> None:
    """Copy files from the worktree into a folder. Those that are gone need no keeping."""
    for path in map(os.fsdecode, paths):
        source, copy = os.path.join(job.worktree, path), os.path.join(folder, path)
        if os.path.isfile(source) and not os.path.islink(source):
            os.makedirs(os.path.dirname(copy), exist_ok=True)
            shutil.copy2(source, copy)


def worth_keeping(job: JobPaths, tops: Sequence[bytes]) -> list[tuple[bytes, os.stat_result]]:
    """List the plain files on or under these paths, but for those that are known to be a tool's.

    That leaves in `build/` and the like, where nothing tells a build's output from a script or a night's results.
    """
    root, paths = os.fsencode(job.worktree) + b"/", list(tops)
    found: list[tuple[bytes, os.stat_result]] = []
    for path in paths:
        if has_tools_name(path_text(path)):
            continue
        with suppress(OSError):
            status = os.lstat(root + path)
            if stat.S_ISREG(status.st_mode):
                found.append((path, status))
            elif stat.S_ISDIR(status.st_mode) and CACHE_MARKS.isdisjoint(names := os.listdir(root + path)):
                paths += [path + b"/" + name for name in names]
    return found
