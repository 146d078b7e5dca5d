"""How one job looks in the list: on two lines beside a view, and on one where the list has the screen to itself."""

import time
from pathlib import PurePath
from typing import NamedTuple

from textual.content import Content

from ..present import states, wording
from ..present.groups import Placed
from ..present.wording import joined, line
from . import theme

CHECK_MARKS = {"passed": ("✓", "$success"), "failed": ("✗", "$error"), "none": ("", "")}
PLAIN_STATES = ("executing", "to review")  # the heading above has said as much


class JobRow(NamedTuple):
    """All that is drawn of a job, as harmless text. Equal rows look the same."""

    branch: str
    trunk: str
    glyph: str
    colour: str
    id: int
    repository: str
    title: str
    unread: bool
    marked: bool
    checks: str
    size: str
    state: str
    why: str
    warnings: str
    links: str
    agent: str
    cost: str
    time: str  # how long its call has run, or else how long it has been still
    swappable: bool  # another agent would get it going


def job_row(placed: Placed, *, repository: bool, unread: bool, marked: bool) -> JobRow:
    job, state = placed.job, states.state(placed.job)
    since = job.doing and job.doing.since
    return JobRow(
        branch=placed.branch,
        trunk=placed.trunk,
        glyph=state.glyph,
        colour=theme.COLOURS[state.colour],
        id=job.id,
        repository=line(PurePath(job.repo).name, 12) if repository else "",
        title=line(job.title),
        unread=unread,
        marked=marked,
        checks="none" if job.landed else job.checks,
        size=states.size(job),
        state="" if job.doing and state.words in PLAIN_STATES else state.words,
        why="" if job.at_limit else states.why(job),
        warnings=" · ".join(states.warnings(job)),
        links=" · ".join(states.links(job, placed.under)),
        agent=line(job.agent, 10),
        cost="" if job.cost_usd is None else wording.cost(job.cost_usd),
        time=_running_for(since) if since else theme.age(job.updated_at).removeprefix("now"),
        swappable=job.at_limit,
    )


def two_lines(row: JobRow, width: int) -> list[Content]:
    first = theme.spread(_name(row, repository=False), _change(row, brief=width < 30), width)
    indent = Content.styled(f"{row.trunk}  ", theme.FAINT)
    if row.swappable:
        return [first, theme.spread(indent + _remarks(row), _swap_key(), width)]
    repository = Content.styled(f"{row.repository} " if row.repository else "", "$secondary")
    remarks = Content.assemble(indent, repository, _remarks(row))
    figures = joined(" ", row.agent, row.time)
    has_room = remarks.cell_length + len(figures) + 3 <= width and not row.branch
    return [
        first,
        theme.spread(remarks, Content.styled(figures if has_room else row.time, theme.MUTED), width),
    ]


def one_line(row: JobRow, width: int) -> Content:
    figures = f"{row.agent:10} {row.cost:>6} {row.time:>3}" if width >= 120 else f"{row.time:>3}"
    right = Content.assemble(_change(row, brief=False), " ", (figures, theme.MUTED))
    room = width - len(figures) - 8
    remarks = Content.assemble(_remarks(row), "  ", _swap_key()) if row.swappable else _remarks(row)
    return theme.spread(theme.cell(_name(row, repository=True), room // 2) + remarks, right, width)


def _name(row: JobRow, *, repository: bool) -> Content:
    return Content.assemble(
        (row.branch, theme.FAINT),
        ("■", "bold $accent") if row.marked else (row.glyph, row.colour),
        (f" {row.id} ", "bold $accent" if row.marked else "bold"),
        ("• " if row.unread else "", "bold $accent"),
        (f"{row.repository}: " if repository and row.repository else "", "$secondary"),
        (row.title, "bold" if row.unread else ""),
    )


def _change(row: JobRow, *, brief: bool) -> Content:
    mark, colour = CHECK_MARKS[row.checks]
    size = row.size.partition(" -")[0] if brief else row.size.removesuffix(" -0")
    return Content.assemble((f"{mark} " if mark and size else mark, colour), (size, theme.MUTED))


def _remarks(row: JobRow) -> Content:
    is_told_anyway = row.state in PLAIN_STATES and row.warnings
    parts = [
        Content.styled("" if is_told_anyway else row.state, row.colour),
        Content.styled(row.why if row.state != "to review" else "", theme.MUTED if row.state else ""),
        Content.styled(row.warnings, "$warning"),
        Content.styled(row.links, theme.MUTED),
    ]
    return theme.DOT.join(part for part in parts if part.plain)


def _swap_key() -> Content:
    return theme.key("s", "swap")


def _running_for(since: float) -> str:
    seconds = max(time.time() - since, 0)
    return wording.span(seconds) if seconds >= 10 else f"{int(seconds)}s"
