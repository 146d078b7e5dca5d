"""Starts a job's programs: the agent, the set-up, checks, waits, effects, the teardown and a landing's git.

Each runs in the sandbox, unless its caller passes `access=OUTSIDE` or `access=APPROVED`.
"""

import asyncio
import os
import shutil
import signal
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from ...adapters.child import Child
from ...adapters.contract import Failed, Failure
from ..core import events as e
from ..core.checkpoint import JobPaths
from ..protocol import messages as m
from ..protocol.types import LOCAL
from ..sandbox.choose import NoSandbox
from ..sandbox.job_sandbox import ORDINARY, Access, JobSandbox
from ..system import pids
from ..system.home import Home
from .environment import Repointer, job_environment
from .process_tree import ProcessTree
from .recorder import Recorder

OUTSIDE_ATTEMPT_LIMIT = 300  # seconds, for a teardown or an undo


class ProgramRunner:
    """Gives each program the job's environment and sandbox, and tracks it so that it can be ended."""

    def __init__(self, job: m.Assign, tree: ProcessTree, recorder: Recorder) -> None:
        self.tree = tree
        self.sandbox = JobSandbox(Home.find(), job.place, enabled=job.sandboxed, write=job.writable)
        self._job = job
        self._recorder = recorder
        self.repointer = Repointer(job.place)

    @cached_property
    def env(self) -> dict[str, str]:
        """As yet it names the user's own programs. It is pointed at the worktree as each program starts."""
        env = job_environment(self._job.job, self._job.place, self._job.port)
        return env if self._job.name == LOCAL else env | {"OUTLAST_WORKER": self._job.name}

    @contextmanager
    def pointed_at(self, scratch: JobPaths) -> Generator[None]:
        """Meanwhile, give programs an environment that leads to a scratch checkout."""
        usual, self.repointer = self.repointer, Repointer(scratch)
        try:
            yield
        finally:
            self.repointer = usual

    async def start(
        self,
        command: Sequence[str],
        folder: Path,
        env: Mapping[str, str],
        *,
        merge_stderr: bool = False,
        access: Access = ORDINARY,
    ) -> Child:
        """Start an attempt's program, with `env` added to the job's environment.

        Its process goes on record, so that the supervisor can end it if this worker dies.
        """
        child = await self._spawn(command, folder, env, access, merge_stderr=merge_stderr)
        if process := pids.identify(child.pid):
            await self._recorder.record(e.ProcessSpawned(process=process))
        return child

    async def run(
        self,
        command: Sequence[str],
        folder: Path,
        env: Mapping[str, str],
        stdin: bytes = b"",
        *,
        access: Access = ORDINARY,
        heard: Callable[[str], None] | None = None,
    ) -> tuple[int, str]:
        """Run an attempt's program to its end. Returns the exit code and the output, which is not masked."""
        child = await self.start(command, folder, env, merge_stderr=True, access=access)
        return await child.communicate(stdin, heard)

    async def run_outside_attempt(
        self, command: Sequence[str], folder: Path, env: Mapping[str, str], *, access: Access = ORDINARY
    ) -> tuple[int, str]:
        """Run a program that no attempt times or cleans up after, and end whatever it leaves."""
        try:
            async with asyncio.timeout(OUTSIDE_ATTEMPT_LIMIT):
                child = await self._spawn(command, folder, env, access, merge_stderr=True)
                result = await child.communicate(b"")
        except TimeoutError:
            result = -signal.SIGKILL, f"It was still running after {OUTSIDE_ATTEMPT_LIMIT} s."
        except NoSandbox as refusal:
            result = 1, str(refusal)
        await self.tree.end()
        return result

    async def _spawn(
        self,
        command: Sequence[str],
        folder: Path,
        env: Mapping[str, str],
        access: Access,
        *,
        merge_stderr: bool,
    ) -> Child:
        """Every program starts here. Raises NoSandbox."""
        env = {**self.env, **env}
        if access.outside or access.own_sandbox:  # the job can write to folders on its own PATH
            command = [shutil.which(command[0], path=env["PATH"]) or command[0], *command[1:]]
        users_programs = access.users_programs and self.sandbox.enabled
        env = await asyncio.to_thread(self.repointer.apply, env, users_programs=users_programs)
        _require_installed(command[0], folder, env)
        command, env = await asyncio.to_thread(self.sandbox.wrap, command, env, access)
        child = await Child.start(command, folder, env, merge_stderr=merge_stderr)
        self.tree.add(child.pid)
        return child


def _require_installed(program: str, folder: Path, env: Mapping[str, str]) -> None:
    """A sandbox would start all the same, and then only exit with an error."""
    path = os.pathsep.join(str(folder / each) for each in os.get_exec_path(env))
    if not shutil.which(folder / program if "/" in program else program, path=path):
        raise Failed(
            Failure("not_installed", f"cannot run {program}: it was not found, or is not executable")
        )


def in_shell(command: str) -> list[str]:
    return ["/bin/sh", "-c", command]
