"""The work of an agent stage: reopen its conversation or brief it, let it work, and remind it once to report."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ...adapters import contract as c
from ...adapters.child import Child
from ...adapters.profile import make_adapter
from ...adapters.versions import REQUIREMENTS, too_old
from ..core import events as e
from ..core.brief_tools import REMINDER
from ..protocol import messages as m
from ..protocol.text import count, middle_cut
from ..protocol.types import NOTE_LIMIT
from ..sandbox.job_sandbox import Access
from ..system import python, sockets
from .agent_steps import AgentSteps
from .attempt import Attempt
from .background import BackgroundWait
from .barrier import Barrier
from .mcp import LINE_LIMIT, McpServer
from .permissions import Permissions
from .tools import AgentTools
from .write_limits import WriteLimits

SETTLED_MS = 300  # how long files must lie still before an agent with no barrier gets a checkpoint
NEVER_SETTLED_MS = 30_000
CLOSING_LIMIT = 2  # seconds for an adapter to let go of its program


class AgentWork:
    def __init__(self, attempt: Attempt, order: m.RunAgent) -> None:
        self._attempt = attempt
        self._context = attempt.context
        self._order = order
        self._plain = order.profile.adapter == "command"  # no barrier and no conversation: only output
        self._socket = str(self._context.folder / "worker.sock")
        self._adapter: c.Adapter | None = None
        self._in_turn = False
        self._late_advice: list[str] = []  # on refused writes, for after the turn
        self._steering: asyncio.Queue[m.Steer] = asyncio.Queue()
        self._scratch = self._context.folder / "agent"
        self._access = Access(
            read_only=order.stage.read_only,
            paths=(self._scratch,),
            reaches_sockets=order.profile.adapter == "codex",
            agent_state=order.profile.state,
            agent_settings=order.profile.settings,
        )
        limits = WriteLimits(attempt, self._access)
        permissions = Permissions(attempt, order, limits)
        self._steps = AgentSteps(attempt, permissions, limits, self._conversation, plain=self._plain)
        self._tools = AgentTools(attempt, order, permissions, limits)
        self._server = self._tools.make_server()
        self._background = BackgroundWait(attempt, self._steps, self._tools)
        barrier = Barrier(attempt, permissions, self._steps)
        self._host = AdapterHost(
            attempt, barrier, self._steps, self._tools, self._background, self._server, self._access
        )
        attempt.before_kill.append(self._close_adapter)

    async def run(self) -> m.AttemptResult:
        listener = sockets.listen(self._socket)
        with closing(await asyncio.start_server(self._server.serve, sock=listener, limit=LINE_LIMIT)):
            return await self._work()

    async def _work(self) -> m.AttemptResult:
        async with asyncio.TaskGroup() as group:
            background = group.create_task(
                self._checkpoint_when_settled() if self._plain else self._deliver_steering()
            )
            advising = group.create_task(self._deliver_advice())
            try:
                await self._converse()
                return self._result()
            except c.Failed as failed:
                return self._explain(await self._blame_age(failed.failure))
            finally:
                background.cancel()
                advising.cancel()

    def timed_out(self) -> m.AttemptOver:
        limits = self._attempt.limits
        if self._attempt.running_calls or self._attempt.awaits_command:
            text = f"A call was still running after {limits.tool:g} s (limits.tool)"
        else:
            text = f"{self._order.agent.name} was silent for {limits.stall:g} s (limits.stall)"
        return self._attempt.failed("stall", text)

    def steer(self, steer: m.Steer) -> None:
        self._steering.put_nowait(steer)

    def _conversation(self) -> str | None:
        return self._adapter.conversation if self._adapter else None

    async def _close_adapter(self) -> None:
        if self._adapter:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._adapter.close(), CLOSING_LIMIT)

    async def _converse(self) -> None:
        if not await self._reopen():
            await self._start_agent(None, "a fresh agent gets the brief", self._order.brief)
        passed = self._tools.report and self._tools.report[0] == "pass"
        if self._late_advice and not passed:
            await self._turn("told what the sandbox refused", "\n".join(self._late_advice))
            self._steps.replied = True  # it had, in the turn before
        stage = self._order.stage
        answered = stage.read_only and not stage.reviews and self._steps.last_words
        answered = answered and not self._background.cut_short
        if self._steps.replied and not (self._tools.report or self._plain or answered):
            await self._turn("reminded to report", REMINDER)

    async def _reopen(self) -> bool:
        """Go on with the agent's own conversation. False if there is none, or it cannot be reopened."""
        order = self._order
        if not order.conversation:
            return False
        try:
            await self._start_agent(order.conversation, "its own conversation goes on", order.update)
            return True
        except c.ConversationLost as error:
            why = str(error)
        except c.Failed as error:
            if error.failure.kind != "crash" or self._steps.conversation_recorded:
                raise
            why = str(error)
        await self._close_adapter()
        await self._context.programs.tree.end()
        await self._steps.record(c.Raw("its own conversation cannot be reopened, so it starts fresh", why))
        await self._context.recorder.record(e.ConversationSet(conversation=None))
        return False

    async def _start_agent(self, conversation: str | None, title: str, prompt: str) -> None:
        """Start the agent's program, and run its first turn."""
        # One sandbox is enough. Only a started agent can tell whether its own is on, so try the usual case first.
        own_sandbox = self._order.profile.adapter == "codex" and self._context.programs.sandbox.enabled
        try:
            await self._open_adapter(conversation, own_sandbox=own_sandbox)
        except c.WrongSandbox:
            await self._close_adapter()
            await self._context.programs.tree.end()
            await self._open_adapter(conversation, own_sandbox=not own_sandbox)
        await self._turn(title, prompt, e.FeedbackDelivered(step=self._order.told))

    async def _open_adapter(self, conversation: str | None, *, own_sandbox: bool) -> None:
        order, context = self._order, self._context
        self._scratch.mkdir(exist_ok=True)
        sandbox, access = context.programs.sandbox, replace(self._access, own_sandbox=own_sandbox)
        launch = c.Launch(
            command=order.profile.command,
            worktree=context.worktree,
            checkout=Path(context.paths.repo),
            env=self._attempt.env | {"OUTLAST_SOCKET": self._socket},
            scratch=self._scratch,
            mcp_command=python.command("supervisor.worker.relay", self._socket),
            model=order.agent.model or order.profile.model,
            goal="" if order.stage.reviews else order.goal,
            spent=order.spent,
            subfolder=context.agent_folder.relative_to(context.worktree),
            write_policy=sandbox.policy(self._attempt.env, access) if sandbox.enabled else None,
            own_sandbox=own_sandbox,
            bwrap_fails=sandbox.name == "landlock",
        )
        host = replace(self._host, _access=access)
        self._adapter = make_adapter(order.profile.adapter, launch, host, order.profile)
        await self._adapter.open(conversation)

    async def _turn(self, title: str, prompt: str, *events: e.Event) -> None:
        assert self._adapter
        title = f"{title} ({count(len(prompt.encode()), 'byte')})"
        step = e.StepOpened(kind="brief", title=title, text=prompt, agent=self._order.agent.name)
        await self._context.recorder.record(step, *events)
        self._attempt.alive()
        self._steps.replied = False
        self._in_turn = True
        try:
            await self._adapter.turn(prompt)
        finally:
            self._in_turn = False

    def _result(self) -> m.AttemptResult:
        if self._tools.report:
            verdict, summary = self._tools.report
            return m.TurnEnded(verdict=verdict, text=summary)
        if self._steps.replied or self._plain:
            return m.TurnEnded(verdict=None, text=middle_cut(self._steps.last_words, NOTE_LIMIT))
        return self._attempt.failed("provider", f"{self._order.agent.name} gave an empty reply")

    async def _blame_age(self, failure: c.Failure) -> c.Failure:
        """An agent that is too old crashes before it replies. `run` cannot see that of another machine's."""
        profile = self._order.profile
        if (
            failure.kind != "crash"
            or self._steps.conversation_recorded
            or profile.adapter not in REQUIREMENTS
        ):
            return failure
        _, said = await self._context.programs.run(
            [*profile.command, "--version"], self._context.agent_folder, self._attempt.env
        )
        problem = too_old(profile.adapter, said)
        return c.Failure("too_old", problem) if problem else failure

    def _explain(self, failure: c.Failure) -> m.AttemptOver:
        profile = self._order.profile
        fix = {"auth": profile.login, "not_installed": profile.install}.get(failure.kind)
        text = f"Run `{fix}`. {failure.message}" if fix else failure.message
        return self._attempt.failed(failure.kind, text, resets_at=failure.resets_at, offline=failure.offline)

    async def _deliver_steering(self) -> None:
        """Pass people's feedback to the running turn. What cannot be passed stays pending, for the next attempt."""
        while True:
            steer = await self._steering.get()
            while not (self._adapter and self._in_turn and await self._adapter.steer(steer.text)):
                await asyncio.sleep(0.1)
            self._tools.report = None
            await self._context.recorder.record(e.FeedbackDelivered(step=steer.step))

    async def _deliver_advice(self) -> None:
        """Tell the agent of refused writes. Steering stops an ACP agent's turn, so it is told after that."""
        can_steer = self._order.profile.adapter != "acp"
        while True:
            advice = await self._steps.advice.get()
            if not (can_steer and self._adapter and await self._adapter.steer(advice)):
                self._late_advice.append(advice)

    async def _checkpoint_when_settled(self) -> None:
        """Record a plain command's files. The watcher only says when to scan, so what it misses is late, not lost."""
        from watchfiles import awatch  # pyright: ignore[reportUnknownVariableType]

        with suppress(OSError, RuntimeError):  # out of watches
            scanned = False
            async for changes in awatch(
                self._context.worktree,
                step=SETTLED_MS,
                debounce=NEVER_SETTLED_MS,
                rust_timeout=1_000,
                yield_on_timeout=True,
                watch_filter=None,
            ):
                if changes or not scanned:  # the agent may have been quicker than the watcher
                    scanned = True
                    await self._record_edits()
        while True:
            await self._record_edits()
            await asyncio.sleep(2)

    async def _record_edits(self) -> None:
        if await self._steps.checkpoint():
            self._attempt.alive()


