"""A person in front of the screen, who presses keys and reads what is drawn."""

import asyncio
import time
from contextlib import asynccontextmanager

from outlast.supervisor.client import new_job
from outlast.supervisor.store import history
from outlast.ui.tui.app import Outlast
from outlast.ui.tui.background import Feed
from outlast.ui.tui.talk.edit_counts import EditCounts
from textual import events
from textual.keys import _character_to_key

from ..support.user import PATIENCE


@asynccontextmanager
async def watching(user, size=(140, 40), client=None, **options):
    app = Outlast(client or user.client, str(user.repo), **options)
    async with app.run_test(size=size, notifications=True) as pilot:
        yield Viewer(app, pilot)


def start(user, agent, goal="Do the work", **choices):
    """As `outlast run` does, without the cost of a process."""
    return new_job.start(user.client, user.repo, new_job.JobOptions(goal=goal, agent=agent, **choices)).jobs[
        0
    ]


def is_pausing(user, job):
    with user.client.read() as reader:
        return history.load(reader, job).hold == "paused"


def write(path, content):
    return {"write": path, "content": content}


class Viewer:
    def __init__(self, app, pilot):
        self.app, self.pilot, self.main = app, pilot, app.main
        self.bells = []
        app.bell = lambda: self.bells.append(app.title)

    @property
    def talk(self):
        return self.main.panes.views["talk"]

    @property
    def transcript(self):
        return self.talk.transcript

    @property
    def trace(self):
        return self.main.panes.views["trace"].trace

    @property
    def detail(self):
        return self.main.panes.views["trace"].detail

    async def open(self, view):
        """Click a view's name in the header."""
        await self.sees(view.title(), within="JobHeader")
        await self.pilot.click(offset=self.place(view.title(), self.main.header))
        await self.sees(f"[{view.title()}]", within="JobHeader")
        await self.until(lambda: self.main.panes.view)
        await self.settled()

    async def go_to(self, job):
        await self.until(lambda: job in self.app.sender.board.jobs)
        await self.press(":")
        self.burst(*f"job {job}", "enter")
        await self.back()
        await self.settled()

    def burst(self, *keys):
        for key in keys:
            character = {"space": " "}.get(key, key if len(key) == 1 else None)
            self.app.post_message(events.Key(_character_to_key(character) if character else key, character))

    async def press(self, *keys):
        """`Pilot.press` waits for an idle processor after each key, which a busy machine makes slow."""
        for key in keys:
            self.burst(key)
            await self.pilot.pause(0)
            await self.pilot.pause(0)  # once for the key to bubble up, once for its action

    def strips(self):
        return self.app.screen._compositor.render_strips()

    def text(self, widget=None):
        """A selector names a part of whichever dialog is on top by now."""
        if isinstance(widget, str):
            return "\n".join(map(self.text, self.app.screen.query(widget)))
        rows = self.strips()
        if widget:
            x, y, width, height = widget.region
            rows = [row.crop(x, x + width) for row in rows[y : y + height]]
        return "\n".join(row.text for row in rows)

    async def until(self, condition, what="the condition"):
        deadline = time.monotonic() + PATIENCE
        while not (value := condition()):
            assert self.app.is_running, "the screen crashed"
            assert time.monotonic() < deadline, f"gave up waiting for {what}:\n{self.text()}"
            await asyncio.sleep(0.15)
        return value

    async def sees(self, *texts, within=None):
        await self.until(lambda: all(map(self.text(within).__contains__, texts)), texts)

    async def status(self, status):
        await self.sees(status, within=self.main.query_one("JobHeader"))

    async def back(self, to="MainScreen"):
        """Wait until a dialog has closed, every command is answered, and the panes have read what came of it."""
        await self.until(
            lambda: (
                type(self.app.screen).__name__ == to and not (self.app.sender.in_flight or self._reading())
            ),
            to,
        )

    async def settled(self):
        """Wait until every pane has read what it wants, and the picture stands still."""
        last = None
        while (busy := self._reading()) or last != self.text():
            last = None if busy else self.text()
            await self.pilot.pause(0.05)

    def _reading(self):
        widgets = [each for screen in self.app.screen_stack for each in screen.walk_children(with_self=True)]
        return (self.main.panes.missing and self.main.target) or any(
            isinstance(each, Feed | EditCounts) and each.busy
            for widget in widgets
            for each in vars(widget).values()
        )

    async def type(self, text):
        await self.press(*("enter" if key == "\n" else key for key in text))

    def place(self, text, within=None):
        left, top = within.region.offset if within else (0, 0)
        rows = enumerate(self.text(within).split("\n"), top)
        return next((left + row.index(text), y) for y, row in rows if text in row)

    def colour(self, text, within):
        return self.app.screen.get_style_at(*self.place(text, within)).color

    async def click(self, text):
        await self.sees(text)
        await self.pilot.click(offset=self.place(text))

    async def pick(self, step):
        """Click a step of the trace."""
        await self.open("trace")
        await self.click(f" {step['step']:2}  {step['agent']}")
        await self.sees(f"step {step['step']} ", within=self.detail)
