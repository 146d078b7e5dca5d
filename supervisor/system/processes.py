"""Finding and ending process trees. A process is ours by descent, session, marker or record, never by name."""

import os
import signal
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path

import psutil

from ..protocol.types import Process
from .pids import LINUX, alive, identify, status

MARKER = "OUTLAST_UID"
KILL_DELAY = 1.0  # seconds between TERM and KILL
PR_SET_CHILD_SUBREAPER = 36


def ancestors(pid: int) -> list[int]:
    with suppress(psutil.Error):
        return [parent.pid for parent in psutil.Process(pid).parents()]
    return []


def command_lines(running: Iterable[Process]) -> list[str]:
    lines: list[str] = []
    for process in running:
        with suppress(psutil.Error):
            lines.append(" ".join(psutil.Process(process.pid).cmdline()))
    return lines


def adopt_orphans() -> None:
    """Make this process the parent of any descendant whose own parent dies, so that none slips away."""
    if LINUX:
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def strays(own: Collection[int] = ()) -> list[int]:
    """List our children in other sessions, apart from `own`. Our git commands share our session."""
    if has_no_descendant():
        return []
    me = os.getpid()
    children = (pid for pid in psutil.pids() if (info := status(pid)) and info.parent == me)
    return [pid for pid in children if pid not in own and not _in_our_session(pid)]


def has_no_descendant() -> bool:
    """For a subreaper, which is the parent of every orphan. One call tells that, where a survey takes a while."""
    if sys.platform == "linux" and LINUX:
        try:
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            return True
    return False


def reap(own: Collection[int]) -> None:
    """Collect dead orphans. The exit codes of `own` belong to whoever started them."""
    for pid in strays(own):
        with suppress(ChildProcessError):
            os.waitpid(pid, os.WNOHANG)


def family(uid: str, worker: Process, roots: Iterable[int], worktree: str | None = None) -> list[Process]:
    """List the roots, the processes that carry a worker's marker, and all their descendants, parents first.

    Without a subreaper, it also takes the rest of their sessions, and the orphans that stand in the `worktree`.
    """
    found = list(roots)
    children: dict[int, list[int]] = defaultdict(list)
    for pid in psutil.pids():
        if info := status(pid):
            children[info.parent].append(pid)
            # What is older than the worker cannot be ours, and its environment is none of our business.
            if info.started < worker.started or _in_our_session(pid):
                continue
            environment = _environment(pid)
            if environment.get(MARKER) == uid:
                found.append(pid)
            elif not LINUX and (session := _session(pid)):
                children[session].append(pid)
                if worktree and not environment and _is_orphan_in(worktree, pid, session):
                    found.append(pid)
    for pid in found:
        found += children.pop(pid, [])
    return [process for pid in dict.fromkeys(found) if (process := identify(pid))]


def living(recorded: Iterable[Process]) -> list[int]:
    """Return the pids of the recorded processes that are still running."""
    return [process.pid for process in recorded if alive(process)]


def end(find: Callable[[], list[Process]], last: Process | None = None) -> None:
    """Send TERM, and then KILL until `find` finds nothing. `last` goes last, since it holds the others' orphans."""
    seen = set(find()) - {last}
    _signal(seen, signal.SIGTERM)
    deadline = time.monotonic() + KILL_DELAY
    while any(map(alive, seen)) and time.monotonic() < deadline:
        time.sleep(0.01)
    spared = {last}
    while left := {*find(), *filter(alive, seen)} - spared:
        seen |= left
        spared |= _signal(left, signal.SIGKILL)
        time.sleep(0.005)
    while last and alive(last) and not _signal([last], signal.SIGKILL):
        time.sleep(0.005)


def _signal(processes: Iterable[Process], number: int) -> set[Process]:
    """Signal the processes, and return those that we may not signal, such as a command under sudo."""
    refused: set[Process] = set()
    for process in filter(alive, processes):
        try:
            os.kill(process.pid, number)
        except PermissionError:
            refused.add(process)
        except ProcessLookupError:
            pass
    return refused


def _environment(pid: int) -> dict[str, str]:
    """macOS hides that of its own programs, such as /bin/sh."""
    with suppress(psutil.Error, OSError):
        return psutil.Process(pid).environ()
    return {}


def _is_orphan_in(folder: str, pid: int, session: int) -> bool:
    """Return whether a process stands in the folder, and no living program or terminal accounts for it."""
    with suppress(psutil.Error, OSError):
        process = psutil.Process(pid)
        orphan = process.ppid() == 1 if session == pid else not identify(session)
        return orphan and not process.terminal() and Path(process.cwd()).is_relative_to(folder)
    return False


def _session(pid: int) -> int | None:
    with suppress(OSError):
        return os.getsid(pid)
    return None


def _in_our_session(pid: int) -> bool:
    return _session(pid) == os.getsid(0)
