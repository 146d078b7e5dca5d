"""The Trace view: the debugger. Every step is a row, and the selected one is shown below in several ways."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content

from . import theme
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
        Key("c", "changes", "c", "Show only the steps that changed files"),
        Key("space", "space", "Space", "Mark a step, then move for the diff between the two; below, read on"),
        Key("z", "zoom", "z", "Give the pane the whole height"),
    )
    BINDINGS: ClassVar[list[BindingType]] = bindings(KEYS)

    def __init__(self, sender: CommandSender) -> None:
        super().__init__(sender)
        self.trace, self.detail = Trace(sender.client, self._show_step), Detail(sender.client)
        self._target: SelectedJob | None = None
        self._zoomed = False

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
        self.trace.stream(self.sender.client.live(target.id) if target and target.moving else "")

    def enter(self) -> None:
        self._focus(self.trace)

    def back(self) -> bool:
        if self._reading:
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
        if self._reading:
            return [theme.key("Space", "read on"), theme.key("/", "find"), theme.key("z", "zoom")]
        return [theme.key("Enter", "read"), theme.key("Space", "mark"), theme.key("/", "filter")]

    @property
    def picked(self) -> int | None:
        return self.trace.picked

    def pick(self, step: int | None) -> None:
        if step is not None:
            self.trace.set_filter(StepFilter())
        self.trace.pick(step)

    def action_read(self) -> None:
        self._focus(self.detail)

    def action_tab(self, name: str) -> None:
        self.detail.open_tab(name)

    def action_find(self) -> None:
        def typed(text: str) -> None:
            self.trace.set_filter(self.trace.step_filter._replace(text=text))

        self.sender.navigator.filter_line.open("Search the steps", self.trace.step_filter.text, typed)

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
        where = (trace.cursor, trace.steps.get(trace.cursor), trace.following, trace.mark)
        self.detail.select(SelectedStep(self._target.job, *where) if self._target else None)
        self.post_message(self.Changed())
