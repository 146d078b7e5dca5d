"""The main screen. It passes the store's state and the selection to the panes, and keys to actions."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.screen import Screen
from textual.widgets import Static

from ...supervisor.client.seen import Seen
from ...supervisor.client.snapshot import Snapshot
from ...supervisor.protocol.views import Board
from ..present.groups import group
from . import dialogs, theme
from .actions import ACTIONS, Made
from .background import Feed
from .bars import Banner, InboxBar, KeyBar, TopBar
from .containers import Stack
from .header import JobHeader
from .job_list import JobList
from .opening import read_board
from .panes import Panes
from .row_pane import bound
from .sender import CommandSender, Submission
from .target import SelectedJob
from .view import VIEWS, ViewName, is_typing
from .wake import keep_fresh

if TYPE_CHECKING:
    from .filter_line import FilterLine

REST_PER_JOB = 0.025  # seconds between two lists, for each job at work: its row changes at every call
FIRST_READ = 0.1  # seconds for which the first paint waits for the view
SMALLEST = (40, 14)
TOO_SMALL = "Too small: Outlast needs {}x{}. q quits.".format(*SMALLEST)
DEMO = (
    "Demo: the agents are scripted; the supervisor, files and tests are real.\n"
    "Try x to kill, ↑ then s to swap at an earlier step, i for the inbox."
)
KEYS = {
    **{key: f"act('{name}')" for name, action in ACTIONS.items() for key in action.keys},
    **dict.fromkeys(["left", "h"], "next_view(-1)"),
    **dict.fromkeys(["right", "l"], "next_view(1)"),
    **dict.fromkeys(["q", "ctrl+c"], "leave"),
    "enter": "enter",
    "escape": "back",
    "shift+tab": "other_pane",
}


class MainScreen(Screen[None]):
    AUTO_FOCUS = ""
    BLANK = True
    BINDINGS: ClassVar[list[BindingType]] = [bound(key, f"press('{key}')") for key in KEYS]

    def __init__(
        self,
        sender: CommandSender,
        changed: Callable[[Board | None, Board], None],
        *,
        demo: bool,
        job: int | None = None,
        view: ViewName | None = None,
        board: Board | None = None,
    ) -> None:
        super().__init__()
        self._sender, self._changed, self._demo = sender, changed, demo
        self._first = (1, "talk") if demo else (job, view)
        self.job_list = JobList(self._show_job, Seen(sender.client))
        self._first_board = board
        self.header = JobHeader()
        self._filter_line: FilterLine | None = None  # until its first use
        self.panes = Panes(sender, self.job_list, self.header)
        self._top, self._banner, self._inbox = TopBar(), Banner(), InboxBar()
        self._keys = KeyBar("quit" if demo else "detach")
        self._board = Feed(self, sender.client, self._read_board, self._show_board, rests=True)
        self._read_once = False
        self._chosen: dict[int, tuple[ViewName, str]] = {}  # each job's view, and its group at the time
        self._shown_job: int | None = None
        self._jump: tuple[int, int] | None = None  # a job and step to go to, once its view is there

    def compose(self) -> ComposeResult:
        yield Static(TOO_SMALL, id="too-small", markup=False)
        with Stack(id="all"):
            yield self._top
            if self._demo:
                yield Static(DEMO, id="demo", markup=False)
            yield from (self._banner, self.panes, self._inbox, self._keys)

    async def on_mount(self) -> None:
        self.panes.fit(self.app.size.width)  # pyright: ignore[reportUnknownMemberType]
        self.set_focus(self.job_list)
        job, view = self._first
        if job:
            self.turn_to(job, view=view)
        if self._first_board:
            await self._fill(self._first_board)
            self.call_after_refresh(self._keep_fresh)
        else:
            self._keep_fresh()

    async def _fill(self, board: Board) -> None:
        """Before the first paint, so that it is the only one unless the view is slow to read."""
        self._show_board(board)
        await self._mount_view()
        reads = [asyncio.ensure_future(each.wait()) for each in self.workers]
        if reads:
            await asyncio.wait(reads, timeout=FIRST_READ)

    def _keep_fresh(self) -> None:
        self.run_worker(keep_fresh(self._sender.client, self._read_store, self._stream))

    def on_resize(self, event: events.Resize) -> None:
        width, height = event.size
        self.set_class(width < SMALLEST[0] or height < SMALLEST[1], "too-small")
        self.panes.fit(width)
        self._show_job()

    # From the store to the panes

    @property
    def selected(self) -> int | None:
        return self.job_list.cursor or None

    @property
    def target(self) -> SelectedJob | None:
        job, view = self.job_list.job, self.panes.view
        if not job:
            return None
        asked = (request for request in self._sender.board.requests if request.job == job.id)
        return SelectedJob(job, view.picked if view and self.panes.inside else None, next(asked, None))

    def read_again(self) -> None:
        self._top.show(self._sender.folder, self._sender.board, list(self._sender.in_flight.values()))
        self._read_store()

    def _read_store(self) -> None:
        self._board.want(None)
        if view := self.panes.view:
            view.read_again()

    def turn_to(self, job: int, step: int | None = None, view: ViewName | None = None) -> None:
        """Without a `view`, a step is shown in Trace, unless Talk is open."""
        if job != self.selected and self.job_list.filter:
            self.job_list.set_filter("")
        if view is None and step is not None:
            view = "talk" if self.panes.inside and self.panes.opened == "talk" else "trace"
        if view:
            self._choose(job, view)
        self.panes.inside = True
        self._jump = None if step is None else (job, step)
        self.job_list.select(job)

    def follow(self) -> None:
        if view := self.panes.view:
            view.pick(None)

    def _read_board(self, snapshot: Snapshot, _: None) -> Board:
        return read_board(snapshot, self._sender.board)

    def _show_board(self, board: Board) -> None:
        last = self._sender.board if self._read_once else None
        self._sender.board, self._read_once = board, True
        self._board.least_rest = REST_PER_JOB * sum(job.working for job in board.jobs.values())
        self.job_list.show(board)
        if board != last:
            self._top.show(self._sender.folder, board, list(self._sender.in_flight.values()))
            self._banner.show(board)
            self._changed(last, board)
        self._show_job()

    def _show_job(self) -> None:
        panes, job = self.panes, self.job_list.job
        if self._read_once and not self.selected:
            panes.inside = False
        if job:
            panes.opened = self._view_for(job.id)
        panes.lay_out()
        if job and panes.missing:
            self.call_next(self._mount_view)
        if view := panes.view:
            view.show(self.target)
            if job:
                self.job_list.mark_read(job)
            if job and self._jump and self._jump[0] == job.id:
                view.pick(self._jump[1])
                self._jump = None
        self.header.show(self.target, panes.opened)
        self._inbox.show(self._sender.board, self.selected if view and panes.opened == "talk" else None)
        self._place_focus()
        self._show_keys()

    async def _mount_view(self) -> None:
        if self.job_list.job and self.panes.missing:
            await self.panes.mount_view()
            self._show_job()

    def _view_for(self, job: int) -> ViewName:
        """A job keeps its view while a person looks at it, and after that for as long as it stays in its group."""
        summary = self._sender.board.jobs[job]
        view, then = self._chosen.get(job, (None, ""))
        watched = job == self._shown_job and self.panes.inside
        if view is None or (then not in ("", group(summary)) and not watched):
            gate = any(each.job == job and each.kind == "gate" for each in self._sender.board.requests)
            view = "review" if (gate and summary.files) or summary.status == "completed" else "talk"
        self._shown_job = job
        self._choose(job, view)
        return view

    def _choose(self, job: int, view: ViewName) -> None:
        summary = self._sender.board.jobs.get(job)
        self._chosen[job] = (view, group(summary) if summary else "")

    def _place_focus(self) -> None:
        view, focused = self.panes.view, self.focused
        if focused and focused is self._filter_line:
            return
        if not self.panes.inside:
            self.set_focus(self.job_list, scroll_visible=False)
        elif view and not (focused and view in focused.ancestors_with_self):
            view.enter()

    def _show_keys(self) -> None:
        view, target = self.panes.view, self.target
        self._keys.display = not self._filtering
        if view and self.panes.inside:
            self._keys.show(target, view.hints(), view, typing=is_typing(self.focused))
        elif marked := self.job_list.marked:
            self._keys.show_only(dialogs.marked.hints(marked))
        else:
            hints = [theme.key("Enter", "open"), theme.key("Tab", "next for you")] if target else []
            self._keys.show(target, hints, None, typing=False)

    def on_view_changed(self) -> None:
        self._show_keys()

    def _stream(self) -> None:
        if view := self.panes.view:
            view.stream()

    # From the keys to the actions

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action != "press":
            return True
        key, view = str(parameters[0]), self.panes.view
        if not self.is_mounted:  # typed ahead, while the program was starting
            return KEYS[key] == "leave"
        if key == "escape":
            return True
        if key == "enter" and self.panes.inside:
            return False
        return not (is_typing(self.focused) or (view and self.panes.inside and view.takes(key)))

    async def action_press(self, key: str) -> None:
        await self.run_action(KEYS[key])
        await self._mount_view()  # before the next key, which may be meant for it

    async def action_act(self, name: str) -> None:
        target = self.target
        action = ACTIONS["edit parts" if name == "editor" and target and target.proposes_parts else name]
        marked = [] if self.panes.inside else self.job_list.marked
        together = bool(marked) and name in dialogs.marked.ACTIONS
        if why := dialogs.marked.refusal(name, marked) if together else action.refusal(target):
            self.notify(why, severity="warning")
        elif together:
            await self._start(dialogs.marked.for_marked(self._sender, name, marked, self._clear_marks))
        elif isinstance(action.does, str):
            await self.run_action(action.does)
        else:
            await self._start(action.make(self._sender, target))

    async def _start(self, made: Made) -> None:
        if isinstance(made, Submission):
            self._sender.send(made)
        else:
            await self._sender.open(made)

    def action_mark(self) -> None:
        if not self.panes.inside:
            self.job_list.toggle_mark()

    def _clear_marks(self) -> None:
        self.job_list.clear_marks()
        self._show_keys()

    def action_next_for_me(self) -> None:
        if job := self.job_list.next_needing_me():
            self.turn_to(job)
        else:
            self.notify("No job needs you.")

    async def action_commands(self) -> None:
        from .dialogs.palette import Palette

        await self._sender.open(Palette(self._sender, self.target, self.action_act))

    async def action_help(self) -> None:
        from .dialogs.help import keys

        await self._sender.open(keys(self._sender, self.panes.opened, demo=self._demo))

    async def action_leave(self) -> None:
        await self.run_action("app.quit")

    async def action_tell(self) -> None:
        await self.action_view("talk")
        await self.panes.views["talk"].run_action("reply")

    async def action_approve(self) -> None:
        """From outside Talk. Only what was in view already is decided."""
        target, seen = self.target, self.panes.view is not None and self.panes.opened == "talk"
        if not (target and target.request):
            self.notify("Nothing waits for an approval here.")
        elif seen and target.request.kind != "question":
            await self.panes.views["talk"].run_action("approve")
        else:
            await self.action_view("talk")

    async def action_review(self) -> None:
        await self.action_view("review")
        target = self.target
        if target and not target.moving:
            self._sender.send(dialogs.finishing.record_edits(target))

    async def action_land(self) -> None:
        await self.action_view("review")
        await self.panes.views["review"].run_action("act('land')")

    async def action_filter(self) -> None:
        self.panes.inside = False
        self._show_job()
        await self.open_filter("Filter the jobs", self.job_list.filter, self.job_list.set_filter)

    async def open_filter(self, prompt: str, text: str, typed: Callable[[str], None]) -> None:
        if not self._filter_line:
            from .filter_line import FilterLine

            self._filter_line = FilterLine()
            await self.mount(self._filter_line, before=self._keys)
        self._filter_line.open(prompt, text, typed)

    @property
    def _filtering(self) -> bool:
        return bool(self._filter_line and self._filter_line.display)

    # Moving about

    async def action_view(self, name: ViewName) -> None:
        if self.selected:
            self._choose(self.selected, name)
            await self.action_enter()

    async def action_next_view(self, by: int) -> None:
        await self.action_view(VIEWS[(VIEWS.index(self.panes.opened) + by) % len(VIEWS)])

    async def action_enter(self) -> None:
        self.panes.inside = self.selected is not None
        self._show_job()
        await self._mount_view()

    def action_back(self) -> None:
        """Esc takes back the nearest thing: the filter line, what the view has open, the view, marks, the filter."""
        view = self.panes.view
        if self._filter_line and self._filtering:
            self._filter_line.close(keep=False)
        elif not self.panes.inside and self.job_list.marked:
            self.job_list.clear_marks()
        elif not self.panes.inside:
            self.job_list.set_filter("")
        elif not (view and view.back()):
            self.panes.inside = False
        self._show_job()

    def action_other_pane(self) -> None:
        self.panes.inside = not self.panes.inside
        self._show_job()

    def action_zoom(self) -> None:
        self.panes.zoomed = not self.panes.zoomed
        self._show_job()

    def on_text_selected(self) -> None:
        from .copying import copy

        if text := self.get_selected_text():
            copy(self, text)

    def on_descendant_focus(self) -> None:
        """Perhaps by the mouse."""
        focused, view = self.focused, self.panes.view
        if focused and focused is not self._filter_line:
            if self._filter_line:
                self._filter_line.display = False
            inside = focused is not self.job_list
            if view and inside != self.panes.inside:
                self.panes.inside = inside
                self._show_job()
        self._show_keys()
