"""The adapter for any program that takes a prompt and exits. It has no barrier, steering, conversation or usage."""

import asyncio
import re

from .child import OUTPUT_LIMIT, Child, Clip, cut
from .contract import ConversationLost, Failed, Failure, Host, Launch, Raw, Said
from .recipe import Recipe, brief_path
from .stream import whole_lines

PAUSE = 0.3  # of silence ends a message
MAX_MESSAGE_TIME = 5.0  # ends one even if the output never pauses
FAILURE_OUTPUT = 2000  # bytes that go with a failure
TAIL = 16_000  # characters in which the recipe's failures are looked for


class CommandAdapter:
    def __init__(self, launch: Launch, host: Host, recipe: Recipe) -> None:
        self.conversation: str | None = None
        self._launch = launch
        self._host = host
        self._recipe = recipe
        self._started = False

    async def open(self, conversation: str | None) -> None:
        if conversation is not None:
            raise ConversationLost("a plain command keeps no conversation")

    async def turn(self, prompt: str) -> None:
        launch = self._recipe.prepare(self._launch, prompt)
        brief, data = brief_path(launch), prompt.encode(errors="replace")
        brief.write_bytes(data)
        env = {**launch.env, "OUTLAST_BRIEF": str(brief)}
        if self._launch.model:
            env["OUTLAST_MODEL"] = self._launch.model
        child = await self._host.start_program(launch.command, launch.cwd, env, merge_stderr=True)
        child.write(data)
        child.close_stdin()
        self._started = not self._recipe.starts_after
        last, tail = await self._relay(child)
        code = await child.wait()
        if failure := self._recipe.failure(tail):
            raise Failed(failure)
        if code:
            message = f"the agent {await child.ending()}"
            if last:
                message += f": {cut(last, FAILURE_OUTPUT)}"
            raise Failed(Failure("crash", message))
        if last and not self._started:  # another version, or a wrapper, may start in other words
            await self._host.emit(Said("message", last))

    async def steer(self, text: str) -> bool:
        return False

    async def close(self) -> None:
        """Do nothing: there is no protocol to ask through."""

    async def _relay(self, child: Child) -> tuple[str, str]:
        """Emit the output as messages, and return the last one and the end of them all."""
        output = whole_lines(child.output(), OUTPUT_LIMIT)
        next_lines = asyncio.ensure_future(anext(output, None))
        clock, last, tail = asyncio.get_running_loop().time, "", ""
        try:
            while await next_lines is not None:
                message, deadline = Clip(), clock() + MAX_MESSAGE_TIME
                while next_lines.done() and (lines := next_lines.result()) is not None and clock() < deadline:
                    chunk = "\n".join([*lines, ""])
                    self._host.alive(chunk if self._started else "")
                    message.add(chunk.encode())
                    next_lines = asyncio.ensure_future(anext(output, None))
                    await asyncio.wait([next_lines], timeout=PAUSE)
                if text := message.text().rstrip():
                    last, tail = text, f"{tail}\n{text}"[-TAIL:]
                    await self._emit_text(text)
        finally:
            next_lines.cancel()
        return last, tail

    async def _emit_text(self, text: str) -> None:
        if not self._started:
            found = re.search(self._recipe.starts_after, text)
            self._started = found is not None
            end = found.end() if found else len(text)
            before, text = text[:end].strip(), text[end:].strip()
            if before:
                await self._host.emit(Raw("start-up text", before))
        if text:
            await self._host.emit(Said("message", text))
