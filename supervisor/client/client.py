"""How the command line and the screen reach a job: they read SQLite, and send commands over the socket."""

import getpass
import json
import os
import signal
import sqlite3
import subprocess
import time
from collections.abc import Generator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from io import BufferedRWPair
from pathlib import Path
from typing import TYPE_CHECKING

from ..protocol.text import unicode
from ..protocol.types import NeedsConfirmation, Process, Refusal
from ..protocol.version import VERSION
from ..protocol.views import JobDetail
from ..store.reader import Outdated, Reader, reading
from ..system import pids, python, sockets
from ..system.git import GitError
from ..system.home import LOCK_WAS_HELD, Home
from . import moved_checkouts
from .snapshot import Snapshot

if TYPE_CHECKING:  # a client that only reads does not pay for making the commands' classes
    from ..protocol.commands import Command

TIMEOUT = 45.0  # seconds for a supervisor to start, or to stop
FOR_PEOPLE = "That is for people, and this comes from inside a job. Ask with `outlast ask`."

# What a client's calls may raise, to be told to the person. Anything else is a bug.
EXPECTED_ERRORS = (Refusal, GitError, OSError, sqlite3.Error)


def describe_error(error: Exception) -> str:
    if isinstance(error, sqlite3.Error):
        return f"Cannot read the database: {error}. `outlast verify` checks it."
    return str(error)


def _user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # as in a container, where a uid may have no passwd entry
        return str(os.getuid())


@dataclass(frozen=True)
class Sent:
    """What came of a command."""

    jobs: list[int]  # that it changed or made
    notices: list[str]
    freed: int = 0  # bytes

    def with_notice(self, notice: str) -> "Sent":
        return replace(self, notices=[*self.notices, notice])


