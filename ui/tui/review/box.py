"""The box below the diff, in which a comment or the commit message is written."""

from collections.abc import Callable
from typing import ClassVar, NamedTuple

from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import TextArea

from ....supervisor.protocol.text import literal
from .. import theme

NEW_LINE = ("ctrl+j", "shift+enter", "alt+enter")


class Prompt(NamedTuple):
    title: str
    verb: str  # such as "keep"
    accept: Callable[[str], None]
    leave: Callable[[str], None]  # at Esc, or when another job takes the view
    whole_message: bool = False  # Enter begins a new line, and only Ctrl+S accepts
    options: Callable[[str], None] | None = None


class TextBox(TextArea):
    # No priority, so that each comes after the text that was typed before it.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "accept"),
        Binding("ctrl+o", "options"),
        Binding("pageup", "read(-1)"),
        Binding("pagedown", "read(1)"),
    ]

    def __init__(self, closed: Callable[[], None], read: Callable[[int], None]) -> None:
        """`read` turns the page of the diff above."""
        super().__init__(compact=True, highlight_cursor_line=False)
        self.cursor_blink = self.display = False
        self.prompt: Prompt | None = None
        self._on_close, self._read = closed, read

    def open(self, prompt: Prompt, text: str = "") -> None:
        self.prompt, self.border_title = prompt, Content(prompt.title)
        self.text = literal(text)
        if not prompt.whole_message:
            self.move_cursor(self.document.end)
        self.display = True
        self.screen.set_focus(self)

    def leave(self) -> None:
        if prompt := self._close():
            prompt.leave(self.text.strip())

    def hints(self) -> list[Content]:
        if not self.prompt:
            return []
        if self.prompt.whole_message:
            keys = [("Ctrl+S", self.prompt.verb), ("Ctrl+O", "options")]
        else:
            keys = [("Enter", self.prompt.verb), ("Ctrl+J", "new line")]
        return [theme.key(*each) for each in (*keys, ("Esc", "back"), ("PgUp PgDn", "read the diff"))]

    def on_key(self, event: events.Key) -> None:
        """A binding would act only after the text that follows it in a burst of keys."""
        if event.key in NEW_LINE:
            event.stop().prevent_default()
            self.insert("\n")
        elif event.key == "enter" and self.prompt and not self.prompt.whole_message:
            event.stop().prevent_default()
            self.action_accept()

    def action_accept(self) -> None:
        if prompt := self._close():
            prompt.accept(self.text.strip())

    def action_options(self) -> None:
        if self.prompt and (options := self.prompt.options):
            self.leave()
            options(self.text.strip())

    def action_read(self, by: int) -> None:
        self._read(by)

    def _close(self) -> Prompt | None:
        prompt, self.prompt = self.prompt, None
        if prompt:
            self._on_close()
            self.display = False
        return prompt
