"""Finding a text in a transcript: in the lines that are laid out, and beyond them in the store."""

from typing import NamedTuple

from ....supervisor.client import talk
from ....supervisor.client.client import Client
from ....supervisor.client.snapshot import Snapshot
from ..background import Feed
from ..row_pane import FAR
from .blocks import Line
from .transcript import Transcript


class Sought(NamedTuple):
    job: int
    text: str
    start: int  # the step beyond which to look
    backward: bool


class TranscriptSearch:
    """It goes from the cursor towards older steps, and round from the end."""

    def __init__(self, transcript: Transcript, client: Client) -> None:
        self.missed = False
        self._transcript = transcript
        self._origin = FAR
        self._hit: Line | None = None
        self.feed = Feed(transcript, client, _find, self._found)

    def begin(self) -> None:
        picked = self._transcript.place.picked
        self._origin = FAR if picked is None else picked + 1

    def typed(self, text: str) -> None:
        transcript = self._transcript
        if text != transcript.sought:
            transcript.seek(text)
            self.missed, self._hit = False, None
            if text and transcript.job:
                self.feed.want(Sought(transcript.job, text, self._origin, backward=True))

    def again(self, *, backward: bool) -> None:
        transcript = self._transcript
        picked = transcript.place.picked
        hits = self._hits(picked, backward)
        lines = [transcript.lines[index] for index in hits]
        if self._hit in lines[:-1]:
            self._show(hits[lines.index(self._hit) + 1])
        elif transcript.job:
            self.feed.want(
                Sought(transcript.job, transcript.sought, FAR if picked is None else picked, backward)
            )

    def _found(self, answer: tuple[Sought, int | None]) -> None:
        sought, step = answer
        transcript = self._transcript
        if (sought.job, sought.text) != (transcript.job, transcript.sought):
            return
        if (drawn := self._nearest_drawn(sought)) is not None:  # as in a diff, which is stored as no text
            step = min(drawn, drawn if step is None else step, key=lambda each: _distance(sought, each))
        self.missed = step is None
        if step is None:
            transcript.pick(transcript.place.picked)
        else:
            transcript.pick(step, lambda: self._arrived(step, sought.backward))

    def _arrived(self, step: int, backward: bool) -> None:
        transcript = self._transcript
        if hits := self._hits(step, backward):
            self._show(hits[0])
        elif step not in transcript.place.expanded:
            transcript.place.expanded.add(step)
            transcript.pick(step, lambda: self._arrived(step, backward))

    def _nearest_drawn(self, sought: Sought) -> int | None:
        steps = {each.step for each in self._transcript.lines if each.step is not None and self._holds(each)}
        return min(steps, key=lambda step: _distance(sought, step), default=None)

    def _hits(self, step: int | None, backward: bool) -> list[int]:
        lines = enumerate(self._transcript.lines)
        hits = [
            index for index, each in lines if step is not None and each.step == step and self._holds(each)
        ]
        return hits[::-1] if backward else hits

    def _holds(self, line: Line) -> bool:
        return self._transcript.sought.casefold() in line.content.plain.casefold()

    def _show(self, index: int) -> None:
        self._hit = self._transcript.lines[index]
        self._transcript.show_line(index)


def _distance(sought: Sought, step: int) -> tuple[bool, int]:
    """Those that are reached only by going round come last."""
    ahead = sought.start - step if sought.backward else step - sought.start
    return ahead <= 0, ahead


def _find(snapshot: Snapshot, sought: Sought) -> tuple[Sought, int | None]:
    other_end = FAR if sought.backward else -1
    for start in dict.fromkeys([sought.start, other_end]):
        step = talk.next_holding(snapshot, sought.job, start, sought.text, backward=sought.backward)
        if step is not None:
            return sought, step
    return sought, None
