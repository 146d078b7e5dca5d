"""How messages travel on a worker's pipe. A frame is two lengths, a JSON message and a payload of bytes."""

import asyncio
import struct
from collections.abc import Callable
from typing import IO, Any, Generic, TypeVar, get_args

from ..core.events import Model
from .messages import FromWorker, ToWorker

_LENGTHS = struct.Struct(">II")
T = TypeVar("T")


class MessageParser(Generic[T]):
    """Finds a message's model by its first field. A union's validator, built whole, would delay every worker."""

    def __init__(self, union: object) -> None:
        self._models: dict[bytes, Any] = {
            each.model_fields["type"].default.encode(): each for each in get_args(union)
        }

    def parse(self, body: bytes) -> T:
        name = body[:40].removeprefix(b'{"type":"').partition(b'"')[0]
        if name not in self._models:
            raise ValueError("These bytes are no message.")
        return self._models[name].model_validate_json(body)


TO_WORKER = MessageParser[ToWorker](ToWorker)
FROM_WORKER = MessageParser[FromWorker](FromWorker)


def frame(message: Model, payload: bytes = b"") -> bytes:
    body = message.model_dump_json().encode()
    return _LENGTHS.pack(len(body), len(payload)) + body + payload


async def receive(
    reader: asyncio.StreamReader, parser: MessageParser[T], on_data: Callable[[], None] = lambda: None
) -> tuple[T, bytes]:
    """Raises EOFError when the other side has gone. `on_data` is called as a long frame comes in."""
    body, payload = _LENGTHS.unpack(await reader.readexactly(_LENGTHS.size))
    on_data()
    message = parser.parse(await _read(reader, body, on_data))
    return message, await _read(reader, payload, on_data)


async def _read(reader: asyncio.StreamReader, length: int, on_data: Callable[[], None]) -> bytes:
    pieces: list[bytes] = []
    while length:
        pieces.append(await reader.read(length))
        if not pieces[-1]:
            raise EOFError
        length -= len(pieces[-1])
        on_data()
    return b"".join(pieces)


def read(file: IO[bytes], parser: MessageParser[T]) -> T:
    """One frame with no payload, for a process that then hands its stdin on."""
    body, _ = _LENGTHS.unpack(file.read(_LENGTHS.size))
    return parser.parse(file.read(body))
