"""Deletes the worktrees that workers have put in the trash. A large one takes seconds, and nobody waits for that."""

import asyncio
import shutil
from pathlib import Path

from .shared import Shared


def empty_later(shared: Shared, trash: Path) -> None:
    """The supervisor stays until it is done. What a crash leaves goes with the next one."""
    task = shared.tasks.create_task(asyncio.to_thread(_empty, trash))
    shared.notifying.add(task)
    task.add_done_callback(shared.notifying.discard)


def _empty(trash: Path) -> None:
    for folder in trash.glob("*"):
        shutil.rmtree(folder, ignore_errors=True)
