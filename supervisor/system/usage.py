"""Measures the CPU and memory that each attempt's processes use."""

import time
from contextlib import suppress
from os import environ

import psutil

from ..protocol.types import Process
from ..protocol.views import ProcessView
from . import processes
from .secrets import Mask

WINDOW = 0.15  # seconds over which CPU use is measured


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
            if process.pid in workers:  # a forked process shows its parent's command line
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
