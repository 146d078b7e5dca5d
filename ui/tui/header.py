"""Two rows: the selected job and its figures, and its views beside its state."""

from textual.content import Content
from textual.widget import Widget

from ...supervisor.protocol.views import JobView, RequestView
from ..present import jobs, questions, states, wording
from ..present.wording import line
from . import theme
from .key_names import with_keys
from .target import SelectedJob
from .view import VIEWS, ViewName

LEAST_TITLE = 28  # columns that the figures leave to the title


class JobHeader(Widget):
    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self.auto_links = False
        self._shown: tuple[SelectedJob | None, ViewName] = (None, "talk")

    def show(self, target: SelectedJob | None, view: ViewName) -> None:
        shown = (target and SelectedJob(target.job, request=target.request), view)
        if shown != self._shown:
            self._shown = shown
            self.refresh()

    def render(self) -> Content:
        target, view = self._shown
        if not target:
            keys = [theme.key("n", "gives an agent a goal."), theme.key("?", "lists the keys.")]
            return Content("\n").join(keys)
        job, width = target.job, self.size.width
        title = Content.assemble((f"{job.id} ", theme.KEY), (line(job.title), "bold"))
        figures = _figures(job)
        while figures and theme.DOT.join(figures).cell_length > width - min(
            title.cell_length + 2, LEAST_TITLE
        ):
            figures.pop()
        tabs = Content().join(_tab(name, name == view) for name in VIEWS)
        state = Content.assemble(tabs, "  ", _state(target)).truncate(width, ellipsis=True)
        return Content("\n").join([theme.spread(title, theme.DOT.join(figures), width), state])


def asking(request: RequestView) -> str:
    if request.about == "write":
        return f"Asks to {line(request.text, 600)}"
    lead = {"permission": "Asks to run", "question": "Asks", "gate": "Waits for your approval"}
    return f"{lead[request.kind]}: {line(questions.parts(request)[0], 600)}".removesuffix(": ")


def _tab(name: ViewName, opened: bool) -> Content:
    label = name.title()
    tab = Content.styled(f"[{label}]", theme.KEY) if opened else Content.styled(f" {label} ", theme.MUTED)
    return theme.clickable(tab, f"screen.view('{name}')")


def _state(target: SelectedJob) -> Content:
    job = target.job
    why = asking(target.request) if target.request else with_keys(wording.reason(job))
    return Content.assemble(theme.state(job), (f"  {why}", theme.MUTED if job.landed else "$warning"))


def _figures(job: JobView) -> list[Content]:
    """The last are the first to give way."""
    parts = [Content.styled(line(jobs.agent_and_worker(job), 30), "$secondary")]
    names = [stage.name for stage in job.stages]
    if (stage := jobs.current_stage(job)) in names:
        parts.append(Content(f"{line(stage)} {names.index(stage) + 1}/{len(names)}"))
    if size := states.size(job):
        parts.append(Content(size))
    if job.cost_usd is not None:
        parts.append(Content(wording.cost(job.cost_usd)))
    if job.checks != "none":
        parts.append(
            Content.styled(f"checks {job.checks}", "$success" if job.checks == "passed" else "$error")
        )
    if job.sandbox:
        words = "own sandbox" if job.sandbox == "agent" else f"sandbox {job.sandbox}"
        parts.append(Content.styled(words, "$warning" if job.sandbox == "off" else theme.MUTED))
    if job.pr_url:
        parts.append(Content(line(job.pr_url)))
    return parts
