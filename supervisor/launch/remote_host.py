"""`outlast worker`: on another machine, it finds a job a place, starts its worker, and lets nothing outlive that."""

import asyncio
import os
import signal
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from ..core.checkpoint import JobPaths
from ..protocol import frames
from ..protocol import messages as m
from ..protocol.text import digest
from ..protocol.types import Refusal
from ..protocol.version import VERSION
from ..system import pins, python
from ..system.blobs import algorithm_of
from ..system.git import GitError, configured_filters, git
from ..system.home import Home
from .processes import WorkerProcesses

HELLO_TIMEOUT = 300  # seconds, for a supervisor to say which job it is


def keep(home: Home) -> None:
    _write_stdout(m.GREETING + f"{VERSION}\n".encode())
    signal.alarm(HELLO_TIMEOUT)
    if not sys.stdin.buffer.peek(1):  # pyright: ignore[reportAttributeAccessIssue, reportUnknownMemberType]
        raise Refusal(
            "No supervisor spoke. This is the end of a [workers.NAME] command, which must pass on stdin."
        )
    hello = frames.read(sys.stdin.buffer, frames.TO_WORKER)
    signal.alarm(0)
    assert isinstance(hello, m.Hello)
    home.make()
    asyncio.run(_host_worker(_place(home, hello), hello))


async def _host_worker(place: JobPaths, hello: m.Hello) -> None:
    workers = WorkerProcesses()
    await workers.end_leftovers(place, None)  # such as a worker that has not yet noticed its silent link
    _write_stdout(frames.frame(m.Welcome(place=place, has=_mirror(place, hello))))
    worker, process = await workers.spawn(place, os.environ, python.command("supervisor.worker"), piped=False)
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, worker.terminate)
    await worker.wait()
    await workers.end_tree(place, process, None)
    with suppress(GitError):  # so that the history need not be sent again once this job is deleted
        git(place.repo, "update-ref", "refs/outlast-kept", place.base)
    with suppress(OSError):  # the worker has left stdout unblocking, so a silent link cannot hold us
        _write_stdout(frames.frame(m.Gone()))


def _place(home: Home, hello: m.Hello) -> JobPaths:
    """Two names for one machine share nothing, and nor do this and that machine's own jobs."""
    there = hello.place
    top = home.state / "remote" / digest(f"{hello.name}\n{there.repo}")[:8]
    uid = f"{there.uid}-{top.name}"
    name = Path(there.folder).name
    worktree = top / name  # as release 0.2 laid it out
    if Path(there.worktree).parent.name == name:
        worktree /= Path(there.worktree).name
    return replace(
        there, repo=str(top / "repo"), worktree=str(worktree), folder=str(top / "jobs" / name), uid=uid
    )


def _mirror(place: JobPaths, hello: m.Hello) -> list[str]:
    """The repository that all jobs from one checkout share, and the objects that it holds with all they need."""
    repo = Path(place.repo)
    repo.mkdir(parents=True, exist_ok=True)
    with FileLock(repo.with_suffix(".lock")):
        git(repo, "init", "--quiet", f"--object-format={algorithm_of(place.base)}")
        _write(repo / ".git/info/exclude", hello.excludes)
        if hello.shallow:  # what was cut off once stays so here, since no later pack brings it
            listed = repo / ".git/shallow"
            known = listed.read_text().split() if listed.exists() else []
            _write(listed, "".join(f"{name}\n" for name in sorted({*known, *hello.shallow})))
    if missing := sorted(set(hello.filters) - configured_filters(place.repo)):
        raise Refusal(
            f"git there lacks the repository's filter `{missing[0]}`. Set it up, globally or in {repo}"
        )
    held = set(git(repo, "for-each-ref", "--format=%(objectname)").decode().split())
    return sorted(held.union(*(pins.Pin(repo, uid).objects() for uid in pins.owners(repo))))


def _write(path: Path, text: str) -> None:
    """Other jobs are reading it."""
    path.parent.mkdir(exist_ok=True)
    path.with_suffix(".new").write_text(text, "utf-8")
    path.with_suffix(".new").replace(path)


def _write_stdout(data: bytes) -> None:
    while data:
        data = data[os.write(sys.stdout.fileno(), data) :]
