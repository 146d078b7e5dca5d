"""The worker's end of the pipe to its supervisor."""

import asyncio
import itertools
import os
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from typing import Self

from ..core.state import Request
from ..protocol import frames
from ..protocol import messages as m

Instruction = (
    m.Assign | m.Order | m.StopAttempt | m.StopAtNextCall | m.AllowWrites | m.Steer | m.Pack | m.Fetch
)


class SupervisorConnection:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer
        self._responses: deque[asyncio.Future[bytes]] = deque()
        self._decisions: dict[int, asyncio.Future[m.Decision]] = {}
        self._request_ids = itertools.count()
        self.missed_beats = 0

    @classmethod
    async def on_stdio(cls) -> Self:
        """Takes stdin and stdout for itself, so that no child or stray print can reach them."""
        loop = asyncio.get_running_loop()
        incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        reader = asyncio.StreamReader()
        await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), incoming)
        unused = asyncio.StreamReaderProtocol(asyncio.StreamReader())
        transport, protocol = await loop.connect_write_pipe(lambda: unused, outgoing)
        return cls(reader, asyncio.StreamWriter(transport, protocol, None, loop))

    async def send(self, message: m.FromWorker, payload: bytes = b"") -> None:
        await self.send_all([(message, payload)])

    async def send_all(self, messages: Iterable[tuple[m.FromWorker, bytes]]) -> None:
        """In one write, which wakes the supervisor once."""
        self._writer.write(b"".join(frames.frame(message, payload) for message, payload in messages))
        with suppress(ConnectionError):  # the supervisor has gone, which `receive` reports
            await self._writer.drain()

    def post(self, message: m.OpenRequest | m.LiveText | m.Heartbeat | m.Processes | m.Gone) -> None:
        """Send a small message without waiting."""
        self._writer.write(frames.frame(message))

    async def ask_owner(self, request: Request, rule: str) -> m.Decision:
        request_id = next(self._request_ids)
        decision: asyncio.Future[m.Decision] = asyncio.get_running_loop().create_future()
        self._decisions[request_id] = decision
        self.post(m.OpenRequest(request_id=request_id, request=request, rule=rule))
        try:
            return await decision
        finally:
            if self._decisions.pop(request_id, None):
                self.post(m.OpenRequest(request_id=request_id, request=None))

    async def request(self, request: m.Record | m.Query | m.ClaimEffect) -> bytes:
        """Send a request, and return the response's payload. Raises ValueError if the supervisor refuses."""
        frame = frames.frame(request)
        response = asyncio.get_running_loop().create_future()
        self._responses.append(response)
        self._writer.write(frame)
        return await asyncio.shield(response)

    def _on_data(self) -> None:
        self.missed_beats = 0

    async def receive(self) -> tuple[Instruction, bytes]:
        """The next message for the worker to act on. Responses and decisions go to whoever waits for them."""
        while True:
            message, payload = await frames.receive(self._reader, frames.TO_WORKER, self._on_data)
            match message:
                case m.Response(refused=True):
                    self._responses.popleft().set_exception(ValueError(payload.decode()))
                case m.Response():
                    self._responses.popleft().set_result(payload)
                case m.Decision():
                    decision = self._decisions.pop(message.request_id, None)
                    if decision and not decision.done():
                        decision.set_result(message)
                case m.Heartbeat() | m.Hello():
                    pass
                case _:
                    return message, payload
