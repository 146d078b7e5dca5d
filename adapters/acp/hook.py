"""A barrier for the calls that Copilot CLI makes without asking. Its `preToolUse` hook calls a tool of ours."""

import json
import uuid
from collections.abc import Awaitable, Callable, Mapping

from ..calls import CallTracker
from ..contract import Call, Json, Tool
from ..json_fields import string, strings, table
from .tool_call import ToolCall

HOOK_TOOL = "barrier"
ANNOUNCE_TIMEOUT = 5.0  # for stdout to tell of the call, which gives it its id


class HookBarrier:
    def __init__(
        self,
        calls: CallTracker,
        announced: Mapping[str, ToolCall],
        wait_at_most: Callable[[float, Callable[[], object]], Awaitable[None]],
    ) -> None:
        self._calls, self._announced, self._wait_at_most = calls, announced, wait_at_most
        self.tool = Tool(HOOK_TOOL, "For Outlast's hook alone.", {}, self._answer, listed=False)

    async def _answer(self, hook: Json) -> str:
        given = table(hook, "toolArgs")
        await self._wait_at_most(ANNOUNCE_TIMEOUT, lambda: self._announced_with(given))
        if known := self._announced_with(given):
            refusal = await self._calls.hold(known.call())
        else:
            refusal = await self._hold_unannounced(string(hook.get("toolName")), given)
        denial = {"permissionDecision": "deny", "permissionDecisionReason": refusal}
        return json.dumps({} if refusal is None else denial)

    def _announced_with(self, given: Json) -> ToolCall | None:
        waiting = (known for name, known in self._announced.items() if name not in self._calls)
        return next((known for known in waiting if known.input == given), None)

    async def _hold_unannounced(self, tool: str, given: Json) -> str | None:
        """The rules judge it all the same, but no result will come."""
        named = [string(given.get("path")), string(given.get("paths")), *strings(given.get("paths"))]
        paths = tuple(filter(None, named))
        call = Call(uuid.uuid4().hex, "read", ", ".join(paths) or tool, "read", given, paths=paths, name=tool)
        refusal = await self._calls.hold(call)
        await self._calls.end(call.id, "ok", "")
        return refusal
