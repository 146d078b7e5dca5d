"""The line in which a search or a filter is typed. It stands in for the last row while it is open."""

from collections.abc import Callable

from textual.widget import Widget
from textual.widgets import Input


class FilterLine(Input):
    def __init__(self) -> None:
        super().__init__(compact=True, select_on_focus=False, id="filter")
        self.cursor_blink = False
        self._typed: Callable[[str], None] = lambda _: None
        self._owner: Widget | None = None

    def open(self, prompt: str, text: str, typed: Callable[[str], None]) -> None:
        """`typed` hears each change, and an empty text at Esc."""
        self._typed, self._owner = typed, self.screen.focused
        with self.prevent(Input.Changed):
            self.value, self.placeholder = text, f"{prompt}. Enter keeps, Esc clears."
        self.cursor_position = len(text)
        self.display = True
        self.screen.set_focus(self)

    def close(self, *, keep: bool) -> None:
        self._typed(self.value.strip() if keep else "")
        self.screen.set_focus(self._owner, scroll_visible=False)
        self.display = False

    def on_input_changed(self) -> None:
        if self.display:
            self._typed(self.value.strip())

    def on_input_submitted(self) -> None:
        self.close(keep=True)
