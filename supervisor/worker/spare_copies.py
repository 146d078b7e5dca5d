"""A remote machine may be lost at any moment, so its worker sends copies of the work that no checkpoint holds."""

import asyncio
import os
import tempfile
import time
from collections.abc import Awaitable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from ..core.checkpoint import path_text
from ..protocol import messages as m
from ..system.git import GitError
from ..workspace import keepsakes, side_refs
from .context import WorkerContext

T = TypeVar("T")

LOOK_EVERY = 3.0  # seconds, at least
IDLE_PER_LOOK = 20  # a large folder is looked through less often
SETTLED = 2.0  # seconds; a file that changed later may still be growing, and waits for the next look


class SpareCopies:
    def __init__(self, context: WorkerContext, *, any_size: bool) -> None:
        self._context, self._any_size = context, any_size
        with tempfile.TemporaryFile(dir=context.folder) as file:
            self._began = os.fstat(file.fileno()).st_ctime  # by the disk's clock, which lags the system's
        self._sent: dict[bytes, float] = {}  # when each file had last been saved

    async def during(self, attempt: Awaitable[T]) -> T:
        looking = asyncio.create_task(self._keep_looking())
        try:
            result = await attempt
        finally:
            looking.cancel()
        await self._send_files(saved_before=float("inf"))
        with suppress(GitError):  # the agent has damaged a ref, which is no reason to fail its attempt
            await self._send_refs()
        return result

    async def _send_refs(self) -> None:
        if refs := await asyncio.to_thread(side_refs.find, self._context.paths):
            with tempfile.TemporaryDirectory(dir=self._context.folder) as folder:
                bundle = await asyncio.to_thread(refs.write_bundle, Path(folder))
                await self._send(bundle, bundle.name)

    async def _keep_looking(self) -> None:
        spent = 0.0
        while True:
            await asyncio.sleep(max(LOOK_EVERY, IDLE_PER_LOOK * spent))
            began = time.process_time()
            await self._send_files(saved_before=time.time() - SETTLED)
            spent = time.process_time() - began

    async def _send_files(self, *, saved_before: float) -> None:
        context = self._context
        tops = await context.recorder.in_workspace(lambda workspace: workspace.uncovered)
        for path, status in await asyncio.to_thread(keepsakes.worth_keeping, context.paths, tops):
            is_new = self._began <= status.st_ctime < saved_before and self._sent.get(path) != status.st_ctime
            if is_new and (self._any_size or status.st_size <= context.paths.file_limit):
                with suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError, PermissionError):
                    await self._send(context.worktree / os.fsdecode(path), f"worktree/{path_text(path)}")
                self._sent[path] = status.st_ctime

    async def _send(self, source: Path, name: str) -> None:
        with source.open("rb") as file:
            mode, offset, last = os.fstat(file.fileno()).st_mode & 0o777, 0, False
            while not last:
                piece = file.read(m.PIECE)
                last = len(piece) < m.PIECE
                about = m.SparePiece(path=name, mode=mode, offset=offset, last=last)
                await self._context.supervisor.send(about, piece)
                offset += len(piece)
                await asyncio.sleep(0)  # heartbeats and calls go between the pieces
