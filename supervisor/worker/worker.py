"""Takes orders until its supervisor lets go of it or is lost, and then ends all that it started."""

import asyncio
import os
import signal
from pathlib import Path

from .. import faults, processes
from ..core import steps
from ..core.text import unicode
from ..git import GitError
from ..workspace.workspace import WorkspaceError
from . import messages as m
from .agent import AgentAttempt
from .attempt import Attempt, Site
from .checks import Checks
from .environment import environment
from .link import Link
from .recorder import Recorder
from .tree import Tree


class Worker:
    site: Site  # from the first order on

    def __init__(self, link: Link) -> None:
        self._link = link
        self._tree = Tree(os.environ[processes.MARKER])
        self._attempt: Attempt | None = None
        self._idle = False  # open, and between orders
        self._child_died = False

    async def serve(self) -> None:
        serving = asyncio.current_task()
        assert serving
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGTERM, serving.cancel)
        loop.add_signal_handler(signal.SIGCHLD, setattr, self, "_child_died", True)
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(self._keep_watch())
                while True:
                    self._take(await self._link.receive(), group)
        except* (EOFError, ConnectionError):
            if self._idle:
                self.site.recorder.workspace.close()
        finally:
            await self._tree.end()

    def _take(self, message: m.Order | m.Stop | m.Steer, group: asyncio.TaskGroup) -> None:
        match message:
            case m.Stop(gently=gently):
                if self._attempt:
                    self._attempt.stop(gently=gently)
            case m.Steer():
                if isinstance(self._attempt, AgentAttempt):
                    self._attempt.steer(message)
            case _:
                # Made here and now, since a Stop may be the very next message.
                if isinstance(message, m.Work):
                    self._attempt = AgentAttempt(self.site, message)
                elif isinstance(message, m.Check):
                    self._attempt = Checks(self.site, message)
                group.create_task(self._obey(message))

    async def _obey(self, order: m.Order) -> None:
        self._idle = False
        try:
            done = await self._carry_out(order)
            self._idle = True
        except (WorkspaceError, GitError, OSError, ValueError) as error:
            done = m.Done(error=unicode(str(error)))
        await self._link.send(done)

    async def _carry_out(self, order: m.Order) -> m.Done:
        match order:
            case m.Open():
                return await self._open(order)
            case m.Restore():
                return await self._restore(order)
            case m.Commit():
                return await self._commit(order)
            case m.Work() | m.Check():
                assert self._attempt
                return await self._attempt.run()

    async def _open(self, order: m.Open) -> m.Done:
        place = order.place
        env = environment(order.job, place)
        recorder = Recorder(self._link, place, watch=order.watch)
        self.site = Site(self._link, recorder, self._tree, Path(place.worktree), Path(place.folder), env)
        notices = await asyncio.to_thread(recorder.workspace.open, order.stored, order.restoring)
        await recorder.checkpoint(*map(steps.control, notices), full=True)
        return m.Done()

    async def _restore(self, order: m.Restore) -> m.Done:
        recorder = self.site.recorder
        notices = await asyncio.to_thread(recorder.workspace.restore, order.before, order.target)
        return m.Done(restored=await recorder.look(full=True), notices=notices)

    async def _commit(self, order: m.Commit) -> m.Done:
        recorder = self.site.recorder
        left_out = await asyncio.to_thread(recorder.workspace.commit, order.message)
        faults.reach("worker.committed")
        found = await recorder.look(full=False)
        if found.git or found.changes or left_out:
            title = f"commit {found.git.head[:8]}" if found.git else "nothing to commit"
            await recorder.record(steps.control("; ".join([title, *left_out]), "\n".join(left_out)), found)
        return m.Done()

    async def _keep_watch(self) -> None:
        """Counts beats, not the clock: after a night's sleep the supervisor is not lost."""
        while self._link.missed_beats < m.MISSED_BEATS:
            await asyncio.sleep(m.BEAT)
            self._link.missed_beats += 1
            if not processes.LINUX:
                await asyncio.to_thread(self._tree.survey)
            if self._child_died:
                self._child_died = False
                self._tree.reap()
        raise EOFError("the supervisor's heartbeat has stopped")
