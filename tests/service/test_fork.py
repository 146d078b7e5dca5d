"""A supervisor in the test's own process, to see on which thread its work is done."""

import asyncio
import itertools
import threading
from dataclasses import replace

import pytest
from outlast.supervisor.core import events as e
from outlast.supervisor.core import steps
from outlast.supervisor.core.state import Operation
from outlast.supervisor.protocol.commands import Caller, Fork
from outlast.supervisor.protocol.types import Refusal
from outlast.supervisor.service.handlers import creation
from outlast.supervisor.service.handlers.context import CommandContext
from outlast.supervisor.service.jobs import Jobs
from outlast.supervisor.service.shared import Shared
from outlast.supervisor.store import history, schema
from outlast.supervisor.store.journal import Journal, draft
from outlast.supervisor.system.home import Home

from ..core.histories import READY
from ..support.plans import plan

STEPS = 2_000


class NoTasks:
    """Stands for the supervisor's task group, so that no job goes on to start a worker."""

    def create_task(self, work):
        work.close()


@pytest.fixture
async def context(tmp_path):
    """Job 1 is paused after many steps."""
    home = Home.at(tmp_path)
    schema.migrate(home.database)
    journal = Journal(home.database)
    writer = asyncio.create_task(journal.run())
    planned = replace(plan(), place=replace(plan().place, repo=str(tmp_path)))
    events = [*READY, *(steps.notice(str(n)) for n in range(STEPS)), e.Held(status="paused")]
    journal.append(journal.write(*draft(1, planned, [])), events)
    await journal.flush()
    shared = Shared(home, journal, NoTasks(), itertools.count(1), processes=None)
    yield CommandContext(Jobs(shared, {}), Caller(user="ann", env={}))
    writer.cancel()


async def test_a_long_history_is_copied_off_the_loop(context, monkeypatch):
    source, loop, folded_on_loop = context.jobs.runner(1), threading.current_thread(), []
    apply = history.apply

    def watched(job, event):
        folded_on_loop.append(threading.current_thread() is loop)
        return apply(job, event)

    monkeypatch.setattr(history, "apply", watched)
    (fork,) = await creation.fork(context, Fork(job=1, at=STEPS))
    assert (fork.job.id, fork.job.step, fork.job.ledger) == (2, STEPS + 1, source.job.ledger)
    assert folded_on_loop.count(False) >= STEPS
    assert folded_on_loop.count(True) < 10


async def test_a_job_that_is_removed_meanwhile_is_not_forked(context, monkeypatch):
    source, read = context.jobs.runner(1), context.read

    async def read_then_remove(query):
        found = await read(query)
        source.live.append([e.OperationSet(operation=Operation("remove"))])
        return found

    monkeypatch.setattr(context, "read", read_then_remove)
    with pytest.raises(Refusal, match="is being deleted"):
        await creation.fork(context, Fork(job=1, at=STEPS))
    assert not await read(lambda reader: reader.has(2))
