"""Tracks every process that this worker has caused, and ends them."""

import asyncio

from ..protocol.types import Process
from ..system import pids, processes


class ProcessTree:
    def __init__(self, uid: str) -> None:
        self.worktree: str | None = None  # once the worker has its job
        self.uid = uid
        self._worker = pids.myself()
        self._spawned: set[int] = set()
        self._seen: list[Process] = []
        processes.adopt_orphans()

    def add(self, pid: int) -> None:
        self._spawned.add(pid)

    def scan(self) -> list[Process]:
        """Find our processes. Without a subreaper, having been seen is all that ties an unmarked orphan to us."""
        roots = [*processes.strays(), *processes.living(self._seen)]
        self._seen = processes.family(self.uid, self._worker, roots, self.worktree)
        return self._seen

    def reap(self) -> None:
        processes.reap(self._spawned)

    async def end(self) -> None:
        if processes.has_no_descendant() and not await asyncio.to_thread(self.scan):
            return
        await asyncio.to_thread(processes.end, self.scan)
        self.reap()
