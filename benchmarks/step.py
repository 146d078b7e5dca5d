"""One durable step of 1 KB, beside a bare file and two other engines. All are means of a run of steps."""

import asyncio
import json
import os
import subprocess
import time
from pathlib import Path

from outlast.supervisor.core import events as e
from outlast.supervisor.core import steps
from outlast.supervisor.store import history, schema
from outlast.supervisor.store.journal import draft
from outlast.supervisor.store.reader import reading

from tests.support.plans import plan

from .fixtures import journal_of, text
from .rig import Row, in_turns, timed

PEERS = Path(__file__).with_name("peers")


def run(rig):
    texts = [text(number) for number in range(rig.samples * 10)]

    def measure(means):
        def once():
            with rig.scratch() as folder:
                return means(folder / "steps.db", texts) / len(texts)

        return once

    others = {"append and sync": (_raw, None)}
    if rig.peers:
        others |= {"LangGraph": (_peer("with_langgraph.py"), 1), "DBOS": (_peer("with_dbos.py"), 1)}
    ours, *theirs = in_turns(
        min(rig.rounds, 3), measure(_ours), *(measure(way) for way, _ in others.values())
    )
    for (name, (_, most)), baseline in zip(others.items(), theirs, strict=True):
        yield Row("Durable step of 1 KB", ours, "ms", baseline, name, most)


def _ours(path, texts):
    async def create():
        async with journal_of(path) as journal:
            journal.append(journal.write(*draft(1, plan(), [])), [steps.control("start", "start")])

    schema.migrate(path)
    asyncio.run(create())
    return append(path, texts)


def append(path, texts):
    """Milliseconds to add these steps to job 1, each on disk before the next, and to index them all."""

    async def write(job):
        async with journal_of(path) as journal:
            start = time.perf_counter()
            for each in texts:
                job = journal.append(job, [e.StepOpened(kind="message", title=f"step {job.step}", text=each)])
                await journal.flush()
            journal.index()
            await journal.flush()
            return (time.perf_counter() - start) * 1000

    with reading(path) as reader:
        before = history.load(reader, 1)
    taken = asyncio.run(write(before))
    with reading(path) as reader:
        assert reader.texts(1, before.step + len(texts))[0] == texts[-1]
    return taken


def _raw(path, texts):
    def write():
        for each in texts:
            file.write(each.encode())
            getattr(os, "fdatasync", os.fsync)(file.fileno())

    with path.open("ab", buffering=0) as file:
        return timed(write)


def _peer(script):
    def run_it(path, texts):
        command = [PEERS / ".venv/bin/python", PEERS / script, path]
        done = subprocess.run(command, input=json.dumps(texts), env={}, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return float(done.stdout.split()[-1])

    return run_it
