"""Does what the core says is next for one job, until it says that nothing is."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Awaitable, Collection, Iterable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Protocol

from ..core import attempts, budget, policy, routing
from ..core.events import Event
from ..core.job import Job
from ..launch.contract import Unreachable, WorkerError, WorkerLost
from ..launch.pipe import ENDING, launcher_log
from ..protocol import messages as m
from ..protocol.types import LOCAL, Refusal
from . import launchers
from .attempts import run_attempt, skip_if_limited
from .connection import WorkerConnection
from .lease import JobLease
from .live_job import LiveJob
from .operations import OPERATIONS
from .operations.commit import commit_change
from .pending_requests import PendingRequests
from .shared import Shared
from .task_file import TaskFileWatcher

CLOCK_CHECK = 30.0  # a sleeping machine stops asyncio's timers, but a limit resets by the wall clock

log = logging.getLogger(__name__)


class OtherJobs(Protocol):
    """What a runner needs of the supervisor's other jobs."""

    def on_change(self, before: Job, job: Job) -> None: ...

    async def do_jointly(self, action: policy.JointAction, runner: "JobRunner") -> Collection[int]:
        """Gives the jobs that it must wait for, as they stand at this very moment. Empty if it can go on."""
        ...


class JobRunner:
    def __init__(self, shared: Shared, job: Job, others: OtherJobs) -> None:
        self.live = LiveJob(shared, job, others.on_change)
        self.requests = PendingRequests(self.live)
        self.worker = WorkerConnection(self.live, self.requests)
        self.task_file = TaskFileWatcher(self.live)
        self.task: asyncio.Task[None] | None = None
        self.awaiting_others = False
        self._shared, self._others = shared, others
        self._woken = asyncio.Event()
        self._lease = JobLease(self.live, self.worker, self._woken.set)
        self._settled = asyncio.Event()
        self._settled.set()
        self._losses = 0
        self._edits_wanted = False
        self._commit_wanted = False

    @property
    def job(self) -> Job:
        return self.live.job

    def apply(self, events: Iterable[Event]) -> None:
        """Append a command's events, and act on them."""
        self.live.append(events)
        self.worker.pass_on_stop()
        if not self.job.attempt or policy.must_stop(self.job) or not self.task:
            self._settled.clear()
        self._woken.set()
        if not self.task:
            self.task = self._shared.tasks.create_task(self._run())

    async def settled(self) -> None:
        """Wait until all that was commanded is done: the job is at work, in line, asleep or held."""
        await self._settled.wait()
        await self._shared.journal.flush()

    async def record_edits(self) -> None:
        """Record any edits that a person has made to a stopped job's worktree."""
        if not self.task and not self.job.landed and Path(self.job.plan.place.worktree).exists():
            self._edits_wanted = True
            self.apply([])
            await self.settled()

    @asynccontextmanager
    async def reserving_worker(self) -> AsyncGenerator[None]:
        """Meanwhile a stopped job keeps its worker, so that what the command then begins needs no second one."""
        self.worker.reserved += 1
        try:
            yield
        finally:
            self.worker.reserved -= 1
            if self.worker.handle and not self.task:
                self.apply([])
                await self.settled()

    async def commit_edits(self) -> None:
        """Commit the edits that a person has made to a finished job, so that another job can merge them."""
        self._commit_wanted = True
        self.apply([])
        await self.settled()

    async def _run(self) -> None:
        while True:
            self._woken.clear()
            self.task_file.check()
            if self._edits_wanted:
                self._edits_wanted = False
                # A failure here is no reason to block the job.
                await self._guarded(self.worker.open_worktree(), "record_edits")
            elif self._commit_wanted:
                self._commit_wanted = False
                await self._guarded(self._commit(), "commit_edits")
            elif action := policy.next_action(self.job, time.time()):
                if error := await self._guarded(self._do(action), action):
                    self.live.append(policy.give_up(self.job, error))
            else:
                await self._stand_down()
                if not self._woken.is_set():
                    break
        self.worker.cancel_kill_timer()
        self.task = None
        self._settled.set()
        self.live.wake_watchers()

    async def _guarded(self, work: Awaitable[object], action: str) -> str | None:
        """Gives why the job cannot go on, if so. One job's error, even a fault of ours, never reaches the others."""
        why = None
        try:
            await work
            self._losses = 0
        except WorkerLost:
            await self.worker.close()
            why = self._count_loss(in_attempt=action == "attempt" and self.job.attempt is not None)
        except Unreachable as error:
            await self.worker.close()
            if not self._lease.pass_over_host(str(error)):
                self.live.append(policy.unreachable(self.job, str(error), time.time()))
        except (WorkerError, Refusal) as error:
            why = str(error)
        except Exception as error:
            log.exception("Job %d failed to %s", self.job.id, action)
            why = f"the supervisor failed ({type(error).__name__}); see {self._shared.home.log}"
        self.worker.cancel_kill_timer()
        if why:
            await self.worker.close()
            self._losses = 0
        return why

    def _count_loss(self, *, in_attempt: bool) -> str | None:
        """Gives a reason if another worker should not be tried."""
        self._losses += 1
        where = self._shared.home.log if self.job.next_worker == LOCAL else launcher_log(self.job.plan.place)
        cut_short = self.worker.timed_out and not in_attempt
        return policy.after_lost_worker(self._losses, str(where), cut_short=cut_short)

    async def _do(self, action: policy.Action) -> None:
        match action:
            case "recover":
                await self._recover()
            case "route":
                self.live.append(routing.due(self.job, time.time()))
            case "join_line" | "await_turn" | "read_issue" | "start_parts" | "await_jobs":
                if awaited := await self._others.do_jointly(action, self):
                    await self._await_others(awaited)
            case "sleep":
                await self._stand_down()
                await self._rest(min((self.job.wake_at or 0) - time.time(), CLOCK_CHECK))
            case "attempt":
                await self._attempt()
            case _:
                if self.worker.handle and self.worker.handle.name != LOCAL:
                    await self.worker.close()
                await OPERATIONS[action](self.live, self.worker)

    async def _await_others(self, jobs: Collection[int]) -> None:
        with self._shared.waiters.watching(jobs, self._woken.set):
            await self._stand_down()
            self.awaiting_others = True
            await self._rest(None)
            self.awaiting_others = False

    async def _commit(self) -> None:
        await self.worker.open_worktree()
        await commit_change(self.live, self.worker, self.job.plan.title)

    async def _attempt(self) -> None:
        if self._wait_for_budget() or await skip_if_limited(self.live):
            return
        scheduler = self._shared.scheduler
        if self.job.next_worker != LOCAL and not self.job.resumed and not self._woken.is_set():
            self._settled.set()  # `run` does not wait for another machine
        has_room = await self._lease.acquire()
        in_pool = not has_room or self._lease.in_use
        if self.job.task.kind == "wait" or in_pool:
            scheduler.release_slot(self.job.id)
        wants_slot = policy.needs_slot(self.job) and not in_pool
        if not has_room or (wants_slot and not scheduler.take_slot(self.job.id, self._woken.set)):
            await self.worker.close()
            await self._rest(None)
        elif ended := await run_attempt(self.live, self.worker, self._attempt_started):
            if not self.job.landing:
                await self._shared.meter.catch_up(self.job.id)
            self.task_file.check()
            self.live.append(attempts.conclude(self.job, ended, time.time()))

    def _wait_for_budget(self) -> bool:
        today = self._shared.budget.current()
        if events := budget.wait(self.job, today):
            self.live.append(events)
            self.live.tell_if_spent(today)
            self._shared.budget.when_lifted(self.job.id, lambda: self._end_wait(today.ends))
        return bool(events)

    def _end_wait(self, until: float) -> None:
        if events := budget.go_on(self.job, until):
            self.apply(events)

    def _attempt_started(self) -> None:
        if not policy.must_stop(self.job):
            self._settled.set()

    async def _recover(self) -> None:
        """End an attempt that has no worker any more."""
        remote = self.job.files_on != LOCAL
        if not remote:
            await self.worker.open_worktree()
        elif self.worker.cut_off:
            settings = launchers.settings_of(self.live, self.job.files_on)
            seconds = (settings.silence if settings else m.SILENCE) + ENDING
            await self.live.record(policy.link_lost(self.job, seconds))
            await asyncio.sleep(seconds)
        self.live.append(attempts.recover(self.job, time.time(), cut_off=remote and self.worker.cut_off))

    async def _stand_down(self) -> None:
        handle = self.worker.handle
        if self.worker.reserved and self.job.hold and handle and handle.name == LOCAL:
            self.worker.keep()
        else:
            await self.worker.close()
        self._shared.scheduler.release_slot(self.job.id)
        await self._shared.meter.catch_up(self.job.id)
        await self._lease.release_unless_needed()
        await self._shared.journal.flush()

    async def _rest(self, seconds: float | None) -> None:
        if not self._woken.is_set():
            self._settled.set()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), seconds)
