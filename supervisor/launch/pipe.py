"""A worker on another machine, at the far end of any command's stdin and stdout."""

import asyncio
import os
import signal
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..core import events as e
from ..core.checkpoint import JobPaths
from ..protocol import frames
from ..protocol import messages as m
from ..protocol.text import headline
from ..protocol.types import Process
from ..protocol.version import VERSION
from ..system import packs, usage
from ..system.git import filters_in_use, git
from ..system.pins import Pin
from ..worker.pack_transfer import PackTransfer
from .contract import ARRIVAL, Unreachable, WorkerHandle, WorkerLost
from .processes import GOODBYE, WorkerProcess, WorkerProcesses

ENDING = 5.0  # seconds for a worker that has given us up to end its processes
CLEAN_UP = 20.0  # seconds for a launcher that is no longer wanted to give back what it took


@dataclass(frozen=True)
class PipeLauncher:
    processes: WorkerProcesses
    name: str
    command: Sequence[str]
    silence: float
    variables: Mapping[str, str] = field(default_factory=dict[str, str])  # for the command

    async def launch(self, place: JobPaths, env: Mapping[str, str]) -> WorkerHandle:
        Path(place.folder).mkdir(parents=True, exist_ok=True)
        with launcher_log(place).open("wb") as log:
            try:
                child, process = await self.processes.spawn(
                    place, {**env, **self.variables}, self.command, stderr=log
                )
            except OSError as error:
                why = f"Cannot start `{self.command[0]}` for {self.name}: {error.strerror}"
                raise Unreachable(f"{why}. Install it, or mend the configuration") from None
        assert child.stdout and child.stdin
        spawned = WorkerProcess(self.processes, place, process, child.stdout, child.stdin)
        return RemoteWorker(child, spawned, env, self.name, self.silence)


