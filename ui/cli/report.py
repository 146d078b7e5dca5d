"""Prints `ls` and `inbox`: the jobs under headings that say who must act."""

import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath

import click

from ...supervisor.protocol.types import request_name
from ...supervisor.protocol.views import JobView, RequestView
from ..present import groups, states, wording
from ..present.groups import Group, Placed
from ..present.wording import joined, line

HEADING = ("JOB", "STATE", "REPO", "AGENT", "CHANGE", "CHECKS", "COST", "AGE", "TITLE")
COLOURS: dict[Group, str | None] = {"NEEDS YOU": "yellow", "RUNNING": "cyan", "TO REVIEW": "green"}
LEAST_TITLE = 30  # columns
SPARE = ("AGE", "COST", "AGENT", "CHECKS")  # the columns that give way to the title in a narrow terminal


def print_report(jobs: Iterable[JobView], requests: Sequence[RequestView] = ()) -> None:
    """Each of the `requests` gets a line under its job. Without them, a job names only its oldest."""
    arranged = groups.arrange(jobs)
    cells = {each.job.id: _cells(each) for listed in arranged.values() for each in listed}
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 200
    widths = _widths(list(cells.values()), width)
    room = max(width - sum(size + 2 for size in widths.values()), LEAST_TITLE)
    asked: dict[int, list[RequestView]] = {}
    for request in requests:
        asked.setdefault(request.job, []).append(request)
    lines = [click.style(_row(dict(zip(HEADING, HEADING, strict=True)), widths) + "TITLE", bold=True)]
    for name, listed in arranged.items():
        lines.append(click.style(f"{name} {groups.count(name, listed)}", COLOURS.get(name), bold=True))
        for each in listed:
            job = each.job
            lines.append(_row(cells[job.id], widths, states.state(job).colour) + line(job.title, room))
            margin = f"{each.trunk:{widths['JOB']}}  "
            details = _details(each, asked.get(job.id), width - len(margin))
            lines += [margin + click.style(text, dim=True) for text in details]
    click.echo("\n".join(lines))


def _cells(placed: Placed) -> dict[str, str]:
    job = placed.job
    return {
        "JOB": f"{placed.branch}{job.id}",
        "STATE": states.state(job).words,
        "REPO": line(PurePath(job.repo).name, 16),
        "AGENT": line(job.agent, 12),
        "CHANGE": states.size(job),
        "CHECKS": "" if job.checks == "none" else job.checks,
        "COST": "" if job.cost_usd is None else wording.cost(job.cost_usd),
        "AGE": wording.age(job.created_at),
    }


def _widths(rows: Sequence[Mapping[str, str]], width: int) -> dict[str, int]:
    """Of the columns before the title that have anything to say, and for which there is room."""
    longest = {name: max(len(row[name]) for row in rows) for name in HEADING[:-1]}
    widths = {name: max(size, len(name)) for name, size in longest.items() if size}
    for name in SPARE:
        if sum(size + 2 for size in widths.values()) + LEAST_TITLE > width:
            widths.pop(name, None)
    return widths


def _row(cells: Mapping[str, str], widths: Mapping[str, int], colour: str | None = None) -> str:
    padded = {name: f"{cells[name]:{size}}  " for name, size in widths.items()}
    if colour and colour != "white":
        padded["STATE"] = click.style(padded["STATE"], colour)
    return "".join(padded.values())


def _details(placed: Placed, requests: Sequence[RequestView] | None, width: int) -> list[str]:
    """The reason gives way to the rest, so that a command is never cut."""
    job = placed.job
    remarks = [*states.warnings(job), *states.links(job, placed.under)]
    if requests:
        return [*(_request(each, width) for each in requests), *([" · ".join(remarks)] if remarks else [])]
    command = states.next_command(job)
    rest = joined(" · ", *remarks, command and f"`{command}`")
    why = states.why(job)
    text = joined(" · ", why and line(why, max(width - len(rest) - 3, LEAST_TITLE)), rest)
    return [text] if text else []


def _request(request: RequestView, width: int) -> str:
    start = f"{request_name(request.id)} {request.kind} for {line(request.owner, 20)}, {wording.age(request.at)} ago: "
    return start + line(states.subject(request), max(width - len(start), LEAST_TITLE))
