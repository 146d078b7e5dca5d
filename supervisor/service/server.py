"""The supervisor process: its lock, its socket and its lifetime."""

import asyncio
import itertools
import json
import logging
import signal
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import asdict

from filelock import FileLock, Timeout

from ..protocol.commands import Reply
from ..protocol.types import NeedsConfirmation, Refusal
from ..protocol.version import VERSION
from ..settings import config
from ..store import requests, schema
from ..store.journal import Journal
from ..store.reader import reading
from ..system import pids, sockets
from ..system.home import Home
from ..system.keep_awake import KeepAwake
from . import receiving
from .handlers import handle
from .jobs import Jobs
from .joint import JOINT_ACTIONS
from .shared import Shared
from .unasked import acting_unasked

LINGER = 3.0  # idle seconds before it exits, so that a run of commands does not start one each
CLIENT_TIMEOUT = 20.0  # seconds that a client is kept waiting for a database that cannot be written
COMMAND_LIMIT = 64_000_000  # bytes

log = logging.getLogger(__name__)


class AlreadyRunning(Refusal):
    pass


def serve(home: Home, *, for_good: bool, ready: Callable[[], None] = lambda: None) -> None:
    """On demand it exits when idle. For good, it stays, and does what unasked.py says."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    if for_good:
        config.load(home)
    home.make()
    try:
        lock = FileLock(home.lock).acquire(blocking=False)
    except Timeout:
        raise AlreadyRunning(
            f"A supervisor already serves {home.state}. `outlast shutdown` stops it."
        ) from None
    with lock:
        home.identity.unlink(missing_ok=True)
        try:
            schema.migrate(home.database)
        except sqlite3.Error as error:
            raise Refusal(
                f"Cannot open {home.database}: {error}. Free the disk or the file, and retry."
            ) from None
        asyncio.run(_serve(home, for_good, ready))


async def _serve(home: Home, for_good: bool, ready: Callable[[], None]) -> None:
    journal = Journal(home.database)
    with reading(home.database) as reader:
        request_ids = itertools.count(requests.last_id(reader) + 1)
    async with asyncio.TaskGroup() as tasks:
        writer = tasks.create_task(journal.run())
        jobs = Jobs(Shared(home, journal, tasks, request_ids), JOINT_ACTIONS)
        budget = tasks.create_task(jobs.shared.budget.watch())
        meter = tasks.create_task(jobs.shared.meter.watch())
        await Server(home, journal, jobs).run(for_good, ready)
        budget.cancel()
        meter.cancel()
        writer.cancel()


class Server:
    def __init__(self, home: Home, journal: Journal, jobs: Jobs) -> None:
        self._home = home
        self._journal = journal
        self._jobs = jobs
        self._stopping = asyncio.Event()
        self._unanswered: set[asyncio.Task[Reply]] = set()  # no client waits for them
        self._clients = 0
        self._idle = 0.0

    async def run(self, for_good: bool, ready: Callable[[], None]) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._stopping.set)
        await self._jobs.recover()
        # Only now do readers take a stored `executing` at its word.
        self._home.announce(pids.myself())
        # Its file stays when we exit: a sandbox that is starting may be about to mount its mask there.
        socket = sockets.listen(str(self._home.socket))
        with closing(await asyncio.start_server(self._serve_client, sock=socket, limit=COMMAND_LIMIT)):
            ready()
            async with acting_unasked(self._jobs, for_good):
                await self._until_done(for_good)
            self._stopping.set()
        await self._jobs.stop()
        while self._busy:  # a command may have been under way
            await asyncio.sleep(0.01)
            await self._jobs.stop()
        await self._journal.flush()

    async def _until_done(self, for_good: bool) -> None:
        wakefulness = KeepAwake()
        while (for_good or self._idle < LINGER) and not self._stopping.is_set():
            wakefulness.set(bool(self._jobs.at_work))
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), 0.5)
            for runner in self._jobs.at_work:
                if runner.task_file.check():
                    runner.apply([])
            self._idle = 0 if self._busy else self._idle + 0.5

    @property
    def _busy(self) -> bool:
        return bool(self._clients or self._jobs.active or self._jobs.shared.notifying)

    async def _serve_client(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """A client that gets no greeting knows that nothing was done, and tries again."""
        self._clients, self._idle = self._clients + 1, 0
        with closing(writer), suppress(OSError):
            try:
                if not self._stopping.is_set():
                    peer = sockets.peer(writer.get_extra_info("socket"))
                    writer.write(f"{VERSION}\n".encode())
                    if line := await asyncio.wait_for(reader.readline(), CLIENT_TIMEOUT):
                        reply = await self._reply(line, peer)
                        writer.write(json.dumps(asdict(reply)).encode() + b"\n")
                        await writer.drain()
            finally:
                self._clients -= 1

    async def _reply(self, line: bytes, peer: int) -> Reply:
        try:
            command, caller = receiving.decode(line)
            receiving.require_sender(command, self._jobs.enclosing(peer, caller.env))
            return await self._unless_stuck(asyncio.create_task(handle(self._jobs, command, caller)))
        except Refusal as refusal:
            return Reply(error=str(refusal), needs_confirmation=isinstance(refusal, NeedsConfirmation))
        except Exception as error:
            log.exception("A command failed")
            return Reply(error=f"The supervisor failed ({type(error).__name__}). See {self._home.log}.")

    def _let_run(self, handling: asyncio.Task[Reply]) -> None:
        self._unanswered.add(handling)
        handling.add_done_callback(self._unanswered.discard)

    async def _unless_stuck(self, handling: asyncio.Task[Reply]) -> Reply:
        while not (await asyncio.wait([handling], timeout=CLIENT_TIMEOUT))[0]:
            if self._journal.trouble:
                self._let_run(handling)
                raise Refusal(
                    f"Cannot write to {self._home.database}: {self._journal.trouble}. Agents are held, "
                    "and this command takes full effect once you free the disk or the file."
                )
        return handling.result()
