"""Printing. All text from people and agents passes through `literal` or `line` first."""

import json
import shutil
import sys
from collections.abc import Iterable, Sequence

import click

from ...supervisor.protocol.text import literal
from ...supervisor.protocol.types import Step
from ...supervisor.protocol.views import (
    JobDetail,
    JobView,
    to_json,
)
from ..present import jobs, wording
from ..present.wording import line
from .report import print_report

DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def print_json(value: object) -> None:
    click.echo(json.dumps(value, default=to_json))


def print_text(text: str, as_json: bool, **fields: object) -> None:
    if as_json:
        print_json({**fields, "text": text})
    else:
        click.echo(literal(text).rstrip("\n"))


def print_notices(notices: Iterable[str]) -> None:
    for notice in dict.fromkeys(notices):
        click.echo(click.style(literal(notice), dim=True), err=True)


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """The first row is the heading. The last column is not padded."""
    lengths = [[len(click.unstyle(cell) if "\x1b" in cell else cell) for cell in row] for row in rows]
    widths = [max(column) for column in zip(*lengths, strict=True)]
    lines = [
        "  ".join([cell + " " * (width - own) for cell, own, width in zip(row, owns, widths, strict=True)])
        for row, owns in zip(rows, lengths, strict=True)
    ]
    click.echo("\n".join([click.style(lines[0].rstrip(), bold=True), *map(str.rstrip, lines[1:])]))


def print_jobs(listing: Sequence[JobView], as_json: bool, *, if_none: str) -> None:
    if as_json:
        print_json(listing)
    elif listing:
        print_report(listing)
    else:
        click.echo(if_none)


def print_job(job: JobDetail, as_json: bool) -> None:
    if as_json:
        print_json(job)
        return
    click.echo(f"{click.style('Job ' + str(job.id), bold=True)}  {line(job.title)}")
    status = click.style(jobs.status(job), wording.STATUS_MARKS[job.status][1])
    fields = {"status": [f"{status}  {wording.reason(job)}".rstrip()], **jobs.fields(job)}
    for name, lines in fields.items():
        for index, text in enumerate(lines):
            click.echo(f"  {click.style(f'{name:9}', dim=True) if index == 0 else ' ' * 9} {text}")


def print_step(step: Step, *, err: bool = False) -> None:
    outcome = wording.outcome(step)
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 160
    start = f"{step.step:4}  {line(step.agent or '', 10):10} {wording.verb(step):8} "
    title = line(step.title, max(20, width - len(start) - len(outcome) - 2))
    text = click.style(start, dim=True) + click.style(title, bold=step.kind == "control", dim=step.undone)
    ending = f"  {click.style(outcome, wording.STEP_COLOURS.get(step.status))}" if outcome else ""
    click.echo(text + ending, err=err)


def page(text: str) -> None:
    if sys.stdout.isatty() and text.count("\n") >= shutil.get_terminal_size().lines:
        click.echo_via_pager(text.removesuffix("\n"))
    else:
        click.echo(text, nl=False)


def coloured_diff(text: str) -> str:
    if not sys.stdout.isatty():
        return literal(text)
    rows = literal(text).removesuffix("\n").split("\n")
    return "".join(click.style(r, DIFF_COLOURS.get(r[:1]), bold=r.startswith("diff ")) + "\n" for r in rows)
