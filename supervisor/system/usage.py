"""Measures the CPU and memory that each attempt's processes use."""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import groupby
from os import environ
from pathlib import Path

import psutil

from ..protocol.types import Process
from ..protocol.views import ProcessView
from . import processes
from .secrets import Mask

WINDOW = 0.15  # seconds over which CPU use is measured
REPORT = "processes.json"  # in a job's folder, while it has a remote worker


def sample(attempts: list[tuple[int, str, list[Process]]]) -> list[ProcessView]:
    """Measure each job's processes, and list every one under its parent."""
    found: list[tuple[int, psutil.Process]] = []
    for job, uid, recorded in attempts:
        for pid, _ in processes.family(uid, recorded[0], processes.living(recorded)):
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                process.cpu_percent()
                found.append((job, process))
    if found:
        time.sleep(WINDOW)
    mask, workers = Mask(environ), {recorded[0].pid for _, _, recorded in attempts}
    rows: dict[int, tuple[int, int, str, float, float]] = {}
    for job, process in found:
        with suppress(psutil.Error):
            command, memory = mask(" ".join(process.cmdline())), process.memory_info().rss / 1e6
            # A forked worker shows its parent's command line. A launcher keeps its own.
            if process.pid in workers and " -m outlast.supervisor." in command:
                command = "outlast worker"
            rows[process.pid] = (job, process.ppid(), command, process.cpu_percent(), round(memory, 1))

    def ancestry(pid: int) -> list[int]:
        return [*ancestry(rows[pid][1]), pid] if pid in rows else []

    ordered = sorted(rows, key=lambda pid: (rows[pid][0], ancestry(pid)))
    views: list[ProcessView] = []
    for pid in ordered:
        job, parent, command, cpu_percent, memory_mb = rows[pid]
        depth = len(ancestry(pid)) - 1
        views.append(ProcessView(job, pid, parent, depth, command, cpu_percent, memory_mb))
    return views


def save_report(folder: str, worker: str, rows: Sequence[Sequence[object]]) -> None:
    """If the disk is full, `ps` only shows less."""
    path = Path(folder, REPORT)
    with suppress(OSError):
        draft = path.with_name(f"{path.name}.new")
        draft.write_text(json.dumps([worker, rows]))
        draft.replace(path)


def with_remote(here: list[ProcessView], folder_of: Callable[[int], str]) -> list[ProcessView]:
    """Add what each remote worker last reported, under the launcher that reaches it."""
    views: list[ProcessView] = []
    for job, own in groupby(here, lambda view: view.job):
        views += own
        with suppress(OSError, ValueError):
            worker, rows = json.loads(Path(folder_of(job), REPORT).read_text())
            for pid, parent, depth, command, cpu_percent, memory_mb in rows:
                shown = command if depth else f"{command} on {worker}"
                views.append(ProcessView(job, pid, parent, depth + 1, shown, cpu_percent, memory_mb, worker))
    return views
