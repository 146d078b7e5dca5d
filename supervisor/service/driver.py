"""Does what the core says is next for one job, until it says that nothing is."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from .. import config, faults
from ..core import brief, commands, policy, steps
from ..core import events as e
from ..core.job import Job
from ..core.words import Refusal
from ..store import facts, history
from ..worker import messages as m
from .session import Session, Trouble
from .shared import Shared
from .workers import WorkerLost

MOST_LOSSES = 3  # workers that may die in a row outside an attempt, before the job blocks
CLOCK_CHECK = 30.0  # a sleeping machine stops asyncio's timers, but a limit resets by the wall clock


class Driver(Session):
    def __init__(self, shared: Shared, job: Job) -> None:
        super().__init__(shared, job)
        self.task: asyncio.Task[None] | None = None
        self._woken = asyncio.Event()
        self._settled = asyncio.Event()
        self._settled.set()
        self._steered: int | None = None  # the last step passed on to the working agent
        self._losses = 0
        self._must_look = False

    def command(self, events: Iterable[e.Event]) -> None:
        """Append a person's events, and act on them."""
        self.append(events)
        self.pass_on_stop()
        if not self.job.attempt or policy.must_stop(self.job) or not self.task:
            self._settled.clear()
        self._woken.set()
        self.task = self.task or self.shared.tasks.create_task(self._drive())

    async def settled(self) -> None:
        """Wait until all that was commanded is done: the job is at work, in line, asleep or held."""
        await self._settled.wait()
        await self.shared.journal.flush()

    async def look(self) -> None:
        """Record any edits that a person has made to a stopped job's worktree."""
        if not self.task:
            self._must_look = True
            self.command([])
            await self.settled()

    async def steer(self) -> None:
        """Give a working agent what people have said since it was last told."""
        job, after = self.job, self._steered
        if after is None or job.unheard is None or job.unheard <= after:
            return
        self._steered, worker = job.step, self.worker
        said = await self.shared.read(lambda reader: facts.said_by_people(reader, job.id, after, job.step))
        if worker:
            worker.send(m.Steer(text=brief.steering(said), step=job.step))

    async def _drive(self) -> None:
        while True:
            self._woken.clear()
            looking, self._must_look = self._must_look, False
            if action := "look" if looking else policy.next_action(self.job, time.time()):
                await self._try(action)
                continue
            await self._stand_down()
            if not self._woken.is_set():
                self.task = None
                self._settled.set()
                return

    async def _try(self, action: policy.Action) -> None:
        try:
            await self._do(action)
            self._losses = 0
        except WorkerLost:
            await self.close()
            self._losses += 1
            if self._losses >= MOST_LOSSES:
                self._give_up(f"Its worker keeps dying; {self.shared.home.log} may say why")
        except (Trouble, Refusal) as trouble:
            await self.close()
            self._give_up(str(trouble))

    async def _do(self, action: policy.Action) -> None:
        match action:
            case "look":
                await self.open()
            case "prepare":
                await self.open()
                self.append([e.Prepared()])
            case "recover":
                await self.open()
                self.append(policy.recover(self.job, time.time()))
            case "redirect":
                await self._redirect()
            case "go_back":
                self.append([policy.go_back(self.job)])
            case "sleep":
                await self._stand_down()
                await self._rest(min((self.job.wake_at or 0) - time.time(), CLOCK_CHECK))
            case "attempt" if self.shared.slots.take(self.job.id, self._woken.set):
                await self._attempt()
            case "attempt":
                await self.close()
                await self._rest(None)

    async def _stand_down(self) -> None:
        await self.close()
        self.shared.slots.leave(self.job.id)
        await self.shared.journal.flush()

    async def _rest(self, seconds: float | None) -> None:
        if not self._woken.is_set():
            self._settled.set()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), seconds)

    async def _redirect(self) -> None:
        job_id, intent = self.job.id, self.job.intent
        assert intent
        if (to := intent.to) is None:
            self.append(commands.fulfil(self.job, intent, None))
            return
        await self.open()
        before = self.job.step if intent.before is None else intent.before
        await self.record([e.Intended(intent=replace(intent, before=before))])
        faults.reach("restore.intended")
        start, target, then = await self.shared.read(
            lambda r: (r.checkpoint(job_id, before), r.checkpoint(job_id, to), history.load(r, job_id, to))
        )
        assert start and target
        done = await self.order(m.Restore(before=start, target=target))
        assert done.restored
        faults.reach("restore.unrecorded")
        events = commands.fulfil(self.job, intent, (then.progress, done.restored))
        self.append([*events, *map(steps.control, done.notices)])

    async def _attempt(self) -> None:
        worker = await self.open()
        seen = self.job.seq
        order = await self._order()
        if self.job.seq != seen or policy.next_action(self.job, time.time()) != "attempt":
            return  # a command came meanwhile
        await self.record(policy.start(self.job, worker.process))
        faults.reach("attempt.started")
        try:
            ended = await self._see_through(order)
        except Trouble as trouble:
            ended = e.Ended(outcome="failed", failure="crash", text=str(trouble))
        finally:
            self._steered = None
        await self.close()
        faults.reach("attempt.unconcluded")
        self.append(policy.conclude(self.job, ended, time.time()))

    async def _order(self) -> m.Work | m.Check:
        job = self.job
        if job.stage.kind == "check":
            return m.Check(commands=job.stage.run, limits=job.plan.limits)
        settings = config.load(self.shared.home.config, job.plan.place.repo)
        known = await self.shared.read(lambda reader: facts.gather(reader, job.id, job.step))
        own = job.conversation if job.conversation and job.conversation.stage == job.stage.name else None
        return m.Work(
            agent=job.agent,
            profile=settings.agents[settings.named(job.agent.name)],
            limits=job.plan.limits,
            brief=brief.brief(known),
            conversation=own and own.id,
            update=brief.update(known, own.told) if own else "",
            told=job.step,
        )

    async def _see_through(self, order: m.Work | m.Check) -> e.Ended:
        self.send(order)
        self.pass_on_stop()
        if not policy.must_stop(self.job):
            self._settled.set()
        if isinstance(order, m.Work):
            self._steered = order.told
            await self.steer()
        done = await self.attend()
        job = self.job
        ended = done.ended or policy.unreported(
            done.unreported or "",
            changed_files=bool(
                await self.shared.read(lambda r: r.changes(job.id, job.progress.since, job.step))
            ),
        )
        if ended.outcome == "passed" and isinstance(order, m.Work):
            await self.order(m.Commit(message=f"{job.plan.title}\n\n{ended.text}".replace("\0", "").strip()))
        return ended

    def _give_up(self, why: str) -> None:
        self._losses = 0
        self.append(policy.give_up(self.job, why))
