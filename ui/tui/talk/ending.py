"""What stands under a transcript's last step: the request that waits, or why the job has stopped."""

from textual.content import Content

from ....supervisor.protocol.text import middle_cut
from ....supervisor.protocol.views import RequestView
from ...present import questions, wording
from ...present.wording import line
from .. import theme
from ..key_names import with_keys
from ..pages.rows import MOST, Row, fitted, hint
from ..target import SelectedJob

GO_ON = {
    "paused": [("r", "resumes"), ("s", "swaps")],
    "interrupted": [("r", "resumes"), ("s", "swaps")],
    "blocked": [("r", "tries again"), ("s", "swaps")],
    "completed": [("d", "reviews the change")],
}


def ending(target: SelectedJob, width: int, *, typing: bool) -> list[Content]:
    """While a person is `typing`, the keys that it names would go into the box."""

    def offer(keys: list[tuple[str, str]]) -> Content:
        first = Content.styled("Esc, then  " if typing and keys else "", theme.MUTED)
        return first + theme.keys(theme.key(*each) for each in keys)

    if target.request:
        keys = deciding_keys(target)
        rows = [*_request(target.request), *([Row(offer(keys))] if keys else [])]
        return _framed(_heading(target.request, target.job.agent), rows, width)
    job = target.job
    worded = wording.reason(job)
    reason = with_keys(worded)
    if job.status not in GO_ON and not reason:
        return []
    keys = [] if job.landed or reason != worded else GO_ON.get(job.status, [])
    text = Content.assemble(theme.state(job), "  ", reason)
    rows = [Row(text), Row(offer(keys))] if reason and keys else [Row(text + offer(keys))]
    return [Content.assemble(part.text) for row in rows for part in fitted(row, width)]


def _heading(request: RequestView, agent: str) -> str:
    if request.kind == "gate":
        return "The work waits for your approval"
    if request.kind == "permission":
        return f"{line(agent)} asks to {'write' if request.about == 'write' else 'run'}"
    return f"{line(agent)} asks" if request.about == "question" else "Outlast asks"


def _request(request: RequestView) -> list[Row]:
    question, choices = questions.parts(request)
    rows = [Row(middle_cut(question, MOST), "bold")] if question else []
    if request.why and request.about != "question":
        rows.append(hint(with_keys(request.why)))
    for number, (option, meaning) in enumerate(choices, 1):
        choice = Content.assemble(
            (f"{number} ", theme.KEY), line(option), (f"  {line(meaning, 600)}", theme.MUTED)
        )
        rows.append(Row(choice))
    return rows


def deciding_keys(target: SelectedJob) -> list[tuple[str, str]]:
    """For its request, beside the digits, which choose among the options."""
    read = ("e", "edit the parts") if target.proposes_parts else ("d", "review")
    reject = ("n", "reject")
    return {
        "call": [("y", "approve"), ("Y", "for the job"), ("A", "for the repo"), reject],
        "write": [("y", "approve for the job"), ("A", "for the repo"), reject],
        "gate": [read, ("y", "approve"), reject],
        "landing": [read, ("y", "land it"), reject],
        "no_result": [("y", "accept it as done")],
    }.get(target.request.about if target.request else "", [])


def _framed(heading: str, rows: list[Row], width: int) -> list[Content]:
    side = Content.styled("│ ", "$warning")
    top = Content.assemble(("┌ ", "$warning"), (f"{heading} ", "bold $warning"))
    parts = [part for row in rows for part in fitted(row, width - 2)]
    return [
        top + Content.styled("─" * (width - top.cell_length), "$warning"),
        *(side + Content.assemble(part.text).stylize_before(part.style) for part in parts),
        Content.styled("└" + "─" * (width - 1), "$warning"),
    ]
