"""Which panes are in view: the job list, and one of the selected job's three views."""

from textual.app import ComposeResult

from .containers import SideBySide, Stack
from .header import JobHeader
from .job_list import JobList
from .sender import CommandSender
from .view import View, ViewName

CONTENT = 100  # columns that a view gets before the list may stay beside it
LIST_WIDTHS = (26, 44)


def view_class(name: ViewName) -> type[View]:
    """Each is loaded at its first use, which the screen's first paint does not wait for."""
    match name:
        case "talk":
            from .talk.view import TalkView

            return TalkView
        case "review":
            from .review.view import ReviewView

            return ReviewView
        case "trace":
            from .trace_view import TraceView

            return TraceView


class Panes(SideBySide):
    def __init__(self, sender: CommandSender, jobs: JobList, header: JobHeader) -> None:
        super().__init__()
        self._sender, self._jobs = sender, jobs
        self._job = Stack(header, id="job")
        self.views: dict[ViewName, View] = {}
        self.opened: ViewName = "talk"
        self.inside = False  # whether the view has the keys, and not the list
        self.zoomed = False
        self._width = CONTENT

    @property
    def view(self) -> View | None:
        """The one in view."""
        view = self.views.get(self.opened)
        return view if view and view.is_mounted and self._job.display else None

    def compose(self) -> ComposeResult:
        yield from (self._jobs, self._job)

    def fit(self, width: int) -> None:
        self._width = width
        self.lay_out()

    def lay_out(self) -> None:
        """While the list has the keys, the view beside it is only a preview, and may be narrow."""
        least, most = LIST_WIDTHS
        spare = self._width - CONTENT
        both = (self.opened == "talk" and spare >= least) if self.inside else spare >= 0
        both = both and not self.zoomed
        self._jobs.display = both or not self.inside
        self._job.display = both or self.inside
        self._jobs.set_class(not both, "alone")
        self._jobs.styles.width = (min(spare, most) if spare >= least else 34) if both else "1fr"
        for name, view in self.views.items():
            view.display = name == self.opened

    @property
    def missing(self) -> bool:
        return self._job.display and self.opened not in self.views

    async def mount_view(self) -> None:
        if self.missing:
            view = self.views[self.opened] = view_class(self.opened)(self._sender)
            await self._job.mount(view)