@dataclass(frozen=True)
class AdapterHost:
    """The worker as an adapter sees it, which is `contract.Host`. Each method goes to the part whose job it is."""

    _attempt: Attempt
    _barrier: Barrier
    _steps: AgentSteps
    _tools: AgentTools
    _background: BackgroundWait
    _server: McpServer
    _access: Access

    async def start_program(
        self, command: Sequence[str], cwd: Path, env: Mapping[str, str], *, merge_stderr: bool = False
    ) -> Child:
        context = self._attempt.context
        sandbox = "agent" if self._access.own_sandbox else context.programs.sandbox.name
        await context.recorder.record(e.SandboxChosen(sandbox=sandbox))
        return await context.programs.start(command, cwd, env, merge_stderr=merge_stderr, access=self._access)

    async def barrier(self, call: c.Call) -> str | None:
        return await self._barrier.hold(call)

    async def permit(self, call: c.Call, why: str) -> str | None:
        return await self._barrier.permit(call, why)

    def belongs_outside(self, call: c.Call) -> bool:
        return self._barrier.belongs_outside(call)

    async def run_outside(self, call: c.Call) -> c.OutsideResult | None:
        return await self._barrier.run_outside(call)

    async def ask(self, question: str, options: Sequence[str] = ()) -> str:
        return (await self._tools.ask_question(question, options)).text

    async def ask_for_value(self, question: str, options: Sequence[str]) -> str | None:
        decision = await self._tools.ask_question(question, options)
        if decision.rejected:
            return None
        return "" if decision.approved else decision.text

    async def waits_for(self, commands: Sequence[c.BackgroundCommand]) -> bool:
        return await self._background.begin(commands)

    async def emit(self, event: c.Event) -> None:
        await self._steps.record(event)

    def alive(self, chunk: str = "") -> None:
        self._attempt.alive()
        self._attempt.live.add_to_message(chunk)

    def printed(self, call: str, text: str, *, whole: bool = False) -> None:
        live = self._attempt.live
        if call in self._attempt.running_calls:
            (live.set_output if whole else live.add_output)(call, text)

    def offer(self, tool: c.Tool) -> None:
        self._server.offer(tool)