class RemoteWorker:
    """Our child is only the launcher. Nothing here can end a process there, so its host has to say that it did."""

    def __init__(
        self,
        launcher: asyncio.subprocess.Process,
        spawned: WorkerProcess,
        env: Mapping[str, str],
        name: str,
        silence: float,
    ) -> None:
        self.name = name
        self.process = spawned.process
        self.silence = silence
        self.connecting = True  # until its first heartbeat
        self._spawned, self._place, self._env = spawned, spawned.place, env
        self._launcher = launcher
        self._packs = PackTransfer(spawned.place)
        self._shared: set[str] = set()  # objects that both ends have
        self._pinned: set[str] = set()  # those of them that this worker has named, and our pin holds
        self._waiting: deque[tuple[m.FromWorker, bytes]] = deque()  # what came while a pack was fetched
        self._timeout = ARRIVAL
        self._insisting: asyncio.TimerHandle | None = None
        self._broken = False
        self._gone = False  # its host has said that all its processes have ended

    def send(self, message: m.ToWorker, payload: bytes = b"") -> None:
        self._spawned.send(message, payload)

    def kill(self) -> None:
        """Ask the launcher to end, and insist later. What it started would hold the pipe open, so that ends too."""
        if not self._insisting:
            self._signal_launcher(signal.SIGTERM)
            self._insisting = asyncio.get_running_loop().call_later(
                CLEAN_UP, self._signal_launcher, signal.SIGKILL
            )

    def _signal_launcher(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):  # while a group has members, its id is not reused
            os.killpg(self._launcher.pid, number)

    async def connect(self, timeout: float) -> JobPaths:
        self._timeout = timeout
        try:
            await self._read_greeting()
            self.send(await asyncio.to_thread(_hello, self._place, self.name, self._env))
            welcome, _ = await self._frame()
        except WorkerLost:
            last_line = launcher_log(self._place).read_text(errors="replace").strip().rpartition("\n")[2]
            why = headline(last_line, 300) or "its command said nothing"
            raise Unreachable(f"{self.name} gave no worker: {why}") from None
        assert isinstance(welcome, m.Welcome)
        self._shared = await asyncio.to_thread(packs.present, self._place.repo, welcome.has)
        self._spawned.start_heartbeat(self.silence)
        return welcome.place

    async def send_objects(self, objects: set[str]) -> None:
        if wanted := objects - self._shared:
            await self._packs.send(wanted, self._shared, self._send_piece)
            self._shared |= wanted

    async def receive(self) -> tuple[m.FromWorker, bytes]:
        """A checkpoint is handed on only once its commits are in our repository, under this job's pin."""
        message, payload = self._waiting.popleft() if self._waiting else await self._next()
        named = set(_pins(message)) - self._pinned
        if here := named & self._shared:  # perhaps only under another job's pin
            await asyncio.to_thread(lambda: Pin(self._place.repo, self._place.uid).add(here))
        if wanted := named - self._shared:
            await self._fetch(wanted)
        self._pinned |= named
        if isinstance(message, m.Record):  # its pids mean nothing here
            message = m.Record(
                events=[event for event in message.events if not isinstance(event, e.ProcessSpawned)]
            )
        return message, payload

    async def dismiss(self, child: Process | None) -> bool:
        self._spawned.hang_up()
        with suppress(WorkerLost, TimeoutError):
            async with asyncio.timeout(GOODBYE):
                while not self._broken and not self.connecting:
                    await self._frame()
        if not self._gone and not self._spawned.stdout.at_eof():
            self.kill()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._launcher.wait(), CLEAN_UP)
        if self._insisting:
            self._insisting.cancel()
        await self._spawned.clean_up(child, in_good_order=self._gone and self._launcher.returncode == 0)
        Path(self._place.folder, usage.REPORT).unlink(missing_ok=True)
        return self._gone

    async def _read_greeting(self) -> None:
        """A login script may print things first."""
        try:
            async with asyncio.timeout(self._timeout):
                await self._spawned.stdout.readuntil(m.GREETING)
                version = (await self._spawned.stdout.readline()).decode(errors="replace").removesuffix("\n")
        except (EOFError, TimeoutError, asyncio.LimitOverrunError):
            raise WorkerLost from None
        if version != VERSION:
            raise Unreachable(
                f"{self.name} has Outlast {headline(version, 20)}, and this is {VERSION}. Install the same"
            )

    async def _fetch(self, wanted: set[str]) -> None:
        self.send(m.Fetch(wanted=wanted, had=self._shared))
        while True:
            message, payload = await self._next()
            if not isinstance(message, m.Pack):
                self._waiting.append((message, payload))
                continue
            self._packs.add_piece(message, payload)
            if message.pins:
                break
        await self._packs.unpack()
        self._shared |= wanted

    async def _send_piece(self, pack: m.Pack, piece: bytes) -> None:
        self.send(pack, piece)
        try:
            await asyncio.wait_for(self._spawned.stdin.drain(), self._timeout)
        except (ConnectionError, TimeoutError):
            self._broken = True
            raise WorkerLost from None

    async def _next(self) -> tuple[m.FromWorker, bytes]:
        while isinstance(message := (frame := await self._frame())[0], m.Heartbeat | m.Processes):
            self.connecting, self._timeout = False, self.silence
            if isinstance(message, m.Processes):
                usage.save_report(self._place.folder, self.name, message.rows)
        return frame

    async def _frame(self) -> tuple[m.FromWorker, bytes]:
        """A worker that died in the middle of a frame leaves bytes that are no message."""
        now = asyncio.get_running_loop().time
        try:
            async with asyncio.timeout(self._timeout) as limit:
                frame = await frames.receive(
                    self._spawned.stdout, frames.FROM_WORKER, lambda: limit.reschedule(now() + self._timeout)
                )
        except (EOFError, TimeoutError, ValueError):
            self._broken = True
            raise WorkerLost from None
        if isinstance(frame[0], m.Gone):
            self._gone = self._broken = True
            raise WorkerLost
        return frame


def _pins(message: m.FromWorker) -> Iterator[str]:
    """The git objects that the message's checkpoints need."""
    match message:
        case m.Record() | m.ClaimEffect():
            events = message.events
        case m.FilesRestored() | m.BranchMerged():
            events = [message.found]
        case _:
            return
    for event in events:
        if isinstance(event, e.Checkpointed) and event.git:
            yield from event.git.pins


def _hello(place: JobPaths, name: str, env: Mapping[str, str]) -> m.Hello:
    def read(*args: str, default: str = "") -> str:
        path = Path(
            place.repo,
            git(place.repo, *args, base_env=env, allow=(1,)).decode().removesuffix("\n") or default,
        )
        return path.read_text("utf-8-sig", "replace") if path.is_file() else ""

    usual = Path(env.get("XDG_CONFIG_HOME") or Path(env.get("HOME", "/"), ".config"), "git/ignore")
    excludes = [
        read("config", "--path", "core.excludesFile", default=str(usual)),
        read("rev-parse", "--git-path", "info/exclude"),
    ]
    return m.Hello(
        place=place,
        name=name,
        shallow=read("rev-parse", "--git-path", "shallow").split(),
        excludes="\n".join(excludes),
        filters=sorted(filters_in_use(place.repo, env)),
    )


def launcher_log(place: JobPaths) -> Path:
    return Path(place.folder, "launcher.log")
