"""The one worker that a job has at a time: getting it, giving it orders, serving it, and letting it go."""

import asyncio
import os
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, TypeVar

from ..core import brief, policy, recording, setup
from ..launch.contract import ARRIVAL, WorkerError, WorkerHandle
from ..protocol import messages as m
from ..protocol.live import Live
from ..protocol.types import LOCAL, Process, Refusal
from ..settings import approvals
from ..settings.config import SandboxSettings
from ..store import brief_inputs
from . import agent_reading, launchers, moved_checkouts, orders, spare_copies, trash
from .live_job import LiveJob
from .pending_requests import PendingRequests

STOP_DEADLINE = 15.0  # seconds until a worker that does not answer a kill is killed itself

R = TypeVar("R", bound=m.Result)


class WorkerConnection:
    _archive: IO[bytes]  # during `fetch_files`

    def __init__(self, live: LiveJob, requests: PendingRequests) -> None:
        self.handle: WorkerHandle | None = None
        self.reserved = 0  # by how many commands, each of which may soon have work for it
        self.timed_out = False  # the kill timer has killed the worker
        self.cut_off = True  # the last remote worker has not said that all its processes are gone
        self._live, self._requests = live, requests
        self._worktree_open = False
        self._kept = False  # the worker has been kept, and has had no order since
        self._to_tidy = False
        self._terms: tuple[dict[str, str], m.Assign] | None = None
        self._agent_knows: int | None = None  # the last step passed on to the agent, while one works
        self._kill_timer: asyncio.TimerHandle | None = None

    async def connect(self, name: str, timeout: float = ARRIVAL, *, to_tidy: bool = False) -> WorkerHandle:
        """Get a worker of that name, in place of any other. One that is `to_tidy` is wanted though the job stops."""
        self._to_tidy = to_tidy
        if self.handle and self.handle.name == name and not self._kept:
            return self.handle
        await moved_checkouts.follow(self._live)
        self._kept = False
        if self.handle and self._terms == self._terms_for(name):
            return self.handle
        await self.close()
        shared, plan = self._live.shared, self._live.job.plan
        await shared.journal.flush()  # a job that a crash could still take back must leave no folder
        await shared.processes.end_leftovers(plan.place, self._attempts_child())
        self._terms = _, assignment = self._terms_for(name)
        self.handle = worker = await launchers.for_worker(self._live, name).launch(plan.place, self._live.env)
        if worker.connecting:
            self.pass_on_stop()  # one may have come while there was nobody to tell
        place = await worker.connect(timeout)
        worker.send(assignment.model_copy(update={"place": place, "silence": worker.silence}))
        return worker

    def keep(self) -> None:
        """The worker stays for more work, unless a new one would get another environment or other settings."""
        self._kept, self._worktree_open = True, False

    def _terms_for(self, name: str) -> tuple[dict[str, str], m.Assign]:
        """All that a worker is given once, as it starts."""
        job, sandbox = self._live.job, self._sandbox_settings()
        assignment = m.Assign(
            job=job.id,
            place=job.plan.place,
            port=job.plan.port,
            subfolder=job.plan.subfolder,
            umask=job.plan.umask,
            name=name,
            sandboxed=sandbox.enabled,
            writable=sandbox.write,
            in_pod=name != LOCAL and launchers.is_cluster(self._live, name),
        )
        return self._live.env, assignment

    async def open_worktree(self, name: str = LOCAL) -> WorkerHandle:
        """Once this returns, that worker's worktree has the job's files, and whatever is in it is in the journal."""
        live = self._live
        if name != LOCAL and live.job.files_on == LOCAL:
            await self.open_worktree()  # a person's edits go along
        worker = await self.connect(name)
        if not self._worktree_open:
            watch = self.reserved > 0 or not live.job.hold
            order = await live.read(partial(orders.open_worktree, job=live.job, worker=name, watch=watch))
            await worker.send_objects({live.job.plan.place.base, *order.pins})
            opened = await self.order(order, m.WorktreeOpened)
            self._worktree_open = True
            if opened.built:
                live.append(setup.after_rebuild(live.job, name))
        return worker

    async def record_files(self) -> None:
        """Like `open_worktree`, but a worker that has it open already looks again."""
        if self._worktree_open:
            await self.order(m.RecordFiles(), m.FilesRecorded)
        else:
            await self.open_worktree()

    async def close(self) -> None:
        """Once this returns, the job has no process."""
        worker, self.handle, self._worktree_open = self.handle, None, False
        self._requests.clear()
        self._show_live_text(m.LiveText(text=""))
        if worker:
            all_ended = await worker.dismiss(self._attempts_child())
            if worker.name != LOCAL:
                self.cut_off = not all_ended

    async def order(self, order: m.Order, expected: type[R]) -> R:
        """Have the worker that is connected, or else a local one, carry an order out."""
        await self._live.shared.journal.flush()  # what is intended is on disk before the deed
        worker = await self.connect(self.handle.name if self.handle else LOCAL, to_tidy=self._to_tidy)
        self._send_writable(worker)
        worker.send(order)
        result = await self._serve(worker)
        if isinstance(result, m.WorktreeRemoved):
            trash.empty_later(self._live.shared, Path(self._live.job.plan.place.trash))
        assert isinstance(result, expected)
        return result

    async def fetch_files(self, paths: list[str], archive: Path) -> list[str]:
        """Save those of the worker's files as a tar file. Returns the paths that it had."""
        archive.parent.mkdir(exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=archive.parent) as self._archive:
            sent = await self.order(m.SendFiles(paths=paths), m.FilesSent)
            if sent.paths:
                self._archive.flush()
                await asyncio.to_thread(os.fsync, self._archive)
                archive.unlink(missing_ok=True)
                archive.hardlink_to(self._archive.name)
        return sent.paths

    async def attempt(self, order: m.AttemptOrder) -> m.AttemptOver | m.TurnEnded:
        """Like `order`, for one that can be stopped and steered."""
        worker = self.handle
        assert worker
        self._send_writable(worker)
        worker.send(order)
        self.pass_on_stop()
        try:
            if isinstance(order, m.RunAgent):
                self._agent_knows = order.told
                self._live.shared.budget.agent_started(
                    self._live.job.id, lambda: worker.send(m.StopAtNextCall())
                )
                await self.pass_on_feedback()
            result = await self._serve(worker)
        finally:
            self._agent_knows = None
            self._live.shared.budget.agent_ended(self._live.job.id)
            self._requests.clear()
        assert isinstance(result, m.AttemptOver | m.TurnEnded)
        return result

    async def pass_on_feedback(self) -> None:
        """Give a working agent what people have said since it was last told."""
        job, known, worker = self._live.job, self._agent_knows, self.handle
        if worker is None or known is None or job.pending_feedback is None or job.pending_feedback <= known:
            return
        self._agent_knows = job.step
        notes = await self._live.read(
            lambda reader: brief_inputs.said_by_people(reader, job.id, known, job.step)
        )
        worker.send(m.Steer(text=brief.steering(notes), step=job.step))

    def pass_on_stop(self) -> None:
        """Tell the running attempt if the job's state wants it to stop. This waits for nothing."""
        job, how = self._live.job, policy.must_stop(self._live.job)
        if not how or not self.handle:
            return
        if job.attempt:
            self.handle.send(m.StopAttempt(gently=how == "gently"))
            if how == "now":
                self.arm_kill_timer()
        elif self.handle.connecting and not self._to_tidy and policy.gives_up_connecting(job):
            self.handle.kill()

    def arm_kill_timer(self) -> None:
        """What the worker has in hand must end soon, or it is killed."""
        if not self._kill_timer:
            self._kill_timer = asyncio.get_running_loop().call_later(STOP_DEADLINE, self._time_out)

    def cancel_kill_timer(self) -> None:
        if self._kill_timer:
            self._kill_timer.cancel()
        self._kill_timer, self.timed_out = None, False

    def _time_out(self) -> None:
        self._kill_timer = None
        if self.handle and policy.may_kill_worker(self._live.job):
            self.timed_out = True
            self.handle.kill()

    def _send_writable(self, worker: WorkerHandle) -> None:
        """Before each order, since a worker may have been waiting while a person answered."""
        job = self._live.job
        paths = [*approvals.writable(self._live.shared.home, job.plan.place.repo), *job.writable]
        worker.send(m.AllowWrites(paths=paths))

    def _sandbox_settings(self) -> SandboxSettings:
        with suppress(Refusal):  # orders that run no program do not wait for the configuration to be fixed
            return self._live.settings().sandbox
        return SandboxSettings()

    def _attempts_child(self) -> Process | None:
        attempt = self._live.job.attempt
        return attempt.child if attempt else None

    async def _serve(self, worker: WorkerHandle) -> m.Result:
        """Answer the worker until it has finished its order."""
        live = self._live
        while True:
            message, payload = await worker.receive()
            match message:
                case m.SaveBlob():
                    live.arriving.add(message.blob)
                    await live.shared.journal.save_blob(message.blob, payload)
                case m.Record():
                    await live.record(recording.admit(live.job, message.events))
                    worker.send(m.Response())
                case m.ClaimEffect():
                    claimed = await live.claim_effect(message.effect, message.after, message.events)
                    worker.send(m.Response(), b"yours" if claimed else b"")
                case m.OpenRequest():
                    await self._requests.on_request(worker, message)
                case m.LiveText():
                    self._show_live_text(message)
                case m.ArchivePiece():
                    self._archive.write(payload)
                case m.SparePiece():
                    spare_copies.store(live, worker.name, message, payload)
                case m.Query():
                    await self._answer(worker, message)
                case m.OrderFailed():
                    raise WorkerError(message.error)
                case _ if isinstance(message, m.Result):
                    return message
                case _:
                    raise WorkerError(f"its worker sent a {message.type} out of turn")

    async def _answer(self, worker: WorkerHandle, query: m.Query) -> None:
        live = self._live
        try:
            if query.what == "command":
                found = await agent_reading.run_command(live.shared.home, live.job.id, query.key)
            else:
                found = await live.read(partial(orders.answer_query, job=live.job.id, query=query))
        except Refusal as refusal:
            worker.send(m.Response(refused=True), str(refusal).encode())
        else:
            worker.send(m.Response(), found)

    def _show_live_text(self, live: m.LiveText) -> None:
        job = self._live.job
        outputs = {
            job.running_calls[call]: text for call, text in live.outputs.items() if call in job.running_calls
        }
        Live(live.text, outputs).write(self._live.shared.home.live(job.id))
