"""Starting a worker's process, or its launcher's, and making sure that nothing outlives it."""

import asyncio
import socket
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from ..core.checkpoint import JobPaths
from ..protocol import frames
from ..protocol import messages as m
from ..protocol.types import Process
from ..system import pids, processes, usage
from .fork_server import FORK_SERVER, encode_environment

GOODBYE = 10.0  # seconds that a worker gets to end its own processes


class WorkerProcess:
    """A process that speaks the worker's protocol: a worker, or the command that reaches one."""

    def __init__(
        self,
        owner: "WorkerProcesses",
        place: JobPaths,
        process: Process,
        stdout: asyncio.StreamReader,
        stdin: asyncio.StreamWriter,
    ) -> None:
        self.place, self.process = place, process
        self.stdout, self.stdin = stdout, stdin
        self._owner = owner
        self._heartbeat: asyncio.Task[None] | None = None
        self._hung_up = False

    def send(self, message: m.ToWorker, payload: bytes = b"") -> None:
        if not self._hung_up and not self.stdin.is_closing():
            self.stdin.write(frames.frame(message, payload))

    def start_heartbeat(self, silence: float) -> None:
        self._heartbeat = asyncio.create_task(self._beat(silence / m.BEATS))

    def hang_up(self) -> None:
        if self._heartbeat:
            self._heartbeat.cancel()
        self._hung_up = True
        with suppress(OSError):  # it has died
            self.stdin.write_eof()

    async def clean_up(self, child: Process | None, *, in_good_order: bool) -> None:
        """One that left in good order has ended its own tree."""
        if in_good_order:
            _marker_file(self.place, self.process).unlink(missing_ok=True)
        else:
            await self._owner.end_tree(self.place, self.process, child)
        self.stdin.close()
        self._owner.forget(self.process)

    async def _beat(self, pause: float) -> None:
        while True:
            await asyncio.sleep(pause)
            self.send(m.Heartbeat())


class WorkerProcesses:
    """While a job has a worker, its folder has a file named for that process. One that remains means leftovers."""

    def __init__(self) -> None:
        self._own: set[int] = set()
        self._spawning = asyncio.Lock()  # a worker that is not in `_own` yet would look like an orphan
        processes.adopt_orphans()

    async def fork(self, place: JobPaths, env: Mapping[str, str]) -> WorkerProcess:
        """Start a worker on this machine."""
        Path(place.folder).mkdir(parents=True, exist_ok=True)
        ours, theirs = socket.socketpair()
        with theirs:
            stdout, stdin = await asyncio.open_connection(sock=ours)
            try:
                async with self._spawning:
                    process = self._track(place, await asyncio.to_thread(FORK_SERVER.fork_worker, theirs))
            except OSError:
                stdin.close()
                raise
        stdin.write(encode_environment({**env, processes.MARKER: place.uid}))
        return WorkerProcess(self, place, process, stdout, stdin)

    async def spawn(
        self,
        place: JobPaths,
        env: Mapping[str, str],
        command: Sequence[str],
        *,
        piped: bool = True,
        stderr: IO[bytes] | None = None,
    ) -> tuple[asyncio.subprocess.Process, Process]:
        """Run a command that is a worker, or reaches one. Unless `piped`, it has our own stdin and stdout."""
        pipe = asyncio.subprocess.PIPE if piped else None
        Path(place.folder).mkdir(parents=True, exist_ok=True)
        async with self._spawning:
            child = await asyncio.create_subprocess_exec(
                *command,
                cwd="/",
                env={**env, processes.MARKER: place.uid},
                stdin=pipe,
                stdout=pipe,
                stderr=stderr,
                start_new_session=True,
            )
            return child, self._track(place, child.pid)

    def _track(self, place: JobPaths, pid: int) -> Process:
        self._own.add(pid)
        process = pids.identify(pid) or Process(pid, pids.myself().started)
        _marker_file(place, process).touch()
        return process

    def forget(self, worker: Process) -> None:
        self._own.discard(worker.pid)

    async def end_leftovers(self, place: JobPaths, child: Process | None) -> None:
        """End what is left of a worker that an earlier supervisor started."""
        for marker in Path(place.folder).glob("worker-*"):
            _, pid, started = marker.name.split("-")
            await self.end_tree(place, Process(int(pid), float(started)), child)

    async def end_tree(self, place: JobPaths, worker: Process, child: Process | None) -> None:
        recorded = [worker, child] if child else [worker]

        def find() -> list[Process]:
            return processes.family(place.uid, worker, processes.living(recorded), place.worktree)

        orphans = await self._orphans()
        while True:  # ending one orphan can hand us another
            recorded += orphans
            await asyncio.to_thread(processes.end, find, worker)
            orphans = [orphan for orphan in await self._orphans() if orphan not in recorded]
            if not orphans:
                break
        _marker_file(place, worker).unlink(missing_ok=True)
        Path(place.folder, usage.REPORT).unlink(missing_ok=True)

    async def _orphans(self) -> list[Process]:
        async with self._spawning:
            processes.reap(self._own)
            return [process for pid in processes.strays(self._own) if (process := pids.identify(pid))]


def _marker_file(place: JobPaths, worker: Process) -> Path:
    return Path(place.folder, f"worker-{worker.pid}-{worker.started}")
