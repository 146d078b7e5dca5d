"""One job's state, and the worker that it has open."""

import asyncio
from collections.abc import Iterable
from functools import partial

from ..core import events as e
from ..core import policy, steps
from ..core.job import Job
from ..core.words import Refusal
from ..worker import messages as m
from .shared import Shared, answer
from .workers import Worker, WorkerLost

STOP_DEADLINE = 15.0  # seconds until a worker that does not answer a kill is killed itself


class Trouble(Exception):
    """The worker could not carry out an order."""


class Session:
    def __init__(self, shared: Shared, job: Job) -> None:
        self.shared = shared
        self.job = job
        self.worker: Worker | None = None
        self._deadline: asyncio.TimerHandle | None = None

    def append(self, events: Iterable[e.Event]) -> None:
        self.job = self.shared.journal.append(self.job, events)

    async def record(self, events: Iterable[e.Event]) -> None:
        self.append(events)
        await self.shared.journal.flush()

    async def open(self) -> Worker:
        """Once this returns, whatever is in the worktree is in the journal."""
        if self.worker:
            return self.worker
        job, shared = self.job, self.shared
        place, before = job.plan.place, job.intent and job.intent.before
        await shared.workers.end_leftovers(place, job.attempt and job.attempt.child)
        try:
            self.worker = await shared.workers.start(place, shared.env(job.id))
        except OSError as error:
            raise Trouble(f"Cannot start a worker: {error}") from None
        stored = await shared.read(lambda reader: reader.checkpoint(job.id))
        restoring = (
            None if before is None else await shared.read(lambda reader: reader.checkpoint(job.id, before))
        )
        await self.order(
            m.Open(job=job.id, place=place, stored=stored, restoring=restoring, watch=not job.hold)
        )
        return self.worker

    async def close(self) -> None:
        """Once this returns, the job has no process."""
        worker, self.worker = self.worker, None
        if self._deadline:
            self._deadline.cancel()
            self._deadline = None
        if worker:
            child = self.job.attempt and self.job.attempt.child
            await self.shared.workers.dismiss(self.job.plan.place, worker, child)

    def send(self, order: m.Order) -> None:
        if not self.worker:
            raise WorkerLost
        self.worker.send(order)

    async def order(self, order: m.Order) -> m.Done:
        self.send(order)
        return await self.attend()

    async def attend(self) -> m.Done:
        """Serve the worker until it has finished its order."""
        worker = self.worker
        assert worker
        while True:
            message, payload = await worker.receive()
            match message:
                case m.Save():
                    await self.shared.journal.save_blob(message.blob, payload)
                case m.Record():
                    await self.record(steps.admit(self.job, message.events))
                    worker.send(m.Answer())
                case m.Ask():
                    worker.send(*await self._answer(message))
                case m.Done(error=str(error)):
                    raise Trouble(error)
                case m.Done():
                    return message

    def pass_on_stop(self) -> None:
        """Tell the running attempt if the job's state wants it to stop. This waits for nothing."""
        how = policy.must_stop(self.job)
        if how and self.worker and self.job.attempt:
            self.worker.send(m.Stop(gently=how == "gently"))
            if how == "now" and not self._deadline:
                self._deadline = asyncio.get_running_loop().call_later(STOP_DEADLINE, self.worker.kill)

    async def _answer(self, ask: m.Ask) -> tuple[m.Answer, bytes]:
        try:
            return m.Answer(), await self.shared.read(partial(answer, job=self.job.id, ask=ask))
        except Refusal as refusal:
            return m.Answer(refused=True), str(refusal).encode()
