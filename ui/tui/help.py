"""The keys."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Static

from . import look
from .actions import ACTIONS
from .pages import PAGES

MOVING_ABOUT = [
    ("↑ ↓ j k", "Move; also PgUp, PgDn, Home and the mouse"),
    ("End", "Follow the latest step again"),
    ("Enter Esc", "Go in, from jobs to steps to the step; go back"),
    ("Tab", "The next pane"),
    (f"← → 1-{len(PAGES)}", ", ".join(PAGES)),
]


class Help(ModalScreen[None]):
    CSS_PATH = "help.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,enter,q,question_mark", "dismiss")]

    def __init__(self, leaving: str) -> None:
        super().__init__()
        self._leaving = leaving

    def compose(self) -> ComposeResult:
        acting = [(f"{action.key}  {verb}", action.help) for verb, action in ACTIONS.items()]
        keys = [("n  new", "Start a job"), *acting, ("", ""), *MOVING_ABOUT, ("", ""), ("q", self._leaving)]
        with VerticalScroll() as frame:
            frame.border_title, frame.border_subtitle = "Keys", "Esc closes"
            yield Static(
                Content("\n").join(Content.assemble((f"{k:12}", look.KEY), does) for k, does in keys)
            )
