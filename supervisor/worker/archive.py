"""Sends the supervisor files that no checkpoint holds, before the machine that has them is given up."""

import asyncio
import os
import tarfile
import tempfile
from pathlib import Path
from typing import IO

from ..core.checkpoint import path_bytes
from ..protocol import messages as m
from .context import WorkerContext


async def send_files(context: WorkerContext, order: m.SendFiles) -> m.FilesSent:
    with tempfile.TemporaryFile(dir=context.folder) as file:
        packed = await asyncio.to_thread(_pack, context, order.paths, file)
        file.seek(0)
        while packed and (piece := file.read(m.PIECE)):
            await context.supervisor.send(m.ArchivePiece(), piece)
    return m.FilesSent(paths=packed)


def _pack(context: WorkerContext, paths: list[str], file: IO[bytes]) -> list[str]:
    """Returns the paths that were there. A link is stored as a link, and none is followed out of the worktree."""
    worktree, packed = context.worktree.resolve(), list[str]()
    with tarfile.open(fileobj=file, mode="w") as archive:
        for path in paths:
            name = os.fsdecode(path_bytes(path))
            if os.path.lexists(worktree / name) and (worktree / name).parent.resolve().is_relative_to(
                worktree
            ):
                archive.add(worktree / name, f"worktree/{name}")
                packed.append(path)
        submodules = Path(context.paths.git_folder, "modules")  # they hold the commits that were made in one
        if submodules.is_dir() and any((worktree / path / ".git").is_file() for path in packed):
            archive.add(submodules, "modules")
    return packed
