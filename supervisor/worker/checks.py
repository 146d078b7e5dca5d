"""The work of a check stage, of a stage's invariants, and of the set-up: commands in order, until one fails."""

import asyncio
from contextlib import suppress
from pathlib import Path

from ..core import events as e
from ..core import steps
from ..protocol import messages as m
from ..protocol.text import headline
from ..sandbox.job_sandbox import ORDINARY, Access
from ..system import processes
from ..system.git import GitError
from ..workspace import scratch
from ..workspace.errors import WorkspaceError
from ..workspace.folders import ensure_folder
from .attempt import STOPPED, Attempt, passed
from .environment import free_port
from .write_limits import WriteLimits

CHECK_CALL = "check"
BASE_CALL = "base"


class CommandsWork:
    def __init__(self, attempt: Attempt, order: m.RunCommands) -> None:
        self._attempt = attempt
        self._context = attempt.context
        self._order = order
        self._base_folder = attempt.context.folder / "base"
        self._command = ""  # the latest, masked
        self._failure: str | None = None
        self._limits = WriteLimits(attempt, ORDINARY)
        attempt.after_kill.append(self._remove_base_checkout)

    async def run(self) -> m.AttemptOver:
        for folder, command in self._order.commands:
            if self._attempt.stopping:
                return STOPPED
            self._limits.refused.clear()  # those of a command that passed explain no failure
            if code := await self._run_command(folder, command):
                self._failure = f"`{headline(self._command)}` exited with {code}"
                base = self._order.base
                if base and await self._passes_on_base(base, folder, command) is False:
                    self._failure += ". It fails on the base commit too"
                text = ". ".join([self._failure, *self._limits.describe_refused()])
                return self._attempt.failed(self._order.failure, text, refused_writes=self._limits.offers())
        if self._order.failure == "setup":
            await self._report_leftovers()
        return passed()

    def timed_out(self) -> m.AttemptOver:
        text = (
            f"`{headline(self._command)}` was still running after {self._order.limits.tool:g} s (limits.tool)"
        )
        return self._attempt.failed(self._order.failure, self._failure or text)

    async def _report_leftovers(self) -> None:
        """Say which of the set-up's programs are about to be ended, such as a dev server."""
        running = await asyncio.to_thread(self._context.programs.tree.scan)
        if commands := self._attempt.mask("\n".join(processes.command_lines(running))):
            title = headline(f"ended what the set-up left running: {', '.join(commands.splitlines())}")
            advice = (
                "No program outlives its attempt. Have the agent, or the check, start a server that it needs."
            )
            await self._context.recorder.record(steps.notice(title, f"{commands}\n\n{advice}"))

    async def _run_command(self, folder: str, command: str) -> int:
        attempt, recorder = self._attempt, self._context.recorder
        self._command = attempt.mask(command)
        attempt.alive()
        attempt.running_calls.add(CHECK_CALL)
        await recorder.checkpoint(
            e.StepOpened(kind="check", title=self._command, status="running", call=CHECK_CALL)
        )
        cwd = self._context.ensure_folder(folder)
        code, output = await attempt.shell(await self._repointed(command), cwd, call=CHECK_CALL)
        await recorder.checkpoint(
            e.StepClosed(call=CHECK_CALL, status="failed" if code else "ok", text=output), made_by="command"
        )
        attempt.running_calls.discard(CHECK_CALL)
        await self._limits.record_refusals(output, cwd)
        return code

    async def _repointed(self, command: str) -> str:
        """A set-up that names the checkout means it, as in `cp ~/shop/.env .`."""
        if self._order.failure == "setup":
            return command
        return await asyncio.to_thread(self._context.programs.repointer.command, command)

    async def _passes_on_base(self, base: m.BaseTrial, folder: str, command: str) -> bool | None:
        """Try a check that has failed on the base commit too. None if the base could not be set up."""
        attempt, recorder = self._attempt, self._context.recorder
        key = self._command[: m.REMEMBERED]
        if key in base.tried:
            return base.tried[key]
        title = headline(f"on the base commit: {self._command}")
        await recorder.checkpoint(
            e.StepOpened(
                kind="check", tool=BASE_CALL, title=title, text=key, status="running", call=BASE_CALL
            )
        )
        attempt.running_calls.add(BASE_CALL)
        try:
            passes, output = await self._run_on_base(base, folder, command)
        except (WorkspaceError, GitError, OSError) as error:
            passes, output = None, attempt.mask(str(error))
        status = "ok" if passes else "failed"
        if passes is None:
            status = "interrupted"
        await recorder.checkpoint(e.StepClosed(call=BASE_CALL, status=status, text=output))
        attempt.running_calls.discard(BASE_CALL)
        return passes

    async def _run_on_base(self, base: m.BaseTrial, folder: str, command: str) -> tuple[bool | None, str]:
        """Set up a scratch checkout of the base commit, run the command there, and tear it down."""
        paths = scratch.paths_in(self._base_folder, self._context.paths)
        top = Path(paths.worktree)
        shell, access = self._attempt.shell, Access(read_only=True, paths=(top, Path(paths.installs)))
        # To the set-up it is another job, so that the teardown leaves this one's database or server alone.
        env = {"OUTLAST_JOB": f"{self._context.job}_base", "OUTLAST_PORT": str(free_port())}
        await self._remove_base_checkout()
        await asyncio.to_thread(scratch.make, paths.repo, paths.base, top, base.copied)
        self._context.link_neighbours(top)
        with self._context.programs.pointed_at(paths):
            code, output = 0, ""
            if base.setup:
                code, output = await shell(base.setup, top, access, BASE_CALL, **env)
            if code:
                passes, output = None, f"The set-up failed there.\n{output}"
            else:
                command = await self._repointed(command)
                code, output = await shell(command, ensure_folder(top, folder), access, BASE_CALL, **env)
                passes = code == 0
            if base.teardown:
                await shell(base.teardown, top, access, **env)
        return passes, output

    async def _remove_base_checkout(self) -> None:
        with suppress(OSError):
            await asyncio.to_thread(scratch.remove, self._base_folder)
