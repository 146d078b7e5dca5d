"""Runs one attempt: it can be stopped, it is timed, it leaves no process, and it ends with a checkpoint."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

from ..core import events as e
from ..core.state import Request
from ..protocol import messages as m
from ..sandbox.choose import NoSandbox
from ..sandbox.job_sandbox import ORDINARY, Access
from ..system import pids
from ..workspace.workspace import Workspace
from .context import WorkerContext
from .live_text import LiveTextSender
from .programs import in_shell

STOPPED = m.AttemptOver(ended=e.AttemptEnded(outcome="stopped"))

CleanUp = Callable[[], Awaitable[object]]


class Work(Protocol):
    """What an attempt does: run an agent, some commands, a wait, an effect, or a part of a landing."""

    async def run(self) -> m.AttemptResult:
        """Do the work. It is cancelled if the attempt ends first."""
        ...

    def timed_out(self) -> m.AttemptOver:
        """The result when nothing has happened for too long."""
        ...


class Attempt:
    def __init__(self, context: WorkerContext, order: m.AttemptOrder) -> None:
        self.context = context
        self.limits = order.limits
        self.agent = order.agent.name if isinstance(order, m.RunAgent) else None
        self.env = context.programs.env | _extra_variables(order)
        self.mask = context.masker(self.env)
        self.live = LiveTextSender(context.supervisor.post, self.mask)
        self.running_calls: set[str] = (
            set()
        )  # while there is one, `limits.tool` applies and not `limits.stall`
        self.awaits_command = False  # in the background, which counts as a running call until a sign of life
        self.stopping = False  # a stop was asked for, and may be waiting for the running calls
        self.stops_at_next_call = False
        # The work may add to these. They run however the attempt ends.
        self.before_kill: list[CleanUp] = []  # asks a program to stop, before its processes are ended
        self.after_kill: list[CleanUp] = []  # puts the files in order, before the last checkpoint
        self.ends_with_full_scan = True  # which finds even what the watcher cannot see
        self._open_requests = 0
        self._tick = min(1.0, self.limits.stall / 4, self.limits.tool / 4)
        self._silent_seconds = 0.0
        self._worked_seconds = 0.0
        self._counted_until = time.monotonic()
        self._result: asyncio.Future[m.AttemptResult] = asyncio.get_running_loop().create_future()

    async def run(self, work: Work) -> m.AttemptResult:
        earlier = asyncio.all_tasks()
        working = asyncio.create_task(work.run())
        timing = asyncio.create_task(self._enforce_time_limits(work))
        try:
            await asyncio.wait([working, self._result], return_when=asyncio.FIRST_COMPLETED)
            if working.done():
                self.finish(working.result())
        except* NoSandbox as refusals:  # an agent's work is a task group
            self.finish(self.failed("setup", str(refusals.exceptions[0])))
        finally:
            self.finish(STOPPED)
            working.cancel()
            timing.cancel()
            self.live.end_all()
            self._count_worked_time()
            await self._end_processes()
        for clean_up in self.after_kill:
            await clean_up()
        await self.context.recorder.checkpoint(full=self.ends_with_full_scan)
        # The worker may live on, and what still waits, such as a call at the barrier, must not.
        for task in asyncio.all_tasks() - earlier - self.context.recorder.pending:
            task.cancel()
        await self.context.recorder.in_workspace(Workspace.remove_placeholders)
        return _with_seconds(self._result.result(), round(self._worked_seconds, 3))

    @property
    def over(self) -> bool:
        return self._result.done()

    def finish(self, result: m.AttemptResult) -> None:
        """End the attempt with this result, unless it has one already."""
        if not self.over:
            self._result.set_result(result)

    def stop(self, *, gently: bool) -> None:
        """Stop now or, if `gently`, once the running calls have ended."""
        self.stopping = True
        if not gently or not self.running_calls or self._open_requests:
            self.finish(STOPPED)

    def alive(self) -> None:
        """Note a sign of progress, which starts the stall timer anew."""
        self.awaits_command = False
        self._silent_seconds = 0

    def failed(self, cause: e.Cause, text: str, **details: Any) -> m.AttemptOver:
        """Make the result for a failure, with its text masked."""
        ended = e.AttemptEnded(outcome="failed", failure=cause, text=self.mask(text).strip(), **details)
        return m.AttemptOver(ended=ended)

    async def shell(
        self, command: str, folder: Path, access: Access = ORDINARY, call: str = "", **env: str
    ) -> tuple[int, str]:
        """Run a shell command. Returns its exit code and its masked output, which is shown live as the `call`'s."""
        self.alive()
        with self.live.output_of(call) as heard:
            code, output = await self.context.programs.run(
                in_shell(command), folder, env, access=access, heard=heard
            )
        await self.block_if_over()  # it was we who ended it, so its code says nothing
        return code, self.mask(output)

    async def ask_owner(self, request: Request, rule: str = "") -> m.Decision:
        """Wait for a person's decision. Past the hold limit the attempt is stopped, and the request stays."""
        await self.context.recorder.checkpoint()
        await self.block_if_over()
        self._open_requests += 1
        if self.stopping or not self.limits.hold:
            self.finish(STOPPED)
        try:
            decision = await self.context.supervisor.ask_owner(request, rule)
        finally:
            self._open_requests -= 1
        await self.block_if_over()
        return decision

    async def block_if_over(self) -> None:
        """Never returns once the attempt is over, so that the caller does nothing more."""
        if self.over:
            await asyncio.Event().wait()

    async def _end_processes(self) -> None:
        tree = self.context.programs.tree
        if not pids.LINUX:  # on Linux, no orphan can slip away
            await asyncio.to_thread(tree.scan)  # while the children still have their parents
        for clean_up in self.before_kill:
            await clean_up()
        await tree.end()

    async def _enforce_time_limits(self, work: Work) -> None:
        """Counts ticks, not the clock, so that a sleeping machine or a held barrier uses up no limit."""
        limits, waited_for_owner = self.limits, 0.0
        while self._silent_seconds < (
            limits.tool if self.running_calls or self.awaits_command else limits.stall
        ):
            await asyncio.sleep(self._tick)
            self._count_worked_time()
            if self._open_requests:
                self._silent_seconds = 0
                waited_for_owner += self._tick
                if waited_for_owner >= limits.hold:
                    self.finish(STOPPED)
            else:
                waited_for_owner = 0
                if not self.context.recorder.busy:
                    self._silent_seconds += self._tick
            if overspent := replace(limits, cost_usd=None).overspent(self._worked_seconds, 0):
                self.finish(self.failed("budget", overspent))
        self.finish(work.timed_out())

    def _count_worked_time(self) -> None:
        now = time.monotonic()
        if not self._open_requests:
            self._worked_seconds += min(now - self._counted_until, 2 * self._tick)
        self._counted_until = now


def passed(text: str = "", *, commit: str | None = None) -> m.AttemptOver:
    return m.AttemptOver(ended=e.AttemptEnded(outcome="passed", text=text, commit=commit))


def _extra_variables(order: m.AttemptOrder) -> dict[str, str]:
    """What an order adds to the job's environment. Secrets among these are masked too."""
    match order:
        case m.RunAgent():
            return order.profile.env
        case m.RunPublish():
            return order.logins
        case _:
            return {}


def _with_seconds(result: m.AttemptResult, seconds: float) -> m.AttemptResult:
    if isinstance(result, m.TurnEnded):
        return result.model_copy(update={"seconds": seconds})
    return m.AttemptOver(ended=result.ended.model_copy(update={"seconds": seconds}))
