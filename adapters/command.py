"""Any program that takes a prompt and exits. It has no barrier, steering, conversation or usage."""

import asyncio

from .child import OUTPUT_LIMIT, Child, Clip, cut
from .contract import ConversationLost, Failed, Failure, Host, Launch, Said
from .lines import whole_lines

PAUSE = 0.3  # of silence ends a message
PATIENCE = 5.0  # ends one even if the output never pauses
LAST_WORDS = 2000  # bytes that go with a failure


class Command:
    def __init__(self, launch: Launch, host: Host) -> None:
        self.conversation: str | None = None
        self._launch = launch
        self._host = host

    async def open(self, conversation: str | None) -> None:
        if conversation is not None:
            raise ConversationLost("a plain command keeps no conversation")

    async def turn(self, prompt: str) -> None:
        brief, data = self._launch.scratch / "brief.md", prompt.encode(errors="replace")
        brief.write_bytes(data)
        env = {**self._launch.env, "OUTLAST_BRIEF": str(brief)}
        if self._launch.model:
            env["OUTLAST_MODEL"] = self._launch.model
        child = await Child.start(self._launch.command, self._launch.cwd, env, merge_stderr=True)
        await self._host.spawned(child.pid)
        child.write(data)
        child.close_stdin()
        last = await self._relay(child)
        if await child.wait():
            last = cut(last, LAST_WORDS)
            raise Failed(Failure("crash", f"the agent {await child.ending()}" + (last and f": {last}")))

    async def steer(self, text: str) -> bool:
        return False

    async def close(self) -> None:
        """There is no protocol to ask through."""

    async def _relay(self, child: Child) -> str:
        """Emit the output as messages, and give the last one."""
        output = whole_lines(child.output(), OUTPUT_LIMIT)
        coming = asyncio.ensure_future(anext(output, None))
        clock, last = asyncio.get_running_loop().time, ""
        try:
            while await coming is not None:
                message, deadline = Clip(), clock() + PATIENCE
                while coming.done() and (lines := coming.result()) is not None and clock() < deadline:
                    self._host.alive()
                    message.add("\n".join([*lines, ""]).encode())
                    coming = asyncio.ensure_future(anext(output, None))
                    await asyncio.wait([coming], timeout=PAUSE)
                if text := message.text().rstrip():
                    await self._host.emit(Said("message", last := text))
        finally:
            coming.cancel()
        return last
