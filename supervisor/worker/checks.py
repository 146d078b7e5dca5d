"""An attempt at a check stage, or at the set-up: its commands in order, until one fails."""

from ...adapters import child
from ..core import events as e
from ..core.text import headline
from . import messages as m
from .attempt import STOPPED, Attempt
from .site import Site

CALL = "check"


class Checks(Attempt):
    def __init__(self, site: Site, order: m.Check) -> None:
        super().__init__(site, order.limits, site.env)
        self._order = order
        self._running = ""

    async def work(self) -> m.Done:
        for command in self._order.commands:
            if self.pausing:
                return STOPPED
            if code := await self._run(command):
                return self.failed(self._order.failure, f"`{headline(self._running)}` exited with {code}")
        return m.Done(ended=e.Ended(outcome="passed"))

    def overdue(self) -> m.Done:
        text = f"`{headline(self._running)}` was still running after {self.limits.tool:g} s (limits.tool)"
        return self.failed(self._order.failure, text)

    async def _run(self, command: str) -> int:
        self._running = self.clean(command)
        self.alive()
        self.calls.add(CALL)
        recorder = self.site.recorder
        await recorder.checkpoint(e.Opened(kind="check", title=self._running, status="running", call=CALL))
        code, output = await child.run(
            ["/bin/sh", "-c", command], self.site.inside(self._order.folder), self.env, b"", self.spawned
        )
        await recorder.checkpoint(
            e.Closed(call=CALL, status="failed" if code else "ok", text=self.clean(output))
        )
        self.calls.clear()
        return code
