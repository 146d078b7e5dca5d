"""The work that makes the landing commit: the user's own `git commit`, with identity, hooks and signing."""

import asyncio
import os
import re
from collections.abc import Sequence

from ..core import events as e
from ..protocol import messages as m
from ..protocol.text import headline
from ..sandbox.job_sandbox import OUTSIDE
from ..system import faults
from ..workspace.errors import WorkspaceError
from ..workspace.squash import Squashed
from ..workspace.workspace import Workspace
from .attempt import Attempt, passed

CALL = "commit"


class SquashWork:
    def __init__(self, attempt: Attempt, order: m.RunSquash) -> None:
        self._attempt = attempt
        self._context = attempt.context
        self._order = order
        self._trace = attempt.context.folder / "commit-trace"
        attempt.after_kill.append(self._return_to_branch)
        # The commit is of checked files, and the worktree's removal looks again.
        attempt.ends_with_full_scan = False

    async def run(self) -> m.AttemptOver:
        try:
            return await self._squash()
        except WorkspaceError as error:
            return self._attempt.failed("setup", str(error))

    def timed_out(self) -> m.AttemptOver:
        text = f"`git commit` was still running after {self._order.limits.tool:g} s (limits.tool)"
        return self._attempt.failed("setup", text)

    async def _squash(self) -> m.AttemptOver:
        order, recorder = self._order, self._context.recorder
        env = await recorder.in_workspace(lambda workspace: workspace.begin_squash(order.branch))
        code, output = await self._commit(env)
        faults.reach("land.committed")
        commit, altered = await self._return_to_branch()
        await asyncio.shield(self._record_files(altered))  # a scan reports each change only once
        status = "ok" if commit else "failed"
        await recorder.record(e.StepClosed(call=CALL, status=status, text=self._attempt.mask(output)))
        if not commit:
            return self._explain(code, output)
        if altered:
            return self._attempt.failed("changed", f"A hook changed {headline(', '.join(altered))}")
        return passed(
            commit=await recorder.in_workspace(lambda workspace: workspace.keep_commits(order.keep, commit))
        )

    async def _record_files(self, altered: Sequence[str]) -> None:
        """What a hook has added to the commit joins the job's change. Whatever else it wrote is a by-product."""
        recorder, added = self._context.recorder, set(altered)
        found = await recorder.scan(full=False)
        own = tuple(change for change in found.changes if change.path in added)
        rest = tuple(change for change in found.changes if change.path not in added)
        await recorder.record(found.model_copy(update={"changes": rest}), e.Checkpointed(changes=own))

    async def _commit(self, env: dict[str, str]) -> tuple[int, str]:
        context = self._context
        self._trace.unlink(missing_ok=True)
        self._attempt.running_calls.add(CALL)
        await context.recorder.record(
            e.StepOpened(kind="check", title="git commit", status="running", call=CALL)
        )
        env = env | {"GIT_TRACE2_EVENT": str(self._trace)}
        if "GPG_TTY" in os.environ:  # lets gpg ask the person who typed `land` for a passphrase
            env["GPG_TTY"] = os.environ["GPG_TTY"]
        command = ["git", "commit", "--file=-"]
        with self._attempt.live.output_of(CALL) as heard:
            return await context.programs.run(
                command, context.worktree, env, self._order.message.encode(), access=OUTSIDE, heard=heard
            )

    async def _return_to_branch(self) -> Squashed:
        return await self._context.recorder.in_workspace(Workspace.end_squash)

    def _explain(self, code: int, output: str) -> m.AttemptOver:
        """Only what a hook finds in the files is an agent's to fix. Git's trace says which hook ran last."""
        failed = self._attempt.failed
        trace = self._trace.read_text(errors="replace") if self._trace.exists() else ""
        hooks = re.findall(r'"hook_name":"(pre-commit|prepare-commit-msg|commit-msg)"', trace)
        if code != 1 or not hooks:
            return failed("setup", f"git commit failed: {output}")
        if hooks[-1] == "pre-commit":
            return failed("rejected", f"the pre-commit hook failed: {output}")
        return failed(
            "setup", f"Give another message with -m. The {hooks[-1]} hook refused this one: {output}"
        )
