"""Deletes the worktrees that workers have put in the trash. A large one takes seconds, and nobody waits for that."""

import asyncio
import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from .shared import Shared


def empty_later(shared: Shared, trash: Path) -> None:
    """The supervisor stays until it is done. What a crash leaves goes with the next one."""
    task = shared.tasks.create_task(asyncio.to_thread(_empty, trash))
    shared.notifying.add(task)
    task.add_done_callback(shared.notifying.discard)


def _empty(trash: Path) -> None:
    for folder in trash.glob("*"):
        _make_writable(folder)
        shutil.rmtree(folder, ignore_errors=True)


def _make_writable(top: Path) -> None:
    """Go's module cache, for one, is made of read-only folders."""
    for folder, inner, _ in os.walk(top):
        for path in (os.path.join(folder, name) for name in inner):
            with suppress(OSError):
                if not os.path.islink(path):
                    os.chmod(path, stat.S_IRWXU)
