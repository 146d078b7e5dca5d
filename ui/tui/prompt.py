"""The box in which a person writes to an agent: a reply, or a new job's goal."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.message import Message
from textual.timer import Timer
from textual.widgets import Static, TextArea
from textual.widgets.text_area import Edit, EditResult

from ...supervisor.client import drafts, talk
from ...supervisor.client.snapshot import Snapshot
from ...supervisor.protocol.text import literal
from ..present.wording import line
from . import theme
from .background import Feed
from .sender import CommandSender, Submission

MOST_SUGGESTIONS = 6
MOST_MATCHES = 500  # that are ranked
PAUSE = 1.0  # seconds without a key, after which the draft is masked anew
MENTION = re.compile(r"(?:^|(?<=\s))@(\S*)$")
NEW_LINE = ("ctrl+j", "shift+enter", "alt+enter")
# In an empty box these have nothing to do, so they keep their meaning on the main screen.
IF_EMPTY = {"left": "next_view(-1)", "right": "next_view(1)", "tab": "next_for_me", "shift+tab": "other_pane"}
KEYS = {
    "Enter": "Send",
    "Ctrl+J": "A new line; also Shift+Enter, where the terminal tells it apart",
    "↑ ↓": "Earlier messages",
    "@": "Name a file; Tab or Enter takes the one that is marked",
    "Ctrl+G": "Write in $VISUAL or $EDITOR",
    "Ctrl+X": "Interrupt the agent now; with a text, it goes on and hears that first",
    "Esc": "Leave the box; the draft is kept",
}


class Suggestions(Static):
    """The files that fit what follows an `@`."""

    def __init__(self) -> None:
        super().__init__()
        self.paths: list[str] = []
        self.index = 0
        self.display = False

    def offer(self, paths: list[str], index: int = 0) -> None:
        if (paths, index) == (self.paths, self.index):
            return
        self.paths, self.index, self.display = paths, index % max(len(paths), 1), bool(paths)
        rows = [
            Content.styled(f"▌{line(path)}", theme.KEY) if at == self.index else Content(f" {line(path)}")
            for at, path in enumerate(paths)
        ]
        self.update(Content("\n").join(rows))


class PromptBox(TextArea):
    """Its text is on disk from the first key until the supervisor has accepted it."""

    HINTS: ClassVar = [
        theme.key(*each)
        for each in [("@", "file"), ("Ctrl+J", "new line"), ("Ctrl+G", "editor"), ("↑", "history")]
    ]

    @dataclass
    class Submitted(Message):
        text: str

    @dataclass
    class Interrupted(Message):
        text: str

    class Accepted(Message):
        """The supervisor has taken what was sent."""

    def __init__(self, sender: CommandSender, suggestions: Suggestions) -> None:
        super().__init__(compact=True, highlight_cursor_line=False)
        self.cursor_blink = False
        self._sender, self._suggestions = sender, suggestions
        self._draft, self._job = "", None
        self._folder = ""
        self._saved = ""
        self._written = ""  # that text, masked
        self._mask: Callable[[str], str] | None = None
        self._pause: Timer | None = None
        self._sending: tuple[str, str, str] | None = None  # the draft's name, the text, and the text as saved
        self._editing = False
        self._said: list[str] = []  # the history, newest first
        self._recalled = -1  # the place in it; -1 is the draft
        self._paths: list[str] | None = None
        self._history_feed = Feed(self, sender.client, talk.history, self._recall_first)
        self._paths_feed = Feed(self, sender.client, self._read_paths, self._show_paths)

    def on_mount(self) -> None:
        self._sender.returned.subscribe(self, lambda _: self._edited())

    def on_unmount(self) -> None:
        self._mask_anew()

    def keep_as(self, draft: str, job: int | None, folder: str) -> None:
        """Change to another draft, which is about the checkout that holds the folder."""
        self._save()
        self._mask_anew()
        self._draft, self._job, self._folder, self._paths = draft, job, folder, None
        self._load()

    def send(self, submission: Submission) -> None:
        if not self._sending:
            self._mask_anew()
            self._sending = (self._draft, self.text, self._masked(self.text))
            self._sender.send(submission, self)

    def answered(self, accepted: bool) -> bool:
        assert self._sending
        (draft, text, masked), self._sending = self._sending, None
        if accepted and draft == self._draft and self.is_attached:
            self._recalled = -1
            self._put(self.text.removeprefix(text))
            self._save()
            self.post_message(self.Accepted())
        elif accepted:
            drafts.remove_sent(self._sender.client, draft, masked)
        return True

    async def on_key(self, event: events.Key) -> None:
        """Not bindings, which could act before the letters that were typed ahead of them."""
        if self._suggestion_key(event.key) or await self._own_key(event.key):
            event.prevent_default().stop()

    def edit(self, edit: Edit) -> EditResult:
        """The .env files are read again for a paste, which may be from a new one, but not for every key."""
        if len(edit.text) > 1:
            self._mask = None
        return super().edit(edit)

    def on_text_area_changed(self) -> None:
        if self._recalled >= 0 and self.text != self._said[self._recalled]:
            self._recalled = -1
        self._save()
        self._suggest()

    async def _own_key(self, key: str) -> bool:
        if key in ("enter", "ctrl+s"):
            self.post_message(self.Submitted(self.text))
        elif key in NEW_LINE:
            self.insert("\n")
        elif key == "ctrl+x" and not self.selected_text:
            self.post_message(self.Interrupted(self.text))
        elif key == "ctrl+g":
            self._edit()
        elif (
            key == "up" and self._recalled < 0 and self.navigator.is_first_wrapped_line(self.cursor_location)
        ):
            self._save()
            self._history_feed.want(self._job)
        elif key in ("up", "down") and self._recalled >= 0:
            self._recall(self._recalled + (1 if key == "up" else -1))
        elif key in IF_EMPTY and self._job and not self.text:
            await self.screen.run_action(IF_EMPTY[key])
        else:
            return False
        return True

    # The draft

    def _load(self) -> None:
        self._recalled = -1
        self._put(drafts.load(self._sender.client, self._draft))
        self._saved = self.text

    def _save(self) -> None:
        """An earlier message that is only looked at does not replace the draft."""
        if self._draft and self._recalled < 0 and self.text != self._saved:
            self._saved = self.text
            self._write()
            if self._pause:
                self._pause.stop()
            self._pause = self.set_timer(PAUSE, self._mask_anew)

    def _mask_anew(self) -> None:
        """When the typing pauses or ends, since a .env file may have gained the secret that was typed."""
        if self._pause:
            self._pause.stop()
            self._pause = self._mask = None
            if self._masked(self._saved) != self._written:
                self._write()

    def _write(self) -> None:
        try:
            self._written = self._masked(self._saved)
            drafts.save(self._sender.client, self._draft, self._written)
        except OSError as error:
            self.notify(f"The draft cannot be kept: {error.strerror}.", severity="warning")

    def _masked(self, text: str) -> str:
        if not self._mask:
            self._mask = drafts.mask_for(self._sender.client, self._folder)
        return self._mask(text)

    def _put(self, text: str) -> None:
        self._mask = None
        self.text = literal(text)
        self.move_cursor(self.document.end)

    def _edit(self) -> None:
        self._recalled, self._editing, draft = -1, True, self._draft
        self._save()
        self._mask_anew()
        self._sender.send(Submission("edit the message", lambda client: drafts.editor(client, draft)))

    def _edited(self) -> None:
        if self._editing:
            self._editing = False
            self._put(drafts.load(self._sender.client, self._draft).rstrip("\n"))

    # The history

    def _recall_first(self, said: list[str]) -> None:
        self._said = [literal(each) for each in said]
        self._recall(0)

    def _recall(self, index: int) -> None:
        if index < len(self._said):
            self._recalled = index
            self._put(self._said[index] if index >= 0 else self._saved)

    # Files

    def _mention(self) -> str | None:
        row, column = self.cursor_location
        found = MENTION.search(self.document[row][max(column - 300, 0) : column])
        return found[1] if found else None

    def _suggest(self) -> None:
        typed = self._mention() if self.has_focus and self._recalled < 0 else None
        if typed is None:
            self._paths = None  # they are read anew for each `@`
        elif self._paths is None and not self._paths_feed.busy:
            self._paths_feed.want(self._job)
        self._suggestions.offer([] if typed is None else matching(self._paths or [], typed))

    def _read_paths(self, snapshot: Snapshot, job: int | None) -> list[str]:
        return talk.files(snapshot, self._sender.folder, job)

    def _show_paths(self, paths: list[str]) -> None:
        self._paths = paths
        self._suggest()

    def _suggestion_key(self, key: str) -> bool:
        if key not in ("up", "down", "tab", "enter") or not self._suggestions.paths:
            return False
        if key in ("up", "down"):
            self._suggestions.offer(
                self._suggestions.paths, self._suggestions.index + (1 if key == "down" else -1)
            )
            return True
        typed, marked = self._mention(), self._suggestions.paths[self._suggestions.index]
        if typed is None:
            return False
        fitting = matching(self._paths or [], typed)  # the list in view may be a few letters behind
        if not fitting:
            return False
        row, column = self.cursor_location
        path = marked if self._suggestions.index and marked in fitting else fitting[0]
        self.replace(f"{literal(path)} ", (row, column - len(typed) - 1), (row, column))
        self._suggestions.offer([])
        return True


def matching(paths: list[str], typed: str) -> list[str]:
    """Those whose name begins with the text come first."""
    text = typed.lower()
    found = islice((path for path in paths if text in path.lower()), MOST_MATCHES)
    return sorted(found, key=lambda path: not path.rpartition("/")[2].lower().startswith(text))[
        :MOST_SUGGESTIONS
    ]


class Prompt(Vertical):
    """The box, under a rule, with its suggestions above it."""

    DEFAULT_CSS = """
    Prompt {
        height: auto;
        padding: 0 1;
        border-top: solid $foreground 22%;
        border-title-align: right;
        border-title-color: $primary;

        &:focus-within { border-top: solid $primary; }
        & > Suggestions { text-wrap: nowrap; text-overflow: ellipsis; }
        & > PromptBox { height: auto; max-height: 8; background: transparent; scrollbar-size-vertical: 1; }
    }
    """

    def __init__(self, sender: CommandSender) -> None:
        super().__init__()
        self._suggestions = Suggestions()
        self.box = PromptBox(sender, self._suggestions)
        self._said = ("", "")

    def compose(self) -> ComposeResult:
        yield from (self._suggestions, self.box)

    def say(self, consequence: str, key: str = "") -> None:
        """`key` says how the box gets the keys."""
        if (consequence, key) != self._said:
            self._said = (consequence, key)
            self.box.placeholder = f"> {consequence}" if key else f" {consequence}"
            self.border_title = Content(f" {key} ") if key else None

    @property
    def suggesting(self) -> bool:
        return bool(self._suggestions.paths)

    def close_suggestions(self) -> bool:
        """False if there were none."""
        offered = self.suggesting
        self._suggestions.offer([])
        return offered
