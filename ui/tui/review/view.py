"""The Review view. It holds the panes, reads the job into them, and has the keys that move about."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content
from textual.widgets import Static

from ....supervisor.client.client import EXPECTED_ERRORS
from ....supervisor.client.snapshot import Snapshot
from ....supervisor.protocol.types import Refusal
from ....supervisor.protocol.views import RequestView
from ...present.wording import line
from .. import dialogs, theme
from ..background import Feed
from ..bars import Bar
from ..containers import SideBySide
from ..pager import Pager
from ..pages import request
from ..pages.rows import Row, page
from ..sender import CommandSender
from ..target import SelectedJob
from ..view import Key, View, bindings
from . import job_review, keys, summary
from .diff_pane import DiffPane
from .document import Document, Position
from .file_list import FileList
from .job_review import JobReview, Reading

if TYPE_CHECKING:
    from .acting import Acting
    from .box import TextBox

DIFF_WIDTH = 100  # columns that the diff gets before the list of files gets any
LIST_WIDTHS = (14, 36)
SPLIT_FROM = 160  # columns
MOST_JOBS = 20  # whose diffs are kept in memory


class ReviewView(View):
    DEFAULT_CSS = """
    ReviewView {
        & > #notes { display: none; height: auto; max-height: 35%; padding: 0 1; }
        & > SideBySide { height: 1fr; }
        FileList { background: $background; scrollbar-size: 0 0; border-right: solid $foreground 22%; }
        DiffPane { width: 1fr; height: 1fr; }
        Pager { display: none; background: $background; }
        & > TextBox, & > TextBox:focus {
            height: auto;
            min-height: 2;
            max-height: 45%;
            padding: 0 1;
            background: $surface;
            border-top: solid $primary !important;
            border-title-color: $primary;
            border-title-style: bold;
            scrollbar-size-vertical: 1;
        }
    }
    """
    KEYS: ClassVar[Sequence[Key]] = keys.KEYS
    BINDINGS: ClassVar[list[BindingType]] = bindings(KEYS)

    def __init__(self, sender: CommandSender) -> None:
        super().__init__(sender)
        self.target: SelectedJob | None = None
        self.pane, self.files = DiffPane(self._moved), FileList(self._to_file)
        self._bar, self._notes, self._result = Bar(), Static(id="notes"), Pager(sender.client)
        self._reviews: dict[int, JobReview] = {}  # the one last shown is last
        self._feed = Feed(self, sender.client, self._read, self._arrived)
        self._acting: Acting | None = None  # with its box, from the first key that needs them
        self._split_by_hand: bool | None = None
        self._split = False
        self._problem = ""  # why the job's change cannot be read
        self._looked_at: int | None = None  # the job whose worktree was last searched for edits by hand
        self._noted: list[Content] = []
        self._hinted: list[tuple[str, str]] = []

    def compose(self) -> ComposeResult:
        yield from (self._bar, self._notes, SideBySide(self.files, self.pane, self._result))

    @property
    def review(self) -> JobReview | None:
        """None until the selected job has been read."""
        return self._reviews.get(self.target.id) if self.target else None

    @property
    def gate(self) -> RequestView | None:
        request = self.target.request if self.target else None
        return request if request and request.kind == "gate" else None

    @property
    def _open_box(self) -> "TextBox | None":
        return self._acting.box if self._acting and self._acting.box.prompt else None

    # From the store to the panes

    def show(self, target: SelectedJob | None) -> None:
        last, review = self.target, self.review
        if last and target and (last.job, last.request) == (target.job, target.request):
            if review and review.change.rivals:
                self.read_anew()
            return
        if not (last and target and last.id == target.id):
            self._leave_box()
            self.pane.needle = self._problem = ""
        self.target = target
        if target:
            self._feed.want(target.id)
        self.redraw()

    def _read(self, snapshot: Snapshot, job: int) -> tuple[int, Reading | str]:
        known = self._reviews.get(job)
        try:
            last = known.reading if known else None
            return job, job_review.read(snapshot, self.sender.client, job, last, wide=self._split)
        except EXPECTED_ERRORS as error:
            return job, str(error)

    def _arrived(self, answer: tuple[int, Reading | str]) -> None:
        job, reading = answer
        review = self._reviews.pop(job, None)
        self._problem = reading if isinstance(reading, str) else ""
        if not isinstance(reading, str):
            if review and review.change.job == reading.change.job:
                review.update(reading)
            else:
                review = JobReview(self.sender.client, reading)
            self._reviews = dict([*self._reviews.items(), (job, review)][-MOST_JOBS:])
        self.redraw()
        if self._acting:
            self._acting.job_read()

    def read_anew(self) -> None:
        """For what has changed without the job's own summary changing."""
        if self.target:
            self._feed.want(self.target.id)

    def redraw(self) -> None:
        """After anything but a move of the cursor."""
        review = self.review
        document = review.document if review else Document()
        if any(section.wide != self._split for section in document.sections):
            with document.keeping_place():
                for section in document.sections:
                    section.set_wide(self._split)
        self._show_notes()
        self._show_result(review if review and not document.sections else None)
        self._bar.display = bool(document.sections)
        self._fit_list(document)
        if document is self.pane.document:
            self.pane.reveal()
        else:
            self.pane.show(document)

    def _show_notes(self) -> None:
        review = self.review
        if review:
            notes = list(summary.notes(review, self.gate))
        else:
            reading = [Content.styled("Reading the change…", theme.MUTED)] if self.target else []
            notes = [Content.styled(line(self._problem, 600), "$error")] if self._problem else reading
        if notes != self._noted:
            self._noted, self._notes.display = notes, bool(notes)
            self._notes.update(Content("\n").join(notes))

    def _show_result(self, review: JobReview | None) -> None:
        """Without a diff, what there is to review is the agent's answer or its plan."""
        result = review.reading.job.result if review else None
        if review and self.gate:
            self._result.show(result := page(request.in_full, self.gate.id))
        elif result:
            self._result.show(page(_markdown, result))
        if self._result.display != bool(result):
            had_keys = self.screen.focused in (self.pane, self._result)
            self._result.display, self.pane.display = bool(result), not result
            if had_keys:
                self.enter()

    def _moved(self) -> None:
        review = self.review
        self._bar.set_text(*(summary.ends(review) if review else (Content(), Content())))
        self.files.show(self.pane.document)
        if (hinted := self._keys()) != self._hinted:
            self._hinted = hinted
            self.post_message(self.Changed())

    def on_resize(self) -> None:
        self._split = self.size.width >= SPLIT_FROM if self._split_by_hand is None else self._split_by_hand
        self.redraw()

    def _fit_list(self, document: Document) -> None:
        """The list grows out of what the diff does not need, so a wider screen never has a narrower diff."""
        least, most = LIST_WIDTHS
        spare = min(max(self.size.width - DIFF_WIDTH, 0), most)
        self.files.display = spare >= least and bool(document.sections)
        self.files.styles.width = spare
        self.pane.styles.margin = (0, spare if spare < least else 0, 0, 0)

    # What the main screen asks

    def enter(self) -> None:
        keyed = self._open_box or (self._result if self._result.display else self.pane)
        self.screen.set_focus(keyed, scroll_visible=False)
        if self.target and not self.target.moving and self._looked_at != self.target.id:
            self._looked_at = self.target.id  # what is reviewed must be what would land
            self.sender.send(dialogs.finishing.record_edits(self.target))

    def on_descendant_focus(self) -> None:
        if self.screen.focused is self.pane:  # by a click, which leaves the box as Esc does
            self._leave_box()

    def _leave_box(self) -> None:
        if box := self._open_box:
            box.leave()

    def _box_closed(self) -> None:
        if self._acting and self.screen.focused is self._acting.box:
            self.enter()

    def back(self) -> bool:
        document = self.pane.document
        if box := self._open_box:
            box.call_later(box.leave)  # after the text that was typed before it
        elif document.anchor is not None:
            document.anchor = None
        elif self.pane.needle:
            self.pane.needle = ""
        elif document.names_only:
            self.action_names()
        else:
            return False
        self.pane.reveal()
        return True

    def takes(self, key: str) -> bool:
        if key in ("n", "N"):
            return bool(self.pane.needle)
        if key == "C":
            return bool(self.review and (self.review.has_nothing_to_land or self.review.change.rivals))
        return super().takes(key)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        key = "n" if action == "find" else "C" if parameters == ("close",) else None
        return super().check_action(action, parameters) and (key is None or self.takes(key))

    def hints(self) -> list[Content]:
        if (box := self._open_box) and self.screen.focused is box:
            return box.hints()
        return [theme.key(*each) for each in self._keys()]

    def _keys(self) -> list[tuple[str, str]]:
        if not self.review or not self.target:
            return []
        return keys.offered(
            self.review,
            self.target.job,
            at_gate=bool(self.gate),
            searching=bool(self.pane.needle),
            listed=self.files.display,
        )

    # The keys

    async def action_act(self, name: str) -> None:
        if not self._acting:
            from .acting import Acting
            from .box import TextBox

            self._acting = Acting(self, TextBox(self._box_closed, self.pane.action_page))
            await self.mount(self._acting.box)
        try:
            await self._acting.act(name)
        except Refusal as refusal:
            self.notify(str(refusal), severity="warning")

    def action_file(self, by: int) -> None:
        document = self.pane.document
        if 0 <= document.cursor.file + by < len(document.sections):
            self._to_file(document.cursor.file + by)

    def _to_file(self, file: int) -> None:
        document = self.pane.document
        self.pane.jump(
            document.first_change(file), top=document.top if document.names_only else Position(file, 0)
        )

    def action_hunk(self, by: int) -> None:
        if self.pane.document.sections and (to := self.pane.document.next_hunk(by)):
            self.pane.jump(to)

    def action_to_comment(self, by: int) -> None:
        if to := self.pane.document.next_comment(by):
            self.pane.jump(to)

    def action_names(self) -> None:
        document = self.pane.document
        if document.sections:
            document.names_only, document.anchor = not document.names_only, None
            document.top = Position(0, 0)
            self._to_file(document.cursor.file)

    def action_open(self) -> None:
        document = self.pane.document
        if not document.sections:
            return
        section, row = document.section, document.row
        if document.names_only:
            section.folded = False
            self.action_names()
            return
        with document.keeping_place():
            if row.kind == "gap":
                section.open_gap(row)
            elif row.kind == "file":
                section.folded = not section.folded
        self.pane.reveal()

    def action_context(self, lines: int) -> None:
        document = self.pane.document
        if document.sections:
            with document.keeping_place():
                document.section.add_context(lines)
            self.pane.reveal()

    def action_other_diff(self) -> None:
        if review := self.review:
            if review.change.reviewed_at is None:
                self.notify("You have sent no review yet, so this is the whole change.")
            review.turn(since_review=not review.since_review)
            self.read_anew()  # for the files that have had their first comment meanwhile
            self.redraw()

    def action_split(self) -> None:
        self._split_by_hand = not self._split
        self.on_resize()

    def action_viewed(self) -> None:
        review, document = self.review, self.pane.document
        if not review or not document.sections:
            return
        here, section = document.cursor.file, document.section
        review.toggle_viewed(section)
        self._show_notes()
        onward = [*range(here + 1, len(document.sections)), *range(here)]
        unread = (file for file in onward if document.sections[file].to_view)
        self._to_file(next(unread, here) if section.viewed or section.file.kind == "unchanged" else here)

    def action_select(self) -> None:
        document = self.pane.document
        if document.sections and not document.names_only:
            document.anchor = document.cursor.row if document.anchor is None else None
            self.pane.reveal()

    async def action_search(self) -> None:
        start = self.pane.document.cursor

        def typed(text: str) -> None:
            self.pane.needle = text
            self._find(start if start.file < len(self.pane.document.sections) else Position(0, 0), 1)

        await self.sender.navigator.open_filter("Find in the diff", "", typed)

    def action_find(self, by: int) -> None:
        file, row = self.pane.document.cursor
        if not self._find(Position(file, row + by), by):
            self.notify(f"Nothing that is shown has {self.pane.needle!r}. Folded files are not searched.")

    def _find(self, start: Position, by: int) -> bool:
        document, needle = self.pane.document, self.pane.needle
        hit = document.find(needle, start, by) if needle and document.sections else None
        if hit:
            self.pane.jump(hit)
        else:
            self.pane.reveal()
        return hit is not None


def _markdown(_: Snapshot, text: str) -> list[Row]:
    return [Row(text, fit="markdown")]
