"""The selected step, under one of the tabs in the pane's border."""

from typing import NamedTuple

from textual.content import Content

from ...supervisor.client.client import Client
from ...supervisor.protocol.types import Step
from ...supervisor.protocol.views import JobView
from . import theme
from .pager import Pager
from .pages import diff, live_job, record, step
from .pages.rows import Page, Row, page

TABS = ("Diff", "Output", "Record", "Brief", "Live")
AT_A_STEP = {"Record": record.record, "Brief": step.brief}
SAMPLING = 2.0  # seconds between two samples of the processes


class SelectedStep(NamedTuple):
    job: JobView
    at: int
    step: Step | None  # None until it is read
    following: bool
    mark: int | None
    printed: str  # so far, if it is a running call


class Detail(Pager):
    ALLOW_SELECT = True

    def __init__(self, client: Client) -> None:
        super().__init__(client)
        self.tab = TABS[0]
        self._selection: SelectedStep | None = None
        self._samples = 0
        self._about = ""
        self._hit = 0  # the row that was last found

    def on_mount(self) -> None:
        self._sampler = self.set_interval(SAMPLING, self._sample, pause=True)
        self.open_tab(self.tab)

    def select(self, selection: SelectedStep | None) -> None:
        if selection is None or self._selection is None or selection.job.id != self._selection.job.id:
            self.clear()
        self._selection = selection
        self._show_page()

    def open_tab(self, tab: str) -> None:
        self.tab = tab
        self.clear()
        self._title()
        if tab == "Live":
            self._sampler.resume()
        else:
            self._sampler.pause()
        self._show_page()

    def on_resize(self) -> None:
        self._title()

    def present(self, page: Page, rows: list[Row]) -> None:
        following = bool(self._selection and self._selection.following)
        # As a job runs on, the record and the brief only grow, so the reader keeps their place.
        same = self.shown and (page == self.shown or (following and self.tab not in ("Diff", "Output")))
        self._title()
        self.shown = page if same else None
        super().present(page, rows)
        if self._selection and self._selection.printed and self.tab in ("Diff", "Output"):
            self.action_move(len(rows))

    def find(self, text: str, *, skip: int = 0) -> bool:
        """Scroll to the nearest row that holds a text. `skip` is 1 for the next such row, and -1 for the last."""
        self.seek(text)
        hits = [
            index
            for index, row in enumerate(self.rows)
            if text and text.casefold() in str(row.text).casefold()
        ]
        if not hits:
            return False
        start = self._hit + skip if skip else self.scroll_offset.y
        ahead = (
            [index for index in hits if index <= start][::-1]
            if skip < 0
            else [index for index in hits if index >= start]
        )
        self._hit = ahead[0] if ahead else hits[-1 if skip < 0 else 0]
        self.reveal(max(self._hit - 2, 0), 5)
        return True

    def action_tab(self, name: str) -> None:
        self.open_tab(name)

    def _title(self) -> None:
        def tab(number: int, name: str) -> Content:
            if name == self.tab:
                return Content.styled(f" {number} {name} ", "bold reverse $primary")
            return Content.styled(
                f" {number} {name} " if self.size.width >= 60 else f" {number} ", theme.MUTED
            )

        tabs = (theme.clickable(tab(number, name), f"tab('{name}')") for number, name in enumerate(TABS, 1))
        self.label(Content.assemble(*tabs, (f" · {self._about} ", theme.MUTED)), None)

    def _sample(self) -> None:
        if self.screen.is_active and self.region and not self._feed.busy:
            self._samples += 1
            self._show_page()

    def _show_page(self) -> None:
        chosen = self._selection
        if not chosen:
            return
        wanted, self._about = self._page_for(chosen)
        # Only the latest step can still gain changes, so an older one is not read again as the job moves.
        latest = (chosen.job.updated_at, chosen.job.status) if chosen.at >= chosen.job.step else None
        steps = (chosen.step, latest)
        self.show(wanted, (self._samples, chosen.job.status) if self.tab == "Live" else steps)

    def _page_for(self, chosen: SelectedStep) -> tuple[Page, str]:
        job, at = chosen.job.id, chosen.at
        if self.tab == "Live":
            return page(live_job.live, job), "now"
        if self.tab == "Output" or (self.tab == "Diff" and chosen.printed and chosen.mark is None):
            return page(step.output, job, at, chosen.printed), f"step {at}"
        if self.tab != "Diff":
            return page(AT_A_STEP[self.tab], job, at), f"step {at}"
        if chosen.mark is not None and chosen.mark != at:
            first, last = sorted((chosen.mark, at))
            return page(diff.between, job, first, last), f"steps {first} to {last}"
        if chosen.following and not chosen.job.active:
            return page(diff.whole, job), f"up to step {at}"
        return page(diff.of_step, job, at, chosen.following), f"step {at}"
