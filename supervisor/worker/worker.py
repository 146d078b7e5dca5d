"""Takes orders until its supervisor lets go of it or is lost, and then ends all that it started."""

import asyncio
import os
import signal
from collections.abc import Awaitable

from ..protocol import messages as m
from ..protocol.text import unicode
from ..protocol.types import LOCAL
from ..system import pids, processes
from ..system.git import GitError
from ..workspace.errors import WorkspaceError
from .agent import AgentWork
from .attempt import Attempt, Work
from .checks import CommandsWork
from .connection import Instruction, SupervisorConnection
from .context import WorkerContext
from .effects import EffectWork
from .orders import HANDLERS
from .process_tree import ProcessTree
from .squash import SquashWork
from .wait import WaitWork

REPORT_EVERY = 3.0  # seconds


class Worker:
    _context: WorkerContext  # from the first message on

    def __init__(self, supervisor: SupervisorConnection) -> None:
        self._supervisor = supervisor
        self._tree = ProcessTree(os.environ[processes.MARKER])
        self._attempt: Attempt | None = None
        self._work: Work | None = None
        self._idle = False  # open, and between orders
        self._child_died = False
        self._beat_seconds = m.SILENCE / m.BEATS

    async def serve(self) -> None:
        serving = asyncio.current_task()
        assert serving
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGTERM, serving.cancel)
        loop.add_signal_handler(signal.SIGCHLD, self._on_child_death)
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(self._watch_supervisor())
                while True:
                    message, payload = await self._supervisor.receive()
                    self._dispatch(message, payload, group)
        except* (EOFError, ConnectionError):
            if self._idle:
                self._context.recorder.workspace.close()
        finally:
            await self._tree.end()

    def _on_child_death(self) -> None:
        self._child_died = True

    def _dispatch(self, message: Instruction, payload: bytes, group: asyncio.TaskGroup) -> None:
        match message:
            case m.Assign():
                if message.umask is not None:
                    os.umask(message.umask)
                self._tree.worktree = message.place.worktree
                self._context = WorkerContext(self._supervisor, self._tree, message)
                self._beat_seconds = message.silence / m.BEATS
                if message.name != LOCAL:
                    group.create_task(self._send_heartbeats())
                    group.create_task(self._report_processes())
            case m.Pack():
                self._context.packs.add_piece(message, payload)
            case m.Fetch():
                group.create_task(
                    self._context.packs.send(message.wanted, message.had, self._supervisor.send)
                )
            case m.StopAttempt(gently=gently):
                if self._attempt:
                    self._attempt.stop(gently=gently)
            case m.StopAtNextCall():
                if self._attempt:
                    self._attempt.stops_at_next_call = True
            case m.AllowWrites():
                self._context.programs.sandbox.allowed = list(message.paths)
            case m.Steer():
                if isinstance(self._work, AgentWork):
                    self._work.steer(message)
            case _:
                self._idle = False
                group.create_task(self._send_result(self._begin(message)))

    def _begin(self, order: m.Order) -> Awaitable[m.Result]:
        """An attempt is made here and now, since a `StopAttempt` may be the very next message."""
        if isinstance(order, m.SendFiles):
            from .archive import send_files  # only a pod is ever asked

            return send_files(self._context, order)
        if not isinstance(order, m.AttemptOrder):
            return HANDLERS[type(order)](self._context, order)
        self._attempt = Attempt(self._context, order)
        self._work = _work_for(self._attempt, order)
        if isinstance(order, m.RunAgent) and self._context.worker_name != LOCAL:
            from .spare_copies import SpareCopies

            spare_copies = SpareCopies(self._context, any_size=self._context.in_pod)
            return spare_copies.during(self._attempt.run(self._work))
        return self._attempt.run(self._work)

    async def _send_result(self, running: Awaitable[m.Result]) -> None:
        try:
            result = await running
            self._idle = self._context.recorder.is_open
        except (WorkspaceError, GitError, OSError, ValueError) as error:
            result = m.OrderFailed(error=unicode(str(error)))
        await self._supervisor.send(result)

    async def _send_heartbeats(self) -> None:
        """For a remote worker, whose death the supervisor cannot see."""
        while True:
            self._supervisor.post(m.Heartbeat())
            await asyncio.sleep(self._beat_seconds)

    async def _report_processes(self) -> None:
        """For a remote worker, whose processes `ps` cannot see."""
        from ..system import usage

        while True:
            await asyncio.sleep(REPORT_EVERY)
            if (attempt := self._attempt) and not attempt.over:
                found = await asyncio.to_thread(usage.sample, [(0, self._tree.uid, [pids.myself()])])
                rows = [
                    (
                        row.pid,
                        row.parent,
                        row.depth,
                        attempt.mask(row.command),
                        row.cpu_percent,
                        row.memory_mb,
                    )
                    for row in found
                ]
                self._supervisor.post(m.Processes(rows=rows))

    async def _watch_supervisor(self) -> None:
        """Raise EOFError once the supervisor is lost, and meanwhile keep track of our processes.

        Counts beats, not the clock: after a night's sleep the supervisor is not lost.
        """
        while self._supervisor.missed_beats < m.BEATS:
            await asyncio.sleep(self._beat_seconds)
            self._supervisor.missed_beats += 1
            if not pids.LINUX:
                await asyncio.to_thread(self._tree.scan)
            if self._child_died:
                self._child_died = False
                self._tree.reap()
        raise EOFError("the supervisor's heartbeat has stopped")


def _work_for(attempt: Attempt, order: m.AttemptOrder) -> Work:
    match order:
        case m.RunAgent():
            return AgentWork(attempt, order)
        case m.RunCommands():
            return CommandsWork(attempt, order)
        case m.RunWait():
            return WaitWork(attempt, order)
        case m.RunEffect():
            return EffectWork(attempt, order)
        case m.RunSquash():
            return SquashWork(attempt, order)
        case m.RunPublish():
            from .publish import PublishWork  # its imports would slow every other attempt's start

            return PublishWork(attempt, order)
