"""Starts workers by forking a process that has already imported their code.

The fork server has one thread and no event loop, so forking it is safe on macOS too. It never sees a job: each
worker reads its environment from its own socket, after the fork. It sleeps in one read until it is asked for a
worker, and exits when the supervisor does.
"""

import asyncio
import gc
import importlib
import json
import os
import signal
import socket
import struct
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NoReturn

from ..core.events import Model
from ..protocol import messages  # noqa: F401  # pyright: ignore[reportUnusedImport] (it defines most of the models)
from ..system import python

PRELOADED = ("supervisor.worker.main", "supervisor.rules.shell", "adapters.acp.adapter")
ANSWER_LIMIT = 120  # seconds, which may include its imports

_NUMBER = struct.Struct(">I")


class ForkServer:
    """The supervisor's end. There is one for the whole process, and it serves one caller at a time."""

    def __init__(self) -> None:
        self._pid = 0
        self._link: socket.socket | None = None

    def start_by_fork(self) -> None:
        """Share the imports made so far. Call it only while this process has no thread, lock or open database."""
        gc.freeze()  # a collection would copy every page that the two processes share
        self._link, theirs = socket.socketpair()
        self._pid = os.fork()
        if not self._pid:
            self._link.close()
            _run_and_exit(lambda: _serve(theirs))
        theirs.close()

    def fork_worker(self, channel: socket.socket) -> int:
        """Start a worker that talks on `channel`, and return its pid. It blocks, and may raise OSError."""
        if self._link and self._has_died():
            self._link.close()
            self._link = None
        link = self._link or self._start_as_program()
        link.settimeout(ANSWER_LIMIT)
        try:
            socket.send_fds(link, [b"w"], [channel.fileno()])
            return _NUMBER.unpack(_read_exactly(link, _NUMBER.size))[0]
        except OSError:
            os.kill(self._pid, signal.SIGKILL)  # a late answer would be taken for the next one
            os.waitpid(self._pid, 0)
            link.close()
            self._link = None
            raise

    def _has_died(self) -> bool:
        return os.waitpid(self._pid, os.WNOHANG)[0] != 0

    def _start_as_program(self) -> socket.socket:
        """It stays in our session, where it is not taken for a job's orphan, but out of reach of Ctrl-C."""
        ours, theirs = socket.socketpair()
        with theirs:
            command = python.command("supervisor.launch.fork_server")
            stdin = (os.POSIX_SPAWN_DUP2, theirs.fileno(), 0)
            self._pid = os.posix_spawn(command[0], command, os.environ, file_actions=[stdin], setpgroup=0)
        self._link = ours
        return ours


FORK_SERVER = ForkServer()


def encode_environment(env: Mapping[str, str]) -> bytes:
    """The first bytes that a forked worker reads."""
    body = json.dumps(dict(env)).encode()
    return _NUMBER.pack(len(body)) + body


def _serve(link: socket.socket) -> None:
    os.chdir("/")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    for name in PRELOADED:
        importlib.import_module(f"outlast.{name}")
    _build_models()
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that a worker that has exited leaves no zombie
    with suppress(ConnectionError):
        while descriptors := socket.recv_fds(link, 1, 1)[1]:
            with socket.socket(fileno=descriptors[0]) as channel:
                pid = os.fork()
                if not pid:
                    link.close()
                    _run_and_exit(lambda: _become_worker(channel))
            link.sendall(_NUMBER.pack(pid))


def _become_worker(channel: socket.socket) -> None:
    from ..worker import main

    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    channel.set_inheritable(False)
    channel.setblocking(True)
    try:
        (length,) = _NUMBER.unpack(_read_exactly(channel, _NUMBER.size))
        env = json.loads(_read_exactly(channel, length))
    except ConnectionError:  # the supervisor has died
        return
    os.environ.clear()
    os.environ.update(env)
    # These two remember what the environment said.
    time.tzset()
    tempfile.tempdir = None
    asyncio.run(main.work(channel))


def _run_and_exit(work: Callable[[], None]) -> NoReturn:
    """A forked process must never return into its parent's code."""
    try:
        work()
        os._exit(0)
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(1)


def _build_models() -> None:
    """Otherwise each process builds a message's validator when it first needs it."""
    models = [Model]
    for model in models:
        model.model_rebuild()
        models += model.__subclasses__()


def _read_exactly(link: socket.socket, length: int) -> bytes:
    data = b""
    while len(data) < length:
        if not (piece := link.recv(length - len(data))):
            raise ConnectionError("the fork server has died")
        data += piece
    return data


if __name__ == "__main__":
    gc.disable()
    _serve(socket.socket(fileno=os.dup(sys.stdin.fileno())))
