"""Turns what an agent says and does into the job's steps."""

import asyncio
import time
from collections.abc import Callable
from pathlib import Path

from ...adapters import contract as c
from ...adapters.child import cut
from ..core import events as e
from ..core.effects import State, state_after_run
from ..core.loops import MOST_REPEATS, Loops
from ..protocol.text import headline
from ..protocol.types import CUT_TITLE
from ..system.git import GitError
from ..workspace.errors import WorkspaceError
from .attempt import STOPPED, Attempt
from .outside import folder_of
from .permissions import Permissions, format_input
from .write_limits import WriteLimits

MOST_TODO = 50
READING = ("read", "search")  # the kinds of call that cannot write
# These leave a step of their own, and a second one for the call would only repeat it.
SELF_RECORDING = {f"{c.OUR_TOOLS}{tool}" for tool in ("note", "report", "ask", "effect")}


class AgentSteps:
    """`conversation` gives the id of the agent's conversation. A `plain` command's messages are one output."""

    def __init__(
        self,
        attempt: Attempt,
        permissions: Permissions,
        limits: WriteLimits,
        conversation: Callable[[], str | None],
        *,
        plain: bool,
    ) -> None:
        self.cost_usd = 0.0
        self.last_words = ""
        self.replied = False  # with a message or a call, in this turn
        self.conversation_recorded = False
        self.advice: asyncio.Queue[str] = asyncio.Queue()  # on refused writes, for the agent
        self._attempt = attempt
        self._recorder = attempt.context.recorder
        self._mask = attempt.mask
        self._agent = attempt.agent
        self._permissions = permissions
        self._limits = limits
        self._conversation = conversation
        self._plain = plain
        self._running: dict[str, tuple[c.Call, float]] = {}  # each with its start
        self._loops = Loops()

    async def record(self, event: c.Event) -> None:
        record = self._recorder.record
        if not isinstance(event, c.Raw):
            self._attempt.alive()
        match event:
            case c.Usage(input_tokens, output_tokens, cost):
                self.cost_usd += cost or 0
                await record(
                    e.UsageRecorded(input_tokens=input_tokens, output_tokens=output_tokens, cost_usd=cost)
                )
            case _ if self._attempt.over:  # what a cancelled call says of itself is not its result
                pass
            case c.Unheld(call):
                title = self._title(f"gap, not held at the barrier: {call.title}")
                await record(e.StepOpened(kind="raw", subkind="unheld", title=title, agent=self._agent))
                await self.open_call(call)
            case c.Result():
                await self._close_call(event)
            case c.Said():
                await self._record_message(event)
            case c.Todo(items):
                todo = [(self._title(text), state) for text, state in items[:MOST_TODO]]
                await record(e.TodoUpdated(todo=tuple(todo)))
            case c.Raw(title, text):
                await record(
                    e.StepOpened(
                        kind="raw", title=self._title(title), text=self._mask(text), agent=self._agent
                    )
                )

    async def open_call(self, call: c.Call, refusal: str | None = None) -> None:
        """Record the files as they stand, and then the call. A refused call is closed at once."""
        self._attempt.alive()
        if call.tool in SELF_RECORDING and not refusal:
            await self.checkpoint(*self._note_reply())
            return
        step = e.StepOpened(
            kind="tool",
            title=self._mask(call.title)[:CUT_TITLE],
            status="running",
            text=self._mask(format_input(call.input)),
            agent=self._agent,
            call=call.id,
            tool=call.kind,
            under=call.parent,
        )
        if refusal:
            denied = e.StepClosed(call=call.id, status="denied", text=self._mask(refusal))
            await self.checkpoint(step, denied, *self._note_reply())
            self._stop_if_looping(call, refusal, 0)
            return
        self._attempt.running_calls.add(call.id)
        self._running[call.id] = call, time.monotonic()
        if effect := self._permissions.effect_of(call):
            await self._recorder.claim(effect, None, step, *self._note_reply())
        else:
            await self.checkpoint(step, *self._note_reply(), of=call)

    async def checkpoint(self, *events: e.Event, of: c.Call | None = None) -> bool:
        """Like the recorder's, but if the files cannot be recorded the agent may not go on."""
        try:
            if of and all(
                call.kind in READING for call in (of, *(call for call, _ in self._running.values()))
            ):
                await self._recorder.checkpoint_around_reading(*events)
                return False
            return await self._recorder.checkpoint(*events)
        except (WorkspaceError, GitError, OSError) as error:
            self._fail("crash", f"The worktree cannot be checkpointed: {error}")
            return False

    async def close_outside_call(self, call: c.Call, result: c.OutsideResult) -> None:
        """Record the end of a call that the worker carried out. What the agent then says of it is ignored."""
        ended = c.Result(call.id, "failed" if result.code else "ok", result.output)
        await self._close_call(ended, state_after_run(result.code))

    async def _close_call(self, result: c.Result, outside: State | None = None) -> None:
        """`outside` is the ledger's state for a call that the worker carried out."""
        attempt = self._attempt
        if result.call in self._running:
            call, began = self._running.pop(result.call)
            output = self._mask(result.output)
            events: list[e.Event] = [e.StepClosed(call=call.id, status=result.status, text=output)]
            if effect := self._permissions.effect_of(call):
                state = outside or ("done" if result.status == "ok" else "failed")
                events.append(e.EffectSettled(key=effect.key, state=state, output=headline(output)))
            await self.checkpoint(*events, of=call)
            attempt.running_calls.discard(call.id)
            attempt.live.end_output(call.id)
            if call.kind in ("shell", "edit") and result.status != "denied" and not outside:
                advice = await self._limits.record_refusals(output, Path(folder_of(attempt, call)))
                if advice:
                    self.advice.put_nowait(advice)
            self._stop_if_looping(call, output, time.monotonic() - began)
        if attempt.stopping and not attempt.running_calls:
            attempt.finish(STOPPED)

    async def _record_message(self, message: c.Said) -> None:
        self._attempt.live.end_message()
        text = self._mask(message.text)
        if not text.strip():
            return
        events: list[e.Event] = [
            e.StepOpened(kind=message.kind, title=headline(text), text=text, agent=self._agent)
        ]
        if message.kind == "message":
            self.last_words = cut(f"{self.last_words}\n{text}".lstrip("\n")) if self._plain else text
            events += self._note_reply()
        await self._recorder.record(*events)
        if self._plain:
            await self._limits.record_refusals(text, self._attempt.context.agent_folder)

    def _note_reply(self) -> list[e.Event]:
        """Note that the agent has replied, and return what to record along with its message or call.

        A conversation is worth reopening only once the agent has shown that it got its prompt.
        """
        self.replied = True
        if self.conversation_recorded:
            return []
        self.conversation_recorded = True
        return [e.ConversationSet(conversation=self._conversation())]

    def _stop_if_looping(self, call: c.Call, output: str, seconds: float) -> None:
        whole_call = call.title if call.kind == "shell" else f"{call.tool} {format_input(call.input)}"
        if self._loops.looping(whole_call, output, self._recorder.change_count, seconds):
            text = f"`{headline(call.title)}` gave the same result {MOST_REPEATS} times, and no file changed"
            self._fail("loop", text)

    def _fail(self, cause: e.Cause, text: str) -> None:
        self._attempt.finish(self._attempt.failed(cause, text))

    def _title(self, text: str) -> str:
        return headline(self._mask(text))
