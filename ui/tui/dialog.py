"""The frame that every question shares."""

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Button, Static

from ...supervisor.core.words import Refusal
from .background import Command

# Takes a command, and what to call with whether it was accepted.
Send = Callable[[Command, Callable[[bool], None]], None]


class Dialog(ModalScreen[None]):
    """It stays open until its command is accepted, so that a refusal loses nothing that was typed."""

    CSS_PATH = "dialog.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "cancel"),
        Binding("ctrl+s", "submit"),
        # Without priority, keys that arrive in the same burst as a Tab go to the field that it left.
        Binding("tab", "app.focus_next", priority=True),
        Binding("shift+tab", "app.focus_previous", priority=True),
    ]
    HINT = "Tab moves · Ctrl+S sends · Esc cancels"

    def __init__(self, send: Send, heading: str, verb: str) -> None:
        super().__init__()
        self._send, self._heading, self._verb = send, heading, verb
        self._sending = False

    def fields(self) -> ComposeResult:
        raise NotImplementedError

    def command(self) -> Command:
        """May refuse."""
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with Vertical(id="frame") as frame:
            frame.border_title = Content(self._heading)
            with VerticalScroll(id="fields", can_focus=False):
                yield from self.fields()
            with Horizontal(id="buttons"):
                yield Static(self.HINT, id="hint", markup=False)
                yield Button("Cancel", id="cancel", compact=True)
                yield Button(self._verb, id="submit", compact=True)

    async def on_button_pressed(self, event: Button.Pressed) -> None:
        await self.run_action(str(event.button.id))

    def on_input_submitted(self) -> None:
        self.action_submit()

    def action_cancel(self) -> None:
        if self.is_active:
            self.dismiss()

    def action_submit(self) -> None:
        if self._sending:
            return
        try:
            command = self.command()
        except Refusal as refusal:
            self.notify(str(refusal), severity="warning")
            return
        self._set_sending(True)
        self._send(command, self._answered)

    def _answered(self, accepted: bool) -> None:
        if accepted:
            self.action_cancel()
        elif self.is_active:
            self._set_sending(False)

    def _set_sending(self, sending: bool) -> None:
        self._sending = sending
        self.query_one("#hint", Static).update("Sent. Esc leaves it to finish." if sending else self.HINT)


def prose(text: str, *, id: str | None = None) -> Static:
    return Static(Content(text), id=id, classes="prose", markup=False)


def label(text: str) -> Static:
    return Static(Content(text), classes="label", markup=False)
