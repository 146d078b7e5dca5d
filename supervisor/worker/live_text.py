"""Sends the screen what is not a step yet: the message that the model is writing, and what running calls print."""

import asyncio
from collections.abc import Callable, Generator
from contextlib import contextmanager
from functools import partial

from ..protocol import messages as m
from ..protocol.text import tail
from ..system.secrets import Mask

PAUSE = 0.1  # seconds between two sendings
LONGEST_MESSAGE = 100_000  # characters; beyond them, the screen waits for the whole message
SHOWN_OUTPUT = 8_000  # bytes, of the end of a call's output
KEPT_OUTPUT = (
    32_000  # characters. More than is shown, so that a secret which begins before that is still masked
)


class LiveTextSender:
    def __init__(self, post: Callable[[m.LiveText], None], mask: Mask) -> None:
        self._post, self._mask = post, mask
        self._message = ""
        self._outputs: dict[str, str] = {}  # by call
        self._sent = m.LiveText(text="")
        self._timer: asyncio.TimerHandle | None = None

    def add_to_message(self, chunk: str) -> None:
        if chunk and len(self._message) < LONGEST_MESSAGE:
            self._message += chunk
            self._send_soon()

    def end_message(self) -> None:
        self._message = ""
        self._send()

    @contextmanager
    def output_of(self, call: str) -> Generator[Callable[[str], None] | None]:
        """Gives what hears a program's output, unless the program is no step."""
        try:
            yield partial(self.add_output, call) if call else None
        finally:
            self.end_output(call)

    def add_output(self, call: str, chunk: str) -> None:
        self.set_output(call, self._outputs.get(call, "") + chunk)

    def set_output(self, call: str, output: str) -> None:
        self._outputs[call] = output[-KEPT_OUTPUT:]
        self._send_soon()

    def end_output(self, call: str) -> None:
        """The screen shows it only while the call runs, so this needs no sending of its own."""
        self._outputs.pop(call, None)

    def end_all(self) -> None:
        self._outputs.clear()
        self.end_message()

    def _send_soon(self) -> None:
        if not self._timer:
            self._timer = asyncio.get_running_loop().call_later(PAUSE, self._send)

    def _send(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None
        outputs = {call: tail(self._mask.so_far(text), SHOWN_OUTPUT) for call, text in self._outputs.items()}
        live = m.LiveText(text=self._mask.so_far(self._message), outputs=outputs)
        if live != self._sent:
            self._sent = live
            self._post(live)
