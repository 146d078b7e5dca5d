"""The single rows: the sum of all jobs, what cannot wait, and the keys that fit the moment."""

from pathlib import Path

from textual.content import Content
from textual.widget import Widget

from ...supervisor.protocol.text import count
from ...supervisor.protocol.views import Board
from ..present import groups, overnight
from ..present.wording import line
from . import theme
from .actions import ACTIONS
from .header import asking
from .job_list import GROUPS
from .target import SelectedJob
from .view import View

# The actions that the last row offers, likeliest first: by the job's group, and by the pane.
FOR_JOB = {
    "NEEDS YOU": ("inbox", "resume", "swap", "rewind", "tell", "kill", "fork", "take over"),
    "RUNNING": ("kill", "swap", "rewind", "tell", "pause", "fork", "take over"),
    "TO REVIEW": ("land", "tell", "swap", "rewind", "fork", "editor", "compare"),
    "PAUSED": ("resume", "swap", "rewind", "tell", "land", "fork", "take over", "cancel"),
    "DONE": ("tell", "fork", "revert", "delete"),
}


class Bar(Widget):
    """Text at the left, which gives way, and at the right."""

    ALLOW_SELECT = False

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.auto_links = False
        self._ends = (Content(), Content())

    def set_text(self, left: Content, right: Content) -> None:
        if not (left.is_same(self._ends[0]) and right.is_same(self._ends[1])):
            self._ends = (left, right)
            self.refresh()

    def render(self) -> Content:
        return theme.spread(*self._ends, self.size.width)


class TopBar(Bar):
    def show(self, folder: str, board: Board, in_flight: list[str]) -> None:
        parts = [Content.styled(f"{label}…", "italic") for label in in_flight[-2:]]
        parts += [
            Content.styled(words, GROUPS[name]) for name, words in groups.tally(board.jobs.values()).items()
        ]
        if tally := overnight.queues_tally(board.queues):
            parts.append(
                Content.styled(tally, GROUPS["NEEDS YOU"] if overnight.problems(board.queues) else "")
            )
        if board.spent or board.daily_usd:
            style = GROUPS["NEEDS YOU"] if overnight.is_spent(board.spent, board.daily_usd) else ""
            parts.append(Content.styled(overnight.spending(board.spent, board.daily_usd), style))
        name = Content.assemble(("outlast  ", theme.KEY), (line(Path(folder).name), theme.MUTED))
        self.set_text(name, theme.DOT.join(parts))


class Banner(Bar):
    """After a crash."""

    def show(self, board: Board) -> None:
        jobs = [job for job in board.jobs.values() if job.status == "interrupted"]
        self.display = bool(jobs)
        names = ", ".join(f"{job.id} {line(job.title, 30)}" for job in jobs[:10])
        what = f"The supervisor {'stopped' if board.supervised else 'is down'}. "
        text = Content.assemble((f"! {what}{count(len(jobs), 'job')} interrupted: ", "bold"), names)
        self.set_text(text, theme.key("R", "resumes all", "screen.act('resume all')"))


class InboxBar(Bar):
    """The request that has waited longest."""

    def show(self, board: Board, in_view: int | None) -> None:
        """The job `in_view` shows its own requests."""
        calling = {job.id for job in board.jobs.values() if groups.group(job) == "NEEDS YOU"}
        first = next((each for each in board.requests if each.job != in_view and each.job in calling), None)
        self.display = first is not None
        if first:
            text = Content.assemble((f"? Job {first.job}  ", "bold"), asking(first))
            self.set_text(text, theme.key("i", f"inbox ({len(calling)})", "screen.act('inbox')"))


class KeyBar(Bar):
    def __init__(self, leave: str) -> None:
        super().__init__()
        self._leave = leave
        self._offered: tuple[list[Content], bool] = ([], False)

    def show(
        self, target: SelectedJob | None, hints: list[Content], view: View | None, *, typing: bool
    ) -> None:
        """`hints` come first. The `view` is the one that has the keys."""
        names: list[str] = [
            *(view.ACTIONS if view else ["new"]),
            *(FOR_JOB[groups.group(target.job)] if target else []),
        ]
        if target:
            names += ["next view"] if view else ["filter"]
        actions = [
            ACTIONS[name] for name in dict.fromkeys(names) if name != "inbox" or (target and target.request)
        ]
        usual = [
            _key(action.name, target)
            for action in actions
            if not (typing or action.refusal(target) or (view and view.takes(action.keys[0])))
        ]
        self._offered = ([*hints, *usual], typing)
        self.on_resize()

    def show_only(self, hints: list[Content]) -> None:
        self._offered = (hints, False)
        self.on_resize()

    def on_resize(self) -> None:
        """Short of room, it drops the least likely."""
        keys, typing = list(self._offered[0]), self._offered[1]
        always = [_key("help", None), theme.key("q", self._leave, "app.quit")]
        if self.size.width >= 100:
            always.insert(0, _key("commands", None))
        last = Content() if typing else theme.keys(always)
        while keys and sum(key.cell_length + 2 for key in keys) + last.cell_length > self.size.width:
            keys.pop()
        self.set_text(theme.keys(keys), last)


def _key(name: str, target: SelectedJob | None) -> Content:
    action = ACTIONS[name]
    return theme.key(action.key, action.label(target), f"screen.act('{name}')")
