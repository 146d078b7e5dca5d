"""Copying to the clipboard, through the terminal, so that it works over ssh too."""

from typing import Literal

from textual.widget import Widget

from ...supervisor.client.client import Client
from ...supervisor.client.snapshot import Snapshot
from ...supervisor.protocol.text import as_left_on_screen, count, plain
from .background import Feed

StepPart = Literal["text", "output", "diff"]


def copy(widget: Widget, text: str) -> None:
    """Without escapes, which would be obeyed where it is pasted."""
    text = plain(text).rstrip("\n")
    if text:
        widget.app.copy_to_clipboard(text)  # pyright: ignore[reportUnknownMemberType]
    widget.notify(
        f"Copied {count(text.count(chr(10)) + 1, 'line')}." if text else "There is nothing to copy.",
        timeout=2,
    )


class Copier:
    """It copies the whole of a stored text, even if the screen shows it cut."""

    def __init__(self, owner: Widget, client: Client) -> None:
        self._feed = Feed(owner, client, _read, lambda text: copy(owner, text))

    def copy_step(self, job: int, step: int, part: StepPart) -> None:
        self._feed.want((job, step, part))


def _read(snapshot: Snapshot, wanted: tuple[int, int, StepPart]) -> str:
    job, number, part = wanted
    step, (text, output) = snapshot.step(job, number), snapshot.step_texts(job, number)
    if part == "diff" or (part == "output" and step.files and (step.tool == "edit" or not output)):
        return snapshot.step_diff(job, number).text
    if part == "output" and output:
        return as_left_on_screen(output)
    return step.title if step.tool in ("shell", "read", "edit") or not text else text
