"""Scans the worktree and sends what happened to the journal, one thing at a time."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from ..core import events as e
from ..core.checkpoint import JobPaths, Maker
from ..core.effects import Effect
from ..protocol import messages as m
from ..system import blobs, faults
from ..system.git import GitError
from ..workspace.errors import WorkspaceError
from ..workspace.workspace import Workspace
from .connection import SupervisorConnection

T = TypeVar("T")

BLOB_BATCH = 100_000  # bytes of blobs that may wait for the end of a scan
LATE_SCAN = 0.25  # seconds after the last of a run of calls that only read


class Recorder:
    workspace: Workspace  # once it is opened
    _opened_by: m.OpenWorktree

    def __init__(self, supervisor: SupervisorConnection) -> None:
        self.is_open = False
        self.change_count = 0  # how many checkpoints have found a covered file changed
        self._supervisor = supervisor
        self._loop = asyncio.get_running_loop()
        self._loop_thread = threading.get_ident()  # a quick scan runs there, and cannot wait for the loop
        self._lock = asyncio.Lock()
        self.pending: set[asyncio.Task[Any]] = set()
        self._unsent: list[tuple[str, bytes]] = []
        self._unsent_bytes = 0
        self._late_scan: asyncio.Task[None] | None = None

    async def open(self, paths: JobPaths, order: m.OpenWorktree) -> list[str]:
        if self.is_open:
            self.workspace.close()
        self._opened_by = order
        self.workspace = Workspace(paths, self._save, self.load, watch=order.watch, onto=order.onto)
        notices = await self.in_workspace(lambda workspace: workspace.open(order.stored, order.restoring))
        self.is_open = True
        return notices

    def is_open_as(self, order: m.OpenWorktree) -> bool:
        """Whether an earlier order has left the workspace as this one would."""
        if not self.is_open or order.moving or order.restoring:
            return False
        return order.onto == self._opened_by.onto and (self._opened_by.watch or not order.watch)

    @property
    def busy(self) -> bool:
        return bool(self.pending)

    async def record(self, *events: e.Event) -> None:
        await self._queued(lambda: self._supervisor.request(m.Record(events=list(events))))

    async def checkpoint(self, *events: e.Event, full: bool = False, made_by: Maker = "job") -> bool:
        """Record the files as they stand, and then these events. True if a covered file had changed."""
        self._cancel_late_scan()

        async def scan_and_record() -> bool:
            found = await self.scan(full=full, made_by=made_by)
            batch = [found, *events] if found.changes or found.git else list(events)
            if batch:
                await self._supervisor.request(m.Record(events=batch))
            changed = any(change.visible for change in found.changes)
            if changed:
                self.change_count += 1
            return changed

        return await self._queued(scan_and_record)

    async def checkpoint_around_reading(self, *events: e.Event) -> None:
        """For the start or end of a call that only reads. Where a scan is slow, the agent does not wait for one.

        What another hand has changed meanwhile is recorded soon after, and before any call that can write.
        """
        if not self.workspace.polls:
            await self.checkpoint(*events)
            return
        await self.record(*events)
        self._cancel_late_scan()
        self._late_scan = asyncio.create_task(self._scan_late())

    async def _scan_late(self) -> None:
        await asyncio.sleep(LATE_SCAN)
        self._late_scan = None
        with suppress(
            WorkspaceError, GitError, OSError
        ):  # the next checkpoint meets that too, and reports it
            await self.checkpoint()

    def _cancel_late_scan(self) -> None:
        if self._late_scan:
            self._late_scan.cancel()
            self._late_scan = None

    async def claim(self, effect: Effect, after: int | None, *events: e.Event) -> bool:
        """Record the files, and then these events with the effect's intent. False if it is another's turn."""
        await self.checkpoint()
        claim = m.ClaimEffect(effect=effect, after=after, events=list(events))
        return bool(await self._queued(lambda: self._supervisor.request(claim)))

    async def in_workspace(self, operation: Callable[[Workspace], T]) -> T:
        """Run an operation on the workspace, in a thread."""
        return await self._queued(lambda: self._in_thread(operation))

    async def scan(self, *, full: bool, made_by: Maker = "job") -> e.Checkpointed:
        """Find what has changed. Each change is reported once, so the caller must see that this is recorded."""
        # The usual scan runs right here, since the visit to a thread would take as long again.
        if not full and (delta := self.workspace.scan_if_quick()):
            await self._send_blobs()
        else:
            delta = await self._in_thread(lambda workspace: workspace.scan(full=full))
        faults.reach("worker.scanned")
        return e.Checkpointed(changes=delta.changes, git=delta.git, made_by=made_by)

    async def _in_thread(self, operation: Callable[[Workspace], T]) -> T:
        result = await asyncio.to_thread(operation, self.workspace)
        await self._send_blobs()
        return result

    async def _send_blobs(self) -> None:
        unsent, self._unsent = self._unsent, []
        self._unsent_bytes = 0
        if unsent:
            await self._supervisor.send_all((m.SaveBlob(blob=blob), data) for blob, data in unsent)

    async def _queued(self, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Run this after all earlier work. It is finished even if the caller is cancelled, or a scan could be lost."""

        async def queued() -> T:
            async with self._lock:
                return await work()

        task = asyncio.create_task(queued())
        self.pending.add(task)
        task.add_done_callback(self.pending.discard)
        return await asyncio.shield(task)

    # The workspace calls these two, mostly from its thread.

    def _save(self, blob: str, content: bytes) -> None:
        """Small ones are gathered: a visit to the loop for each would cost more than reading them."""
        self._unsent.append((blob, blobs.pack(content)))
        self._unsent_bytes += len(content)
        if self._unsent_bytes > BLOB_BATCH and threading.get_ident() != self._loop_thread:
            asyncio.run_coroutine_threadsafe(self._send_blobs(), self._loop).result()

    def load(self, blob: str) -> bytes:
        if self._unsent:  # it may be among them
            asyncio.run_coroutine_threadsafe(self._send_blobs(), self._loop).result()
        loading = self._supervisor.request(m.Query(what="blob", key=blob))
        return blobs.unpack(asyncio.run_coroutine_threadsafe(loading, self._loop).result())
