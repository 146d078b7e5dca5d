"""The main screen. It passes the selection from pane to pane, and keys on to the supervisor."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from typing import ClassVar

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.screen import Screen
from textual.widgets import Static

from ...supervisor.core.words import MOVING, Json
from ...supervisor.service.client import Client, Sent
from ...supervisor.store import jobs
from .actions import ACTIONS
from .background import TROUBLE, Command, Feed, command, in_thread
from .bars import KeyBar, TopBar
from .detail import Detail
from .forms import NewJob, Target
from .header import JobHeader
from .help import Help
from .job_list import JobList
from .lines import Lines
from .pages import PAGES
from .trace import Trace
from .wake import keep_fresh

NARROW = 100  # columns; below it, one pane at a time
SMALLEST = (40, 14)
TOO_SMALL = "Too small: Outlast needs {}x{}. q quits.".format(*SMALLEST)
DEMO = (
    "Demo: the agents are scripted; the supervisor, files and tests are real.\n"
    "Try x to kill the agent, then ↑ to an earlier step and s to swap there."
)


class Main(Screen[None]):
    CSS_PATH = "main.tcss"
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "new"),
        *(Binding(action.key, f"act('{verb}')") for verb, action in ACTIONS.items()),
        *(Binding(str(number), f"tab('{name}')") for number, name in enumerate(PAGES, 1)),
        Binding("left,h", "next_tab(-1)"),
        Binding("right,l", "next_tab(1)"),
        Binding("enter", "go(1)"),
        Binding("escape", "go(-1)"),
        Binding("tab", "cycle(1)"),
        Binding("shift+tab", "cycle(-1)"),
        Binding("question_mark", "help"),
        Binding("q,ctrl+c", "app.quit"),
    ]

    def __init__(self, client: Client, folder: str, *, demo: bool) -> None:
        super().__init__()
        self._client, self._folder, self._demo = client, folder, demo
        self.under_way: dict[Future[Sent], str] = {}
        self.job_list, self.trace, self.detail = JobList(), Trace(client), Detail(client)
        self._top, self._header = TopBar(folder), JobHeader(client)
        self._keys = KeyBar("quit" if demo else "detach")
        self._panes: list[Lines] = [self.job_list, self.trace, self.detail]
        self._pane = 0
        self._listing = Feed[None, list[Json]](
            self, client, lambda reader, _: jobs.listing(reader), self._show_jobs
        )

    def compose(self) -> ComposeResult:
        yield Static(TOO_SMALL, id="too-small", markup=False)
        with Vertical(id="all"):
            yield self._top
            if self._demo:
                yield Static(DEMO, id="demo", markup=False)
            with Horizontal():
                yield self.job_list
                with Vertical(id="job"):
                    yield from (self._header, self.trace, self.detail)
            yield self._keys

    def on_mount(self) -> None:
        self._enter(self.trace if self._demo else self.job_list)
        self.run_worker(keep_fresh(self._client.home, self._read, self._any_moving))

    def on_resize(self, event: events.Resize) -> None:
        width, height = event.size
        self.set_class(width < NARROW, "narrow")
        self.set_class(width < SMALLEST[0] or height < SMALLEST[1], "too-small")
        self.call_after_refresh(self._enter_again)

    # From the store to the panes

    @property
    def target(self) -> Target | None:
        if not (job := self.job_list.job):
            return None
        at_rest = self.trace.cursor == self.trace.latest and job["status"] not in MOVING
        return Target(job, None if self.trace.following or at_rest else self.trace.cursor)

    def _read(self) -> None:
        self._listing.want(None)

    def _any_moving(self) -> bool:
        return any(job["status"] in MOVING for job in self.job_list.jobs.values())

    def _show_jobs(self, listing: list[Json]) -> None:
        self.job_list.show(listing)
        self._show_job()

    @on(JobList.Moved)
    def _show_job(self) -> None:
        self._top.show(list(self.job_list.jobs.values()), list(self.under_way.values()))
        self._header.show(self.job_list.job)
        self.trace.show(self.job_list.job)
        self._show_step()

    @on(Trace.Moved)
    def _show_step(self) -> None:
        self.detail.show(self.job_list.job, self.trace.cursor, self.trace.steps.get(self.trace.cursor))
        self._keys.show(self.target)

    # From the keys to the supervisor

    def action_new(self) -> None:
        self._open(NewJob(self.send, self._client, self._folder))

    def action_act(self, verb: str) -> None:
        action, target = ACTIONS[verb], self.target
        if why := action.refusal(target):
            self.notify(why, severity="warning")
        elif target and action.dialog:
            self._open(action.dialog(self.send, self._client, target))
        elif target:
            self.send(command(verb, target.id))

    def send(self, command: Command, answered: Callable[[bool], None] = lambda _: None) -> None:
        future = in_thread(lambda: command.send(self._client))
        self.under_way[future] = command.label
        self._show_job()
        self.run_worker(self._see_through(command, future, answered))

    async def _see_through(
        self, command: Command, future: Future[Sent], answered: Callable[[bool], None]
    ) -> None:
        selected = self.job_list.job
        try:
            sent = await asyncio.wrap_future(future)
        except TROUBLE as error:
            self.notify(str(error), severity="error", timeout=15)
            answered(False)
        else:
            for notice in dict.fromkeys(sent.notices):
                self.notify(notice, timeout=10)
            answered(True)
            if command.follow:
                self._turn_to(sent.jobs[0], selected)
        del self.under_way[future]
        self._read()

    def _turn_to(self, job: int, selected: Json | None) -> None:
        """Show what came of a command, unless the person has gone on to another job."""
        if selected and self.job_list.job and self.job_list.job["id"] != selected["id"]:
            return
        self.job_list.select(job)
        self.trace.follow()
        if not selected or job != selected["id"]:
            self._enter(self.trace)

    # Moving about

    def action_help(self) -> None:
        self._open(Help("Quit; the demo is thrown away" if self._demo else "Detach; the jobs go on"))

    def action_tab(self, name: str) -> None:
        self.detail.open_tab(name)
        if self.has_class("narrow"):
            self._enter(self.detail)

    def action_next_tab(self, by: int) -> None:
        names = list(PAGES)
        self.action_tab(names[(names.index(self.detail.tab) + by) % len(names)])

    def action_go(self, by: int) -> None:
        self._enter(self._panes[max(0, min(self._pane + by, len(self._panes) - 1))])

    def action_cycle(self, by: int) -> None:
        self._enter(self._panes[(self._pane + by) % len(self._panes)])

    def on_descendant_focus(self) -> None:
        if isinstance(self.focused, Lines):
            self._enter(self.focused)

    def _enter(self, pane: Lines) -> None:
        """The class tells the stylesheet which pane a narrow terminal shows."""
        self._pane = self._panes.index(pane)
        for each in self._panes:
            self.set_class(each is pane, f"in-{type(each).__name__.lower()}")
        self.set_focus(pane)

    def _enter_again(self) -> None:
        """A pane loses the focus when a terminal that is too small hides it."""
        self._enter(self._panes[self._pane])

    def _open(self, screen: Screen[None]) -> None:
        self.app.push_screen(screen)  # pyright: ignore[reportUnknownMemberType]
