"""The parts that forms are made of."""

from collections.abc import Callable, Mapping
from typing import ClassVar, Protocol, runtime_checkable

from textual.binding import BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Input, Static, TextArea

from ....supervisor.client.client import Client
from ....supervisor.protocol.types import TASK_LIMIT, require_size
from ...present.wording import line
from .. import theme
from ..pager import Pager
from ..pages.rows import Page
from ..row_pane import bound
from ..target import SelectedJob


class FormValues(dict[str, list[str]]):
    """A form's values, by field. Most fields have one, and an empty field has none."""

    def one(self, key: str) -> str | None:
        return next(iter(self[key]), None)

    def needed(self, key: str) -> str:
        return require_size(TASK_LIMIT, key, self.one(key) or "")

    def yes(self, key: str) -> bool:
        return self.one(key) == "yes"


@runtime_checkable
class Chosen(Protocol):
    @property
    def chosen(self) -> list[str]: ...


class Field(Horizontal):
    """A control with its label."""

    def __init__(self, key: str, label: str, control: Widget) -> None:
        super().__init__(Static(Content(label), classes="label"), control, id=key)
        self.key, self.control = key, control
        self._first = self._text

    @property
    def value(self) -> list[str]:
        if isinstance(self.control, Chosen):
            return self.control.chosen
        return [self._text] if self._text.strip() else []

    @property
    def typed(self) -> str:
        """What would be lost with the form."""
        return "" if self._text == self._first else self._text

    def fill(self, text: str) -> None:
        """Give it its first text late. A draft stays."""
        if not self.typed and isinstance(self.control, TextArea):
            self.control.text = text
        self._first = text

    def restore(self, text: str) -> None:
        if isinstance(self.control, TextArea):
            self.control.text = text
            self.control.move_cursor(self.control.document.end)
        elif isinstance(self.control, Input):
            self.control.value = text

    @property
    def _text(self) -> str:
        if isinstance(self.control, TextArea):
            return self.control.text
        return self.control.value.strip() if isinstance(self.control, Input) else ""


class Choice(Widget, can_focus=True):
    """One of a few, side by side."""

    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        bound("left", "move(-1)"),
        bound("right,space", "move(1)"),
    ]

    def __init__(self, options: Mapping[str, str], moved: Callable[[str], None] = lambda _: None) -> None:
        """`options` gives each value's label."""
        super().__init__()
        self.auto_links = False
        self._options, self._index, self._moved = options, 0, moved

    @property
    def chosen(self) -> list[str]:
        return [value for value in list(self._options)[self._index : self._index + 1] if value]

    def offer(self, options: Mapping[str, str]) -> None:
        self._options, self._index = options, 0
        self.refresh(layout=True)

    def action_move(self, by: int) -> None:
        self.action_choose((self._index + by) % len(self._options))

    def action_choose(self, index: int) -> None:
        self._index = index
        self.refresh()
        self._moved(list(self._options)[index])

    def render(self) -> Content:
        def option(index: int, label: str) -> Content:
            mark, style = ("●", "bold") if index == self._index else ("○", theme.MUTED)
            return theme.clickable(Content.styled(f"{mark}\u00a0{line(label)}", style), f"choose({index})")

        return theme.keys(option(index, label) for index, label in enumerate(self._options.values()))


def text(key: str, label: str, placeholder: str = "", value: str = "", *, tall: bool = False) -> Field:
    box = TextArea(value, compact=True, placeholder=Content(placeholder), highlight_cursor_line=False)
    box.cursor_blink = False
    return Field(key, label, box.set_class(tall, "tall"))


def word(key: str, label: str, placeholder: str = "", value: str = "") -> Field:
    box = Input(value, placeholder, compact=True, select_on_focus=False)
    box.cursor_blink = False
    return Field(key, label, box)


def choice(key: str, label: str, *values: str) -> Field:
    return Field(key, label, Choice({value: value for value in values}))


def about(target: SelectedJob, consequence: str) -> list[Widget]:
    """Every dialog names its job, and what will happen to it."""
    title = Static(Content(line(target.job.title)), classes="title")
    return [title, prose(consequence)]


def prose(explanation: str, classes: str = "prose") -> Static:
    return Static(Content(explanation), classes=classes)


def preview(client: Client, title: str, page: Page | None = None) -> Pager:
    pager = Pager(client, page).add_class("preview")
    pager.border_title = Content(f" {title} " if title else "")
    return pager
