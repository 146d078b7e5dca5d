"""Many agents at once with the screen open: first all silent, then all busy."""

import re
import time

import psutil
from outlast.supervisor.client import new_job

from tests.support.user import PROGRAM, until

from . import agent
from .fixtures import BRANCH, SILENT, commit_files, path_of, text
from .rig import Row, percentile
from .terminal import terminal

RATE = 2  # calls a second, by each agent
CALL = re.compile(r"▸ \$ edit (\d+) (\d+\.\d{4})")  # as Talk draws it. The list shows other jobs' calls too


def run(rig):
    yield from _idle(rig, max(1, rig.agents // 5))
    yield from _busy(rig)


def _idle(rig, count):
    with rig.user() as user:
        supervisor = _start(user, count, rig.files, *SILENT)
        attempts = [[worker, *_relays(worker)] for worker in user.fork_server().children()]
        assert [len(attempt) for attempt in attempts] == [2] * count
        what = f"Memory of an attempt's worker and MCP relay, {rig.files:,} files"
        yield Row(what, max(sum(map(_memory, attempt)) for attempt in attempts), "MB", most=70)
        with terminal(user, PROGRAM) as screen:
            screen.expect("Ready")
            screen.rest(rig.seconds / 60)
            ours = [psutil.Process(screen.pid), supervisor, *(each for pair in attempts for each in pair)]
            before = _cpu(ours)
            seconds = rig.seconds / 10
            screen.rest(seconds)
            share = (_cpu(ours) - before) / seconds * 100
        yield Row(f"Idle: the screen open, {count} silent agents", share, "% of a core", most=2)


def _busy(rig):
    calls, gate = int(rig.seconds * RATE), "gate"
    with rig.user() as user:
        work = {"calls": calls, "every": 1 / RATE, "files": [path_of(0)], "output": text(0), "gate": gate}
        ready = SILENT[:-1]
        supervisor = _start(
            user, rig.agents, rig.files // 10, *ready, work | {"into": str(user.folder)}, *SILENT
        )
        with terminal(user, PROGRAM) as screen:
            screen.expect("Ready")
            user.open_gate(gate)
            start = time.monotonic()
            delays, memory = _watch(screen, calls, supervisor)
            until(lambda: len(list(user.folder.glob("waits-*"))) == rig.agents)
            rate = rig.agents * calls / (time.monotonic() - start)
        jobs = range(1, rig.agents + 1)
        until(lambda: not any(user.steps(job, status="running") for job in jobs))
        whole = sum(len(user.steps(job, kind="tool", status="ok", files=work["files"])) for job in jobs)
        waits = [wait for job in jobs for wait in agent.waits(user, job)]
    assert whole == rig.agents * calls, f"{rig.agents * calls - whole} steps are lost"
    what = f"{rig.agents} agents, {RATE} calls a second each, for {rig.seconds:g} s"
    yield Row(f"{what}: all {whole:,} recorded with their files, at", rate, "a second")
    yield Row("Their wait at the barrier, 95th percentile", percentile(waits, 95))
    yield Row(f"Step to screen, 95th percentile of {len(delays)}", percentile(delays, 95), most=250)
    yield Row("The supervisor's memory, at its highest", max(memory), "MB", most=100)
    yield Row("And at the end", memory[-1], "MB", memory[len(memory) // 5], "a fifth of the way", 1.1)


def _start(user, count, files, *script):
    commit_files(user, files)
    user.configure(max_parallel=count)
    agent.install(user, "timing", *script)
    for _ in range(count):
        (job,) = new_job.start(
            user.client, user.repo, new_job.JobOptions(goal="Do the work", base=BRANCH, agent="timing")
        ).jobs
    for job in range(1, count + 1):
        user.step(job, kind="message")
    return psutil.Process(user.client.supervisor().pid)


def _watch(screen, calls, supervisor):
    """From an agent's asking to make a call until it is drawn, for the job that is in view."""
    delays, memory, tail = {}, [], ""
    deadline = time.monotonic() + calls / RATE * 2 + 60
    while calls - 1 not in delays:
        assert time.monotonic() < deadline, "the last call was never drawn"
        tail = tail[-40:] + screen.read(1)
        for number, asked in CALL.findall(tail):
            delays.setdefault(int(number), (time.time() - float(asked)) * 1000)
        memory.append(_memory(supervisor))
    return list(delays.values()), memory


def _relays(worker):
    return [
        each
        for each in worker.children(recursive=True)
        if "outlast.supervisor.worker.relay" in each.cmdline()
    ]


def _memory(process):
    return process.memory_info().rss / 1e6


def _cpu(processes):
    return sum(sum(process.cpu_times()[:4]) for process in processes)
