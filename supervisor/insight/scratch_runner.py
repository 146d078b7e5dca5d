"""A scratch checkout that can be put at any step of a job, to run a command there."""

import os
import subprocess
import time
import uuid
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..client.client import Client
from ..core.checkpoint import path_bytes
from ..core.lockfiles import LOCKFILES
from ..protocol.text import headline
from ..protocol.types import Process, Refusal
from ..sandbox.job_sandbox import Access, JobSandbox
from ..settings import config
from ..store import diffs
from ..system import pids, processes
from ..worker.environment import Repointer, free_port, job_environment
from ..workspace import neighbours, scratch
from ..workspace.errors import WorkspaceError
from ..workspace.files import Tree
from ..workspace.folders import ensure_folder

TEARDOWN_LIMIT = 300  # seconds
JOB_NUMBERS = 10_000_000  # plus the pid, for an OUTLAST_JOB that no job has
TAIL = 40  # lines of output that are kept


class CommandResult(NamedTuple):
    code: int | None  # None if it ran out of time
    output: str


class ScratchRunner:
    """Runs commands in a scratch checkout. `raise_if_cancelled` is called often while one runs."""

    def __init__(
        self, client: Client, job: int, folder: Path, raise_if_cancelled: Callable[[], None]
    ) -> None:
        self._client, self._job, self._folder = client, job, folder
        self._raise_if_cancelled = raise_if_cancelled
        self._uid = folder.name.rpartition("-")[2]
        with client.read() as reader:
            reader.require_checkpoints(job)
            plan, self._mask = reader.plan(job), diffs.mask(reader, job)
            repo = reader.row(job).repo  # the checkout may have moved since the plan was made
        self._place = scratch.paths_in(folder, replace(plan.place, repo=repo))
        self._root, self._repointer = Path(self._place.worktree), Repointer(self._place)
        self.settings = config.load(client.home, self._place.repo, project=plan.project)
        own = job_environment(JOB_NUMBERS + os.getpid(), self._place, free_port())
        self._env = own | {processes.MARKER: self._uid}
        sandbox = self.settings.sandbox
        self._sandbox = JobSandbox(client.home, self._place, enabled=sandbox.enabled, write=sandbox.write)
        self._installed: dict[str, object] | None = None  # the lockfiles of the last set-up that passed
        self._lockfiles: dict[str, object] = {}
        self._teardown_due = False
        scratch.make(self._place.repo, self._place.base, self._root, self.settings.copied)
        neighbours.link(self._place.repo, self._root)
        self._checkout = scratch.Mover(self._root)
        self.go_to(0)  # only now is it known what git's filters and the submodules put there

    def go_to(self, step: int) -> None:
        with self._client.read() as reader:
            reader.require(self._job)
            checkpoint = reader.checkpoint(self._job, step)
            if not checkpoint:
                raise Refusal(f"Job {self._job} has no checkpoint yet. Try again once it has started.")

            def contents(blobs: Iterable[str]) -> Iterator[tuple[str, bytes]]:
                return diffs.contents(reader, self._job, blobs)

            paths: Tree = {path_bytes(path): entry for path, entry in checkpoint.paths.items()}
            tree = self._checkout.move(paths, checkpoint.git.head, contents)
        names = {os.fsdecode(path): file for path, file in tree.items()}
        self._lockfiles = {name: file for name, file in names.items() if os.path.basename(name) in LOCKFILES}

    @property
    def needs_setup(self) -> bool:
        return bool(self.settings.setup) and self._installed != self._lockfiles

    def set_up(self) -> CommandResult:
        self._teardown_due = True
        result = self._run(
            ["/bin/sh", "-c", self.settings.setup or ""], self._root, self.settings.limits.tool
        )
        self._installed = self._lockfiles if result.code == 0 else None
        return result

    def run(self, command: Sequence[str], subfolder: str, limit: float) -> CommandResult:
        """Run a command. The files that it leaves are removed, unless git ignores them."""
        with self._checkout.tidying():
            return self._run(self._repointer.arguments(command), ensure_folder(self._root, subfolder), limit)

    def tear_down(self) -> list[str]:
        """Run the teardown if a set-up has run, and return notices."""
        if not (self._teardown_due and self.settings.teardown):
            return []
        self._raise_if_cancelled = lambda: None  # being cancelled is no reason to leave a database behind
        result = self._run(["/bin/sh", "-c", self.settings.teardown], self._root, TEARDOWN_LIMIT)
        return [] if result.code == 0 else [f"The teardown failed: {headline(result.output)}"]

    def _run(self, command: Sequence[str], folder: Path, limit: float) -> CommandResult:
        # The shell looks for the program, so that one which is not there yet is a failure like any other.
        command = ["/bin/sh", "-c", 'exec "$@"', "outlast", *command]
        log = self._folder / "output"
        with log.open("w+b") as output:
            access = Access(paths=(log,))  # for a command that opens /dev/stdout
            env = self._repointer.apply(self._env) | {"PWD": str(folder)}
            command, env = self._sandbox.wrap(command, env, access)
            child = subprocess.Popen(
                command,
                cwd=folder,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            try:
                code = self._wait(child, limit)
            finally:
                _end_processes(self._uid, pids.myself(), [pids.identify(child.pid)])
                child.wait()
            output.seek(max(0, output.seek(0, os.SEEK_END) - 64_000))
            lines = self._mask(output.read().decode(errors="replace")).rstrip().split("\n")
        return CommandResult(code, "\n".join(line[:1000] for line in lines[-TAIL:]))

    def _wait(self, child: subprocess.Popen[bytes], limit: float) -> int | None:
        deadline = time.monotonic() + limit
        while time.monotonic() < deadline:
            self._raise_if_cancelled()
            with suppress(subprocess.TimeoutExpired):
                return child.wait(0.1)
        return None


@contextmanager
def scratch_runner(
    client: Client, job: int, raise_if_cancelled: Callable[[], None], notices: list[str]
) -> Generator[ScratchRunner]:
    """Make a runner. However it is left, the teardown runs and the folder goes; after kill -9, the next clears up."""
    parent, me = client.home.state / "bisect", pids.myself()
    _remove_abandoned(parent)
    folder = parent / f"{me.pid}-{me.started}-{uuid.uuid4().hex}"
    try:
        runner = ScratchRunner(client, job, folder, raise_if_cancelled)
        try:
            yield runner
        finally:
            notices += runner.tear_down()
    except WorkspaceError as error:
        raise Refusal(f"Job {job}: {error}.") from None
    finally:
        scratch.remove(folder)


def _remove_abandoned(parent: Path) -> None:
    for folder in parent.glob("*-*-*"):
        with suppress(ValueError, OSError):  # not one of ours, or another sweep was first
            pid, started, uid = folder.name.split("-")
            owner = Process(int(pid), float(started))
            if not pids.alive(owner):
                _end_processes(uid, owner, [])
                scratch.remove(folder)


def _end_processes(uid: str, owner: Process, children: list[Process | None]) -> None:
    known = [child for child in children if child]
    processes.end(lambda: processes.family(uid, owner, processes.living(known)))
