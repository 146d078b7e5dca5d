"""Any agent of the Agent Client Protocol. Its barrier is the permission request."""

import re
from collections import Counter
from typing import Literal

from ..child import cut
from ..contract import (
    MCP_SERVER,
    ConversationLost,
    Failed,
    Failure,
    FailureKind,
    Host,
    Json,
    Launch,
    Raw,
    Usage,
)
from ..json_fields import count, number, string, table, tables, text_of
from ..outside import report
from ..own_settings import carry_over
from ..prices import usage_with_cost
from ..recipe import Recipe, provider_failure
from ..rpc import CLIENT, Rpc, RpcError
from ..stream import KIND_OF_STATUS, escape_prompt, lasting_kind_of
from ..titles import todo
from .hook import HookBarrier
from .tool_call import ToolCall

AUTH_REQUIRED = -32000
TOKENS = ("inputTokens", "outputTokens", "cachedReadTokens", "cachedWriteTokens", "totalTokens")

CHUNK_KINDS: dict[str, Literal["message", "thought"]] = {
    "agent_message_chunk": "message",
    "agent_thought_chunk": "thought",
}
IGNORED_EVENTS = {
    *("user_message_chunk", "available_commands_update", "current_mode_update", "config_option_update"),
    "session_info_update",
}


class AcpAdapter(Rpc):
    def __init__(self, launch: Launch, host: Host, recipe: Recipe) -> None:
        super().__init__(launch, host)
        self._recipe = recipe
        self._session = ""
        self._model = launch.model or ""
        self._prompt_request = 0  # the request whose answer ends the turn
        self._undelivered: list[str] = []
        self._cancelled = False
        self._chunk_source: tuple[Literal["message", "thought"], object] = ("message", None)
        self._chunks: list[str] = []
        self._last_chunk = ""
        self._tokens = Counter[str]()  # of this prompt, from an agent that gives them with its chunks
        self._announced: dict[str, ToolCall] = {}  # calls that have not ended
        self._cost: float | None = None  # the conversation's, as last reported
        self._charged: float | None = 0.0  # how much of that is emitted or an earlier attempt's
        host.offer(HookBarrier(self._calls, self._announced, self._wait_at_most).tool)

    async def open(self, conversation: str | None) -> None:
        model_in_command = any("{model}" in word for word in self._launch.command)
        self._launch, notices = carry_over(self._recipe.own_settings, self._recipe.prepare(self._launch))
        for notice in notices:
            await self._host.emit(Raw(notice))
        await self._start([], self._launch.env)
        program, *arguments = self._launch.mcp_command
        server: Json = {"name": MCP_SERVER, "command": program, "args": arguments, "env": []}
        session_params = {"cwd": str(self._launch.cwd), "mcpServers": [server]}
        hello: Json = {"protocolVersion": 1, "clientCapabilities": {}, "clientInfo": CLIENT}
        try:
            reopens = table(await self._request("initialize", hello), "agentCapabilities").get("loadSession")
            if conversation is None:
                session = await self._request("session/new", session_params)
            elif reopens:
                session = await self._load({**session_params, "sessionId": conversation})
            else:
                raise ConversationLost("this agent cannot reopen a conversation")
            self._session = conversation or string(session.get("sessionId"))
            self.conversation = self._session if reopens else None
            if not (model_in_command and self._model):
                await self._choose_model(session)
        except RpcError as error:
            raise Failed(_failure(error, "crash")) from error

    async def turn(self, prompt: str) -> None:
        self._undelivered.append(prompt)
        self._busy = True
        try:
            while self._undelivered:
                texts, self._undelivered = self._undelivered, []
                await self._prompt("\n\n".join(texts))
        finally:
            self._busy = False

    async def steer(self, text: str) -> bool:
        if not self._busy or self._error:
            return False
        self._undelivered.append(text)
        self._interrupt_to_steer()
        return True

    def _interrupt_to_steer(self) -> None:
        """Cancel the turn for a new prompt, once no call is running: the protocol cannot steer."""
        if self._undelivered and not self._announced:
            self._interrupt()

    def _interrupt(self) -> None:
        if self._turn_is_running() and not self._cancelled:
            self._cancelled = True
            self._notify("session/cancel", {"sessionId": self._session})

    def _turn_is_running(self) -> bool:
        return self._answers.get(self._prompt_request, True) is None

    async def _load(self, session_params: Json) -> Json:
        self._charged = self._launch.spent
        try:
            return await self._request("session/load", session_params)
        except RpcError as error:
            raise ConversationLost(str(error)) from error

    async def _choose_model(self, session: Json) -> None:
        options = tables(session.get("configOptions"))
        option = next((one for one in options if one.get("category") == "model"), None)
        about = {"sessionId": self._session}
        if not self._model:
            self._model = string(
                table(option).get("currentValue") or table(session, "models").get("currentModelId")
            )
        elif option:
            choice = {"configId": option.get("id"), "value": self._model}
            await self._request("session/set_config_option", about | choice)
        elif "models" in session:
            await self._request("session/set_model", about | {"modelId": self._model})
        else:
            await self._emit_raw("this agent offers no choice of model", {"wanted": self._model})
            self._model = ""

    async def _prompt(self, text: str) -> None:
        self._cancelled, self._last_chunk = False, ""
        prompt = {"sessionId": self._session, "prompt": [{"type": "text", "text": escape_prompt(text)}]}
        self._prompt_request = self._send_request("session/prompt", prompt)
        try:
            answer = await self._await_answer(self._prompt_request)
        except RpcError as error:
            await self._finish_prompt({})
            if self._cancelled and self._undelivered:  # some agents report a cancel as an error
                return
            raise Failed(_failure(error, "provider")) from error
        await self._finish_prompt(table(answer, "usage"))
        reason = answer.get("stopReason")
        if reason != "end_turn" and not (reason == "cancelled" and self._undelivered):
            kind = "context_full" if reason == "max_tokens" else "provider"
            raise Failed(Failure(kind, f"the agent stopped early: {reason}"))
        if failure := self._recipe.failure(cut(self._last_chunk)):
            raise Failed(failure)

    async def _finish_prompt(self, tokens: Json) -> None:
        """Emit the last text, end the open calls, and emit the prompt's usage."""
        await self._flush_text()
        await self._calls.end_all()
        self._announced.clear()
        inputs, outputs, reads, writes, total = (count((tokens or self._tokens).get(key)) for key in TOKENS)
        self._tokens.clear()
        if total >= inputs + outputs + reads + writes:
            inputs += reads + writes  # agents differ on whether the input includes them
        if self._cost is not None:  # a running total, of which earlier attempts had their part
            usage = Usage(
                inputs, outputs, None if self._charged is None else max(0.0, self._cost - self._charged)
            )
            self._charged = self._cost
        else:
            model = self._model.rpartition("/")[2] if inputs else ""
            usage = await usage_with_cost(model, inputs, outputs, reads, writes)
        if inputs or outputs or usage.cost_usd:
            await self._host.emit(usage)

    async def _flush_text(self) -> None:
        chunks, self._chunks = self._chunks, []
        await self._emit_text(self._chunk_source[0], "".join(chunks))

    async def _on_notification(self, method: str, params: Json) -> bool:
        update = table(params, "update")
        kind = string(update.get("sessionUpdate"))
        if method != "session/update":
            return method.startswith("_")  # an agent's own extension
        if kind == "usage_update":
            self._on_cost(table(update, "cost"))
        elif (
            not self._prompt_request or kind in IGNORED_EVENTS
        ):  # before any prompt, it is history being replayed
            pass
        elif kind in CHUNK_KINDS:
            self._tokens.update({key: count(table(update, "_meta", "usage").get(key)) for key in TOKENS})
            await self._on_chunk(
                (CHUNK_KINDS[kind], update.get("messageId")), text_of([update.get("content")])
            )
        elif kind in ("tool_call", "tool_call_update") and string(update.get("toolCallId")):
            await self._flush_text()
            await self._on_call_update(update)
        elif kind == "plan":
            await self._flush_text()
            await self._emit_todo(update.get("entries"))
        else:
            return False
        return True

    def _on_cost(self, cost: Json) -> None:
        if cost.get("currency") == "USD":
            self._cost = number(cost.get("amount"))
            if not self._prompt_request:
                self._charged = self._cost

    async def _on_chunk(self, source: tuple[Literal["message", "thought"], object], text: str) -> None:
        if not text:
            return
        self._last_chunk = text
        notice = bool(self._recipe.notices and re.match(self._recipe.notices, text))
        if notice or source != self._chunk_source:
            await self._flush_text()
        if notice:
            await self._host.emit(Raw("notice", cut(text)))
            return
        self._chunk_source = source
        self._chunks.append(text)
        self._host.alive(text if source[0] == "message" else "")

    async def _emit_todo(self, items: object) -> None:
        await self._host.emit(
            todo((string(one.get("content")), string(one.get("status"))) for one in tables(items))
        )

    def _merge(self, update: Json) -> ToolCall:
        name = string(update.get("toolCallId"))
        known = self._announced.setdefault(name, ToolCall(name, self._launch, self._recipe))
        known.merge(update)
        self._last_chunk = ""
        return known

    async def _on_call_update(self, update: Json) -> None:
        name = update["toolCallId"]
        if name in self._calls and name not in self._calls.open:
            return
        self._host.alive()
        known = self._merge(update)
        if update.get("status") not in ("completed", "failed"):
            if name in self._calls.open and (update.get("content") or update.get("rawOutput")):
                self._host.printed(name, known.output(), whole=True)
            return
        del self._announced[name]
        failed = known.failed()
        if not (failed and self._cancelled):  # else our cancel stopped it before it began
            await self._calls.started(known.call())
        refused = self._calls.refused(name)
        await self._calls.end(name, "failed" if failed else "ok", known.output())
        if not failed and (items := known.input.get("todos")):  # OpenCode sends no plan
            await self._emit_todo(items)
        if not refused:  # after a refusal most agents end the turn by themselves
            self._interrupt_to_steer()

    async def _on_request(self, method: str, params: Json) -> Json | None:
        if method != "session/request_permission":
            return None
        known = self._merge(table(params, "toolCall"))
        if self._undelivered and not self._calls.open:
            self._interrupt()
        if self._cancelled:
            return {"outcome": {"outcome": "cancelled"}}
        await self._wait_at_most(known.argument_timeout(), known.has_arguments)
        call = known.call()
        if (refusal := await self._calls.hold(call)) is not None:  # the answer has no room for a reason
            self._undelivered.append(f"Outlast refused `{call.title}`: {refusal}")
        elif result := await self._host.run_outside(self._calls.open.get(call.id, call)):  # as it was held
            # Nor can it change the call. So the turn stops before the model can take that for a refusal.
            refusal = report(call, result)
            self._undelivered.append(refusal)
            if self._calls.open.keys() == {call.id}:
                self._interrupt()
        # Never "always": that would take later calls past the barrier.
        wanted = "allow_once" if refusal is None else "reject_once"
        option = next((one for one in tables(params.get("options")) if one.get("kind") == wanted), None)
        chosen = (
            {"outcome": "selected", "optionId": option.get("optionId")}
            if option
            else {"outcome": "cancelled"}
        )
        return {"outcome": chosen}

    async def _receive(self, message: Json) -> None:
        if message.get("method") == "session/request_permission":
            await self._flush_text()
        await super()._receive(message)


def _failure(error: RpcError, otherwise: FailureKind) -> Failure:
    """Classify an error. The protocol has one code for every error of the model, so mostly the text must tell."""
    if kind := lasting_kind_of(str(error)) or KIND_OF_STATUS.get(count(error.code)):
        return Failure(kind, str(error))
    failure = provider_failure(str(error))
    if failure.offline or failure.kind != "provider":
        return failure
    return Failure("auth" if error.code == AUTH_REQUIRED else otherwise, str(error))
