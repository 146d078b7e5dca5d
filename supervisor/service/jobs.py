"""The supervisor's jobs: finding, adding, recovering and stopping their runners."""

import asyncio
import shutil
import socket
import uuid
from collections.abc import Awaitable, Callable, Collection, Generator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from weakref import WeakValueDictionary

from ..core import dependencies, parts, policy
from ..core.events import Event
from ..core.job import Job
from ..core.plan import BRANCHES, Plan, branch_name
from ..protocol.text import unicode
from ..protocol.types import Refusal
from ..store import history, jobs, leases
from ..store.history import StoredEvent
from ..store.journal import draft
from ..store.reader import reading
from ..system import branches, checkouts, processes
from .runner import JobRunner
from .shared import Shared

# Every shell sets these its own way, so their absence is no news.
SHELL_NOISE = {"_", "OLDPWD", "PWD", "SHLVL", "COLUMNS", "LINES"}
RECOVERY_WAIT = 10.0  # seconds
IMPORT_SCRATCH = ".importing-"  # how the name of a folder begins in which a bundle is examined


class Jobs:
    def __init__(self, shared: Shared, joint_actions: Mapping[policy.JointAction, "JointAction"]) -> None:
        self.shared = shared
        self._joint_actions = joint_actions
        self._runners = WeakValueDictionary[int, JobRunner]()  # each is held by its task, or by a command
        self._spared: list[set[str]] = []
        with reading(shared.home.database) as reader:
            self._last_id = jobs.last_id(reader)

    @property
    def active(self) -> list[JobRunner]:
        return [runner for runner in self._runners.values() if runner.task]

    @property
    def at_work(self) -> list[JobRunner]:
        """The active ones, less those that only wait for other jobs."""
        return [runner for runner in self.active if not runner.awaiting_others]

    @property
    def arriving(self) -> set[str]:
        """The blobs that are stored ahead of the events that name them, which `gc` must leave."""
        return set[str]().union(*self._spared, *(runner.live.arriving for runner in self.active))

    @contextmanager
    def sparing(self, blobs: set[str]) -> Generator[None]:
        self._spared.append(blobs)
        try:
            yield
        finally:
            self._spared.remove(blobs)

    def runner(self, job: int) -> JobRunner:
        runner = self._runners.get(job)
        if runner is None:
            with reading(self.shared.home.database) as reader:
                runner = self._runners[job] = JobRunner(self.shared, history.load(reader, job), self)
        runner.live.require_present()
        return runner

    def state_of(self, job: int) -> Job | None:
        """None if it has been deleted."""
        with suppress(Refusal):
            return self.runner(job).job
        return None

    async def do_jointly(self, action: policy.JointAction, runner: JobRunner) -> Collection[int]:
        return await self._joint_actions[action](self, runner)

    def on_change(self, before: Job, job: Job) -> None:
        """Wake the jobs that wait for this one, and let its parts follow it."""
        if self.shared.waiters.has_any(job.id) and policy.has_moved(before, job):
            self.shared.waiters.wake(job.id)
        if not job.parts or (job.hold, job.landed) == (before.hold, before.landed):
            return
        for part in filter(None, map(self.state_of, job.parts.values())):
            if events := parts.follow(before, job, part):
                if job.id in self.shared.envs:
                    self.shared.envs.setdefault(part.id, self.shared.envs[job.id])
                self.runner(part.id).apply(events)

    async def when_idle(self, job: int) -> JobRunner:
        """The job's runner, once it has no operation in hand."""
        runner = self.runner(job)
        while runner.task and policy.is_busy(runner.job):
            await runner.live.changed()
            runner.live.require_present()
        return runner

    async def commit_edits(self, finished: Sequence[int]) -> None:
        """Work is merged from a commit, so what a person has edited in these jobs' worktrees must be in one."""
        edited = await self.shared.read(
            lambda reader: [job for job in finished if reader.has(job) and not reader.is_committed(job)]
        )
        for job in filter(None, map(self.state_of, edited)):
            if dependencies.is_finished(job) and not job.landed:
                await self.runner(job.id).commit_edits()

    async def having(self, *statuses: str) -> list[int]:
        return await self.shared.read(lambda reader: jobs.having(reader, statuses))

    def enclosing(self, pid: int, env: Mapping[str, str]) -> int | None:
        """The job that a process is inside, by descent or by the marker."""
        ancestors = processes.ancestors(pid)
        for runner in self.active:
            marked = env.get(processes.MARKER) == runner.job.plan.place.uid
            if marked or (runner.worker.handle and runner.worker.handle.process.pid in ancestors):
                return runner.job.id
        return None

    async def add(
        self,
        plan: Plan,
        env: Mapping[str, str],
        first_events: Callable[[Job], list[Event]],
        past: Sequence[StoredEvent] = (),
        pin_objects: Callable[[Job], None] | None = None,
    ) -> JobRunner:
        """Make a job, with paths of its own, in one transaction. If `first_events` refuses, nothing is made.

        `past` is a copied history. It may be long, so it is folded off the loop, where the other jobs go on.
        `pin_objects` runs before the transaction, so that no crash leaves a job whose objects git may prune.
        """
        self._last_id += 1
        job_id = self._last_id
        plan = await asyncio.to_thread(self._with_paths, job_id, plan, env)
        job, rows = await asyncio.to_thread(draft, job_id, plan, past)
        if pin_objects:
            await asyncio.to_thread(pin_objects, job)
        events = first_events(job)
        runner = self._runners[job_id] = JobRunner(self.shared, self.shared.journal.write(job, rows), self)
        self.shared.meter.files_changed(job_id)  # a copied history has a change already
        runner.apply(events)
        return runner

    async def recover(self) -> None:
        """Mark what was moving `interrupted`. Runners end leftovers, checkpoint, and finish any operation."""
        for scratch in self.shared.home.state.glob(f"{IMPORT_SCRATCH}*"):
            shutil.rmtree(scratch, ignore_errors=True)
        runners = [self.runner(job) for job in await self.shared.read(jobs.unfinished)]
        for runner in runners:
            runner.apply(policy.interrupt(runner.job))
        for job in await self.shared.read(leases.of_existing_jobs):
            self.runner(job).apply([])  # one that has stopped gives its lease back
        with suppress(TimeoutError):  # one job that hangs must not lock the others out
            await asyncio.wait_for(asyncio.gather(*(runner.settled() for runner in runners)), RECOVERY_WAIT)
        await self.shared.journal.flush()

    async def stop(self) -> None:
        runners = self.active
        for runner in runners:
            runner.apply(policy.interrupt(runner.job))
            runner.worker.arm_kill_timer()
        for runner in runners:
            await runner.settled()

    async def interrupted(self) -> list[JobRunner]:
        recovering = [runner.job.id for runner in self.active if runner.job.hold == "interrupted"]
        stored = await self.having("interrupted")
        runners = [await self.when_idle(job) for job in sorted({*recovering, *stored})]
        return [runner for runner in runners if runner.job.hold == "interrupted"]

    def _with_paths(self, job_id: int, plan: Plan, env: Mapping[str, str]) -> Plan:
        uid, state = uuid.uuid4().hex, self.shared.home.state
        name = f"{job_id}-{uid[:4]}"
        prefix_taken = branches.local_tip(plan.place.repo, BRANCHES[0].rstrip("/")) is not None
        place = replace(
            plan.place,
            uid=uid,
            branch=branch_name(job_id, uid, plan.title, prefix_taken=prefix_taken),
            common_dir=checkouts.common_dir_of(plan.place.repo),
            worktree=str(state / "worktrees" / name / Path(plan.place.repo).name),
            folder=str(state / "jobs" / name),
        )
        variables = tuple(sorted(map(unicode, set(env) - SHELL_NOISE)))
        return replace(plan, place=place, port=_free_port(job_id), variables=variables)


JointAction = Callable[[Jobs, JobRunner], Awaitable[Collection[int]]]


def _free_port(job: int) -> int:
    """Jobs whose ids differ in their last three digits never get the same one. All are below the ephemeral range."""
    ports = range(20_000 + job % 1_000, 32_000, 1_000)
    for port in ports:
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
            return port
    return ports[0]
