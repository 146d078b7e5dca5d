"""The selected step, under one of the tabs in the pane's border."""

from textual.content import Content

from ...supervisor.core.words import MOVING, Json, Step
from ...supervisor.service.client import Client
from . import look, pages
from .background import Feed
from .lines import Lines
from .pages import PAGES, Row, View


class Detail(Lines):
    def __init__(self, client: Client) -> None:
        super().__init__()
        self.tab = next(iter(PAGES))
        self.shown: View | None = None
        self.rows: list[Row] = []
        self._subject: tuple[int, int] | None = None  # the job and the step
        self._version: object = None
        self._feed = Feed(self, client, pages.read, self._show_page)

    def on_mount(self) -> None:
        self.auto_links = False
        self.open_tab(self.tab)

    def show(self, job: Json | None, at: int, step: Step | None) -> None:
        """Only the latest step can still gain changes, so an older one is not read again as the job moves."""
        subject = (job["id"], at) if job else None
        if self.shown and self.shown.job != (job and job["id"]):
            self.shown, self.rows, self.border_subtitle = None, [], None
            self.set_length(0)
        version = job and (step, at >= job["step"] and (job["updated_at"], job["status"] in MOVING))
        if (subject, version) != (self._subject, self._version):
            self._subject, self._version = subject, version
            self._load()

    def open_tab(self, tab: str) -> None:
        self.tab = tab
        self.border_title = Content(" ").join(
            look.clickable(
                Content.styled(f" {number} {name} ", "bold reverse $primary" if name == tab else look.MUTED),
                f"screen.tab('{name}')",
            )
            for number, name in enumerate(PAGES, 1)
        )
        self._load()

    def on_resize(self) -> None:
        self._load()

    def row(self, index: int, width: int) -> Content:
        if index >= len(self.rows):
            return Content()
        text, style, gutter = self.rows[index]
        body = Content(text).truncate(max(width - len(gutter) - 1, 1), pad=True)
        return Content.assemble(" ", (gutter, look.MUTED), body.stylize(style) if style else body)

    def _load(self) -> None:
        if self._subject and self.size:
            self._feed.want(View(*self._subject, self.tab, self.scrollable_content_region.width - 2))

    def _show_page(self, page: tuple[View, list[Row]]) -> None:
        view, rows = page
        if (view.job, view.step) != self._subject:
            return
        if not self.shown or self.shown._replace(width=view.width) != view:
            self.scroll_to(y=0, animate=False, force=True)
        self.shown, self.rows, self.border_subtitle = view, rows, f"step {view.step}"
        self.set_length(len(rows))
