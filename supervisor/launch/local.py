"""A worker on this machine."""

import asyncio
import os
import signal
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from ..core.checkpoint import JobPaths
from ..protocol import frames
from ..protocol import messages as m
from ..protocol.types import LOCAL, Process
from ..system import pids
from .contract import WorkerError, WorkerHandle, WorkerLost
from .processes import GOODBYE, WorkerProcess, WorkerProcesses


@dataclass(frozen=True)
class LocalLauncher:
    processes: WorkerProcesses

    async def launch(self, place: JobPaths, env: Mapping[str, str]) -> WorkerHandle:
        try:
            return LocalWorker(await self.processes.fork(place, env))
        except OSError as error:
            raise WorkerError(f"Cannot start a worker: {error}") from None


class LocalWorker:
    name = LOCAL
    silence = m.SILENCE
    connecting = False

    def __init__(self, forked: WorkerProcess) -> None:
        self.process = forked.process
        self._forked = forked

    async def connect(self, timeout: float) -> JobPaths:
        self._forked.start_heartbeat(self.silence)
        return self._forked.place

    async def send_objects(self, objects: set[str]) -> None:
        """It works in the user's repository, which has them."""

    def send(self, message: m.ToWorker, payload: bytes = b"") -> None:
        self._forked.send(message, payload)

    async def receive(self) -> tuple[m.FromWorker, bytes]:
        try:
            message, payload = await frames.receive(self._forked.stdout, frames.FROM_WORKER)
        except (EOFError, ConnectionError):
            raise WorkerLost from None
        if isinstance(message, m.Gone):  # it took us for lost
            raise WorkerLost
        return message, payload

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            if pids.alive(self.process):
                os.kill(self.process.pid, signal.SIGKILL)

    async def dismiss(self, child: Process | None) -> bool:
        self._forked.hang_up()
        await self._forked.clean_up(child, in_good_order=await self._says_goodbye())
        return True

    async def _says_goodbye(self) -> bool:
        """Wait for its exit, which closes its socket. Its last message says if it has ended all its processes."""
        with suppress(TimeoutError, ConnectionError):
            rest = await asyncio.wait_for(self._forked.stdout.read(), GOODBYE)
            return rest.endswith(frames.frame(m.Gone()))
        return False