class Client:
    """Every method blocks, and may raise any of EXPECTED_ERRORS."""

    def __init__(self, home: Home, env: Mapping[str, str] = os.environ, *, force: bool = False) -> None:
        self.home = home
        self.force = force
        self._checkouts_followed = False
        # A relative OUTLAST_HOME would mean another folder to an agent in its worktree.
        self.env = {**env, "OUTLAST_HOME": str(home.state)} if env.get("OUTLAST_HOME") else env

    @staticmethod
    def find() -> "Client":
        """The client for this person's state folder."""
        return Client(Home.find())

    def forced(self) -> "Client":
        """A client whose commands go ahead where they would need a confirmation."""
        return Client(self.home, self.env, force=True)

    @property
    def state_folder(self) -> Path:
        return self.home.state

    def database_size(self) -> int:
        return self.home.database_size()

    def supervisor(self) -> Process | None:
        """None if it is not running."""
        return self.home.running_supervisor()

    @contextmanager
    def snapshot(self) -> Generator[Snapshot]:
        """For one or more reads that agree with each other. It works with the supervisor down."""
        with self.read() as reader:
            yield Snapshot(reader)

    @contextmanager
    def read(self) -> Generator[Reader]:
        """The store's own reader, for the supervisor's packages. ui/ takes a `snapshot`."""
        self._follow_moved_checkouts()
        with ExitStack() as stack:
            try:
                reader = stack.enter_context(reading(self.home.database))
            except Outdated:
                from ..protocol.commands import Ping

                self.send(Ping())
                reader = stack.enter_context(reading(self.home.database))
            # Asked after the view is fixed: the other way round, a job begun in between would seem orphaned.
            reader.supervised = self.supervisor() is not None
            yield reader

    def show(self, job: int, at: int | None = None) -> JobDetail:
        with self.snapshot() as snapshot:
            return snapshot.job_detail(job, at)

    def write_stamp(self) -> list[object]:
        """A value that differs after a write, or when the supervisor comes or goes, but not after a read."""
        database = self.home.database
        stamp: list[object] = [self.supervisor()]
        for path in (database, database.with_name(f"{database.name}-wal")):
            with suppress(OSError):
                stat = path.stat()
                if stat.st_size:  # a reader makes and removes an empty WAL file
                    stamp.append((stat.st_size, stat.st_mtime_ns))
        return stamp

    def send(self, command: "Command") -> Sent:
        """Have the supervisor do a command, starting it if need be. Returns once the change is on disk and done."""
        from ..protocol.commands import Caller, Reply, encode

        self._follow_moved_checkouts()
        user = unicode(self.env.get("USER") or _user_name())
        with self._connect() as link, suppress(ConnectionError):
            link.write(encode(command, Caller(user=user, env=self.env, force=self.force)))
            link.flush()
            line = link.readline()
            if line.endswith(b"\n"):
                reply = Reply(**json.loads(line))
                if reply.error and reply.needs_confirmation:
                    raise NeedsConfirmation(reply.error)
                if reply.error:
                    raise Refusal(reply.error)
                return Sent(reply.jobs, reply.notices, reply.freed)
        raise Refusal("The supervisor died during the command. `outlast resume --all` recovers its jobs.")

    def shut_down(self) -> Process | None:
        """By signal, so that it works on a supervisor of any version. Returns the one that was stopped."""
        self.require_person()
        if process := self.supervisor():
            with suppress(ProcessLookupError):
                os.kill(process.pid, signal.SIGTERM)
            deadline = time.monotonic() + TIMEOUT
            while pids.alive(process):
                if time.monotonic() > deadline:
                    raise self._stuck("has not stopped yet")
                time.sleep(0.02)
        return process

    def require_person(self) -> None:
        """Refuse a job's program what does not go through the supervisor, from which every such program descends."""
        from ..system.processes import ancestors

        if (supervisor := self.supervisor()) and supervisor.pid in ancestors(os.getpid()):
            raise Refusal(FOR_PEOPLE)

    def _follow_moved_checkouts(self) -> None:
        """Once, tell the supervisor of jobs whose checkout has been renamed or removed."""
        if self._checkouts_followed:
            return
        self._checkouts_followed = True
        moved: dict[int, str] = {}
        with suppress(Outdated, *EXPECTED_ERRORS), reading(self.home.database) as reader:
            moved = moved_checkouts.find(reader)
        for job, repo in moved.items():
            from ..protocol.commands import MoveCheckout

            with suppress(Refusal):  # the command that the person typed will say what is wrong
                self.send(MoveCheckout(job=job, repo=repo))

    def _connect(self) -> BufferedRWPair:
        if self.home.socket.is_char_device():  # which is how the sandbox masks it
            raise Refusal(FOR_PEOPLE)
        starting: subprocess.Popen[bytes] | None = None
        deadline = time.monotonic() + TIMEOUT
        while time.monotonic() < deadline:
            if link := self._try_to_connect():
                return link
            code = starting.poll() if starting else LOCK_WAS_HELD
            if code in (LOCK_WAS_HELD, 0):
                starting = None if self.supervisor() else self._start()
            elif code is not None:
                last = self.home.log.read_text(errors="replace").strip().rpartition("\n")[2]
                raise Refusal(
                    last if code == 1 else f"The supervisor died as it started. See {self.home.log}."
                )
            time.sleep(0.02)
        raise self._stuck("does not answer")

    def _stuck(self, how: str) -> Refusal:
        return Refusal(
            f"The supervisor {how}. A full disk or a locked database holds it up: see {self.home.log}."
        )

    def _try_to_connect(self) -> BufferedRWPair | None:
        with suppress(FileNotFoundError, ConnectionError), sockets.connect(str(self.home.socket)) as socket:
            link = socket.makefile("rwb")
            theirs = link.readline().decode().strip()
            if theirs == VERSION:
                return link
            link.close()
            if theirs:
                raise Refusal(
                    f"The running supervisor is Outlast {theirs}, and this is {VERSION}. "
                    "Run `outlast shutdown`, then `outlast resume --all`."
                )
        return None

    def _start(self) -> subprocess.Popen[bytes]:
        self.home.make()
        # Started from inside an attempt, it must not pass for one of that job's processes.
        env = {name: value for name, value in self.env.items() if name not in ("OUTLAST_UID", "OUTLAST_JOB")}
        with self.home.log.open("ab") as log:
            return subprocess.Popen(
                python.command("supervisor.service", str(self.home.state), str(self.home.config)),
                cwd="/",
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
