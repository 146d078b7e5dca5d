"""The three shapes of dialog: a page to read, a form to fill in, and a yes or no."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Button, Static

from ....supervisor.protocol.text import literal
from ....supervisor.protocol.types import Refusal
from ..key_names import with_keys
from ..pager import Pager
from ..pages.rows import Page
from ..row_pane import bound
from ..sender import CommandSender, Submission
from .fields import Field, FormValues, prose


class Dialog(ModalScreen[None]):
    CSS_PATH = "dialog.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        bound("escape", "close"),
        bound("tab", "next_field"),
        bound("shift+tab", "app.focus_previous"),
    ]
    HINT = "Esc closes"

    def __init__(self, sender: CommandSender, heading: str, classes: str = "") -> None:
        super().__init__(classes=classes)
        self.sender, self.heading = sender, heading
        self.hint = Static(Content(self.HINT), id="hint")
        self.hint.auto_links = False

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def buttons(self) -> ComposeResult:
        yield from ()

    def compose(self) -> ComposeResult:
        with Vertical(id="frame") as frame:
            frame.border_title = Content(self.heading)
            yield from self.body()
            yield Horizontal(self.hint, *self.buttons(), id="buttons")

    def action_next_field(self) -> None:
        self.focus_next()

    def action_close(self) -> None:
        if self.is_active:
            self.dismiss()


class Reading(Dialog):
    HINT = "↑ ↓ scroll · Esc closes"
    BINDINGS: ClassVar[list[BindingType]] = [bound("q,question_mark", "close")]

    def __init__(self, sender: CommandSender, heading: str, page: Page) -> None:
        super().__init__(sender, heading, "large")
        self.pager = Pager(sender.client, page).add_class("body")

    def body(self) -> ComposeResult:
        yield self.pager


class Form(Dialog):
    """It stays open until its command is accepted, and keeps its text if it is closed before."""

    AUTO_FOCUS = "Field > *"
    HINT = "Tab moves · Ctrl+S sends · Esc cancels"
    # No priority, so that it comes after the text that was typed before it.
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+s", "submit")]

    def __init__(
        self,
        sender: CommandSender,
        heading: str,
        parts: Sequence[Widget],
        make: Callable[[FormValues], Submission],
        *,
        verb: str = "",
        classes: str = "",
    ) -> None:
        """`make` may refuse. The button says the `verb`, or else the heading's first word."""
        super().__init__(sender, heading, classes)
        self._parts, self._make, self._verb = parts, make, verb or heading.split()[0]
        self._fields = [part for part in parts if isinstance(part, Field)]
        self._sending = False

    def body(self) -> ComposeResult:
        yield VerticalScroll(*self._parts, id="fields", can_focus=False)

    def buttons(self) -> ComposeResult:
        yield Button("Cancel", id="close", compact=True)
        yield Button(self._verb, id="submit", compact=True)

    def on_mount(self) -> None:
        draft = self.sender.drafts.get(self.heading, {})
        for field in self._fields:
            if field.key in draft:
                field.restore(draft[field.key])

    async def on_button_pressed(self, event: Button.Pressed) -> None:
        await self.run_action(str(event.button.id))

    def on_input_submitted(self) -> None:
        self.action_submit()

    def action_close(self) -> None:
        self._keep_draft()
        super().action_close()

    def action_submit(self) -> None:
        if self._sending:
            return
        try:
            submission = self._make(FormValues({field.key: field.value for field in self._fields}))
        except Refusal as refusal:
            self.notify(str(refusal), severity="warning")
            return
        self._sending = True
        self._keep_draft()
        self.hint.update(Content("Sent. Esc leaves it to finish."))
        self.sender.send(submission, self)

    def answered(self, accepted: bool) -> bool:
        awaited = self.is_active
        if accepted:
            self.action_close()
            self.sender.drafts.pop(self.heading, None)
        elif awaited:
            self._sending = False
            self.hint.update(Content(self.HINT))
        return awaited

    def _keep_draft(self) -> None:
        self.sender.drafts[self.heading] = {field.key: field.typed for field in self._fields if field.typed}


class Confirm(Form):
    AUTO_FOCUS = "#close"
    HINT = "y confirms · Esc cancels"
    BINDINGS: ClassVar[list[BindingType]] = [
        bound("y", "submit"),
        bound("n", "close"),
        Binding("left", "app.focus_previous"),
        Binding("right", "app.focus_next"),
        bound("up,k", "scroll(-1)"),
        bound("down,j", "scroll(1)"),
    ]

    def action_scroll(self, by: int) -> None:
        for pager in self.query(Pager):
            pager.action_move(by)


def confirm_forcing(sender: CommandSender, explanation: str, forced: Submission) -> Confirm:
    """Show why the supervisor wants a confirmation, and offer to force the command."""
    heading = f"{forced.label.capitalize()} anyway?"
    return Confirm(sender, heading, [prose(with_keys(literal(explanation)))], lambda _: forced)
