"""What Talk, Review and Trace have in common, and all that the main screen knows of them."""

from collections.abc import Iterable, Sequence
from typing import ClassVar, Literal, NamedTuple

from textual.binding import BindingType
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from .containers import Stack
from .row_pane import bound
from .sender import CommandSender
from .target import SelectedJob

ViewName = Literal["talk", "review", "trace"]
VIEWS: tuple[ViewName, ...] = ("talk", "review", "trace")


class Key(NamedTuple):
    """One of a view's own keys. It is bound, and `?` lists it."""

    keys: str  # as Textual names them, with commas between
    action: str
    shown: str
    help: str


def bindings(keys: Iterable[Key]) -> list[BindingType]:
    return [bound(key.keys, key.action) for key in keys]


def is_typing(focused: Widget | None) -> bool:
    """Whether a text box has the keys."""
    return focused is not None and focused.check_consume_key("a", "a")


class View(Stack):
    """One widget serves every job, so it keeps its place in each by the job's id."""

    KEYS: ClassVar[Sequence[Key]] = ()  # a subclass also sets `BINDINGS = bindings(KEYS)`
    ACTIONS: ClassVar[
        Sequence[str]
    ] = ()  # of actions.py, which the last row offers before the job's usual ones

    class Changed(Message):
        """Post it when `hints` or `picked` would answer differently."""

    def __init__(self, sender: CommandSender) -> None:
        super().__init__()
        self.sender = sender

    def show(self, target: SelectedJob | None) -> None:
        """Called while it is in view: for another job, and whenever the store may have changed. It must be cheap."""
        raise NotImplementedError

    def read_again(self) -> None:
        """The store may have changed. It comes before `show`, which waits for the job list to be read."""

    def stream(self) -> None:
        """What the job is writing, and has not stored yet, may have changed."""

    def enter(self) -> None:
        """Take the keys, with `self.screen.set_focus`, which acts before the next key."""
        raise NotImplementedError

    def back(self) -> bool:
        """Esc, also in a text box. False if there is nothing to take back, and then the job list gets the keys."""
        return False

    def hints(self) -> list[Content]:
        """Its keys for the last row, likeliest first. While a text box has the keys, the row has no others."""
        return []

    @property
    def picked(self) -> int | None:
        """The step that swap, rewind and fork act on. None is the job as it is now."""
        return None

    def pick(self, step: int | None) -> None:
        """Move to a step, or follow the latest."""

    def takes(self, key: str) -> bool:
        """Its own keys come before the main screen's, while it has the focus."""
        return any(key in each.keys.split(",") for each in self.KEYS)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not is_typing(self.screen.focused)
