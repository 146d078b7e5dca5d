"""What `outlast serve` does with nobody present, in its own environment."""

import asyncio
import os
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, suppress

import psutil

from ..protocol.commands import Caller, ResumeAll
from ..protocol.types import Refusal
from ..store import queues
from .handlers import handle
from .jobs import Jobs
from .polling import Poller


@asynccontextmanager
async def acting_unasked(jobs: Jobs, for_good: bool) -> AsyncGenerator[None]:
    """It continues the interrupted jobs, and then polls the trackers. One that is started on demand does neither."""
    for statement in queues.set_listing([]):  # an earlier supervisor's
        jobs.shared.journal.execute(statement)
    acting = asyncio.create_task(_act(jobs) if for_good else asyncio.sleep(0))
    try:
        yield
    finally:
        acting.cancel()
        await asyncio.wait([acting])


async def _act(jobs: Jobs) -> None:
    caller = Caller(user=os.environ.get("USER") or psutil.Process().username(), env=os.environ)
    with suppress(Refusal):
        await handle(jobs, ResumeAll(), caller)
    await Poller(jobs, caller, os.getcwd()).run()
