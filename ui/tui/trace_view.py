"""The Trace view: the debugger. Every step is a row, and the selected one is shown below in several ways."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content

from ...supervisor.client import talk
from ...supervisor.protocol.live import Live
from . import theme
from .copying import Copier, copy
from .detail import TABS, Detail, SelectedStep
from .sender import CommandSender
from .target import SelectedJob
from .trace import StepFilter, Trace
from .view import Key, View, bindings


class TraceView(View):
    KEYS = (
        Key("enter", "read", "Enter", "Give the keys to the step below, to scroll it"),
        *(
            Key(str(n), f"tab('{name}')", str(n), f"Show the step's {name} tab")
            for n, name in enumerate(TABS, 1)
        ),
        Key("slash", "find", "/", "Keep the steps that hold some words; in the step below, find them"),
        Key("n", "found(1)", "n N", "In the step below: the next match, and the last"),
        Key("N", "found(-1)", "", ""),
        Key("y", "copy", "y", "Copy what the tab shows, whole"),
        Key("Y", "copy_step", "Y", "Copy the step's own text or command"),
        Key("c", "changes", "c", "Show only the steps that changed files"),
        Key("space", "space", "Space", "Mark a step, then move for the diff between the two; below, read on"),
        Key("z", "zoom", "z", "Give the pane the whole height"),
    )
    BINDINGS: ClassVar[list[BindingType]] = bindings(KEYS)

    def __init__(self, sender: CommandSender) -> None:
        super().__init__(sender)
        self.trace, self.detail = Trace(sender.client, self._show_step), Detail(sender.client)
        self._target: SelectedJob | None = None
        self._zoomed = self._missed = False
        self._printed: dict[int, str] = {}  # by running calls
        self._copier = Copier(self, sender.client)

    def compose(self) -> ComposeResult:
        yield from (self.trace, self.detail)

    def show(self, target: SelectedJob | None) -> None:
        self._target = target
        self.trace.show(target.job if target else None)
        self.stream()
        self._show_step()

    def read_again(self) -> None:
        self.trace.read_again()

    def stream(self) -> None:
        target = self._target
        live = talk.live(self.sender.client, target.id) if target and target.moving else Live()
        self.trace.stream(live.message)
        if live.outputs != self._printed:
            self._printed = live.outputs
            self._show_step()

    def enter(self) -> None:
        self._focus(self.trace)

    def back(self) -> bool:
        if self.detail.sought:
            self.detail.seek("")
        elif self._reading:
            self._focus(self.trace)
        elif self.trace.mark is not None:
            self.trace.set_mark(None)
        elif self.trace.step_filter.active:
            self.trace.set_filter(StepFilter())
        elif self._zoomed:
            self.action_zoom()
        else:
            return False
        return True

    def hints(self) -> list[Content]:
        if self.detail.sought:
            found = [theme.key("n", "next"), theme.key("N", "last")]
            return [
                *([Content.styled("Not found.", "$warning")] if self._missed else found),
                theme.key("Esc", "clear"),
            ]
        if self._reading:
            return [
                theme.key("y", "copy"),
                theme.key("Space", "read on"),
                theme.key("/", "find"),
                theme.key("z", "zoom"),
            ]
        return [theme.key("Enter", "read"), theme.key("Space", "mark"), theme.key("/", "filter")]

    @property
    def picked(self) -> int | None:
        return self.trace.picked

    def pick(self, step: int | None) -> None:
        if step is not None:
            self.trace.set_filter(StepFilter())
        self.trace.pick(step)

    def takes(self, key: str) -> bool:
        return super().takes(key) and (key != "n" or bool(self.detail.sought))

    def action_found(self, skip: int) -> None:
        self.detail.find(self.detail.sought, skip=skip)

    def action_copy(self) -> None:
        """One step's diff or output is read anew, since the tab may show it cut."""
        trace, step = self.trace, self.trace.steps.get(self.trace.cursor)
        own_diff = (
            self.detail.tab == "Diff" and step and step.files and trace.mark is None and not trace.following
        )
        if self._target and (own_diff or self.detail.tab == "Output"):
            self._copier.copy_step(self._target.id, trace.cursor, "diff" if own_diff else "output")
        else:
            copy(self, "\n".join(str(row.text) for row in self.detail.rows))

    def action_copy_step(self) -> None:
        if self._target:
            self._copier.copy_step(self._target.id, self.trace.cursor, "text")

    def action_read(self) -> None:
        self._focus(self.detail)

    def action_tab(self, name: str) -> None:
        self.detail.open_tab(name)

    async def action_find(self) -> None:
        def in_step(text: str) -> None:
            self._missed = not self.detail.find(text)

        def in_steps(text: str) -> None:
            if text != self.trace.step_filter.text:
                self.trace.set_filter(self.trace.step_filter._replace(text=text))

        navigator = self.sender.navigator
        if self._reading:
            await navigator.open_filter(f"Find in {self.detail.tab}", "", in_step)
        else:
            await navigator.open_filter("Search the steps", self.trace.step_filter.text, in_steps)

    def action_changes(self) -> None:
        self.trace.set_filter(self.trace.step_filter._replace(changed=not self.trace.step_filter.changed))

    def action_space(self) -> None:
        if self._reading:
            self.detail.action_page(1)
        else:
            self.trace.set_mark(None if self.trace.mark == self.trace.cursor else self.trace.cursor)
            self.detail.open_tab("Diff")

    def action_zoom(self) -> None:
        self._zoomed = not self._zoomed
        self._focus(self.detail if self._reading else self.trace)

    @property
    def _reading(self) -> bool:
        return self.screen.focused is self.detail

    def _focus(self, pane: Trace | Detail) -> None:
        for each in (self.trace, self.detail):
            each.display = each is pane or not self._zoomed
        self.screen.set_focus(pane, scroll_visible=False)

    def _show_step(self) -> None:
        trace = self.trace
        where = (
            trace.cursor,
            trace.steps.get(trace.cursor),
            trace.following,
            trace.mark,
            self._printed.get(trace.cursor, ""),
        )
        self.detail.select(SelectedStep(self._target.job, *where) if self._target else None)
        self.post_message(self.Changed())
