"""A running program, and the limit on what is kept of its output. Adapters get one from `Host.start_program`."""

import asyncio
import codecs
import os
import signal
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from .contract import Failed, Failure

OUTPUT_LIMIT = 1_000_000
LONGEST_SECRET = 8192  # how far a cut moves to fall between lines or words
PIPE_SIZE = 1 << 20  # no pipe holds more, so one read empties it


class Clip:
    """The head and tail of a stream, in bounded memory."""

    def __init__(self, limit: int = OUTPUT_LIMIT) -> None:
        self.limit = limit
        self.size = 0
        self._head = bytearray()
        self._tail = bytearray()

    def add(self, data: bytes | bytearray) -> None:
        room = self.limit // 2 - len(self._head)
        self.size += len(data)
        self._head += data[:room]
        self._tail += data[max(room, len(data) - self.limit) :]
        del self._tail[: -(self.limit - self.limit // 2)]

    def text(self) -> str:
        if self.size <= self.limit:
            return (self._head + self._tail).decode(errors="replace")
        # Half of a secret would escape masking, so the broken line or word at each edge goes too.
        head, tail = self._head[:-64], self._tail  # less room for the mark
        end = next((at for gap in b"\n " if (at := head.rfind(gap, -LONGEST_SECRET)) >= 0), len(head))
        start = next((at for gap in b"\n " if (at := tail.find(gap, 0, LONGEST_SECRET)) >= 0), -1) + 1
        mark = f"\n[{self.size - end - len(tail) + start:,} bytes cut]\n".encode()
        return (head[:end] + mark + tail[start:]).decode(errors="replace")


def cut(text: str, limit: int = OUTPUT_LIMIT) -> str:
    """Valid Unicode within the output limit."""
    clip = Clip(limit)
    clip.add(text.encode(errors="replace"))
    return clip.text()


class Child:
    """A process in a session of its own.

    The pipes are ours, not asyncio's, whose `wait` lasts until every grandchild has closed them.
    """

    def __init__(
        self, process: asyncio.subprocess.Process, stdin: asyncio.WriteTransport, stdout: int, stderr: int
    ) -> None:
        self.pid = process.pid
        self._stdin = stdin
        self._stdout = open(stdout, "rb", buffering=0)  # noqa: SIM115
        self._stderr = Clip(4000)
        self._exit = asyncio.create_task(process.wait())
        self._done = asyncio.create_task(self._keep_stderr(stderr))

    @classmethod
    async def start(
        cls, command: Sequence[str], cwd: Path, env: Mapping[str, str], *, merge_stderr: bool = False
    ) -> Self:
        (its_in, our_in), (our_out, its_out), (our_err, its_err) = os.pipe(), os.pipe(), os.pipe()
        try:
            process = await asyncio.create_subprocess_exec(
                *command,
                cwd=cwd,
                env={**env, "PWD": str(cwd)},
                stdin=its_in,
                stdout=its_out,
                stderr=its_out if merge_stderr else its_err,
                start_new_session=True,
            )
        except BaseException as error:
            _close(our_in, our_out, our_err)
            if not isinstance(error, OSError | ValueError):  # the latter, for a variable's illegal name
                raise
            kind = "not_installed" if getattr(error, "filename", None) == command[0] else "crash"
            raise Failed(Failure(kind, cut(f"cannot run {command[0]}: {error}"))) from error
        finally:
            _close(its_in, its_out, its_err)
        pipe = open(our_in, "wb", buffering=0)  # noqa: SIM115
        stdin, _ = await asyncio.get_running_loop().connect_write_pipe(asyncio.Protocol, pipe)
        return cls(process, stdin, our_out, our_err)

    def write(self, data: bytes) -> None:
        """Never blocks. What a dead process cannot take is dropped."""
        if not self._stdin.is_closing():
            self._stdin.write(data)

    def close_stdin(self) -> None:
        self._stdin.close()

    async def output(self) -> AsyncGenerator[bytes]:
        """Chunks of stdout, until it closes or the process has exited."""
        with self._stdout:
            async for chunk in self._chunks(self._stdout.fileno()):
                yield chunk

    async def communicate(self, stdin: bytes, heard: Callable[[str], None] | None = None) -> tuple[int, str]:
        """Send the input, and return the exit code and the output. Cancelling this leaves the process running.

        `heard` is given the output as it comes.
        """
        self.write(stdin)
        self.close_stdin()
        clip, decoder = Clip(), codecs.getincrementaldecoder("utf-8")("replace")
        async for chunk in self.output():
            clip.add(chunk)
            if heard:
                heard(decoder.decode(chunk))
        return await self.wait(), clip.text()

    async def wait(self) -> int:
        """The exit code; minus the signal's number if one ended it."""
        await asyncio.shield(self._done)
        return self._exit.result()

    async def ending(self) -> str:
        """How the process ended, and the last of its stderr."""
        code = await self.wait()
        how = f"exited with code {code}"
        with suppress(ValueError):
            number = code - 128 if code > 128 else -code  # a shell or bwrap passes a signal on as 128 + N
            how = f"was ended by {signal.Signals(number).name} (code {code})"
        return f"{how}: {said}" if (said := self._stderr.text().strip()) else how

    async def _keep_stderr(self, fd: int) -> None:
        try:
            async for chunk in self._chunks(fd):
                self._stderr.add(chunk)
            await asyncio.shield(self._exit)
        finally:
            os.close(fd)
            if self._stdin.get_write_buffer_size():
                self._stdin.abort()
            self._stdin.close()

    async def _chunks(self, fd: int) -> AsyncGenerator[bytes]:
        os.set_blocking(fd, False)
        exited = False
        while not exited:
            await self._readable(fd)
            exited = self._exit.done()
            with suppress(BlockingIOError):
                if not (chunk := os.read(fd, PIPE_SIZE)):
                    return
                yield chunk

    async def _readable(self, fd: int) -> None:
        loop = asyncio.get_running_loop()
        ready: asyncio.Future[int] = loop.create_future()
        loop.add_reader(fd, lambda: ready.done() or ready.set_result(fd))
        try:
            await asyncio.wait([ready, self._exit], return_when=asyncio.FIRST_COMPLETED)
        finally:
            loop.remove_reader(fd)


def _close(*fds: int) -> None:
    for fd in fds:
        os.close(fd)
