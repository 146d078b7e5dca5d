"""Prints the answers of `search`, `blame` and `bisect`, as text."""

import shutil
import sys

import click

from ...supervisor.protocol.insight import (
    BisectNotFound,
    BisectProgress,
    BisectResult,
    BisectRun,
    BlamedLine,
    LineHistory,
    SearchHit,
)
from ...supervisor.protocol.text import count, literal
from ..present import wording
from ..present.insight import VERDICTS, author, blame_gutter, writer
from ..present.wording import joined, line
from .output import page, print_notices

AT_STEP_0 = {"base": "No step of this job wrote it.", "person": "It was uncommitted when the job began."}
OVERLAPPED = "Calls overlapped, so one that began earlier may have written it."


def print_hits(hits: list[SearchHit]) -> None:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 200
    job = None
    for hit in hits:
        if hit.job != job:
            job = hit.job
            click.echo(f"{click.style(f'Job {job}', bold=True)}  {line(hit.job_title)}")
        _print_hit(hit, width)
    if not hits:
        click.echo("No step matches. Words match whole; `word*` matches a word's start.")


def _print_hit(hit: SearchHit, width: int) -> None:
    step = hit.found
    start = f"{step.step:6}  {line(step.agent or '', 10):10} {wording.verb(step):8} "
    marks = "" if step.status == "ok" else f"  {step.status}"
    if step.undone:
        marks += "  undone"
    room = max(20, width - len(start))
    click.echo(click.style(start, dim=True) + line(step.title, max(20, room - len(marks))) + marks)
    if hit.excerpt and hit.excerpt not in line(step.title, room):
        click.echo(" " * len(start) + click.style(line(hit.excerpt, room), "cyan"))


def print_blamed_file(lines: list[BlamedLine]) -> None:
    width = max((len(writer(each, 20)) for each in lines), default=0)
    digits = len(str(len(lines)))
    rows: list[str] = []
    for each in lines:
        gutter = click.style(f"{blame_gutter(each, width)} {each.line:{digits}}", dim=each.origin == "base")
        rows.append(f"{gutter}  {literal(each.text)}\n")
    page("".join(rows))


def print_line_history(history: LineHistory) -> None:
    blamed, message = history.blamed, history.last_message
    click.echo(click.style(f"{line(history.path)}:{blamed.line}", bold=True) + f"  {line(blamed.text)}")
    who = line(joined(" ", author(blamed), blamed.model))
    fields = {
        "from": [who if blamed.step else f"{who}. {AT_STEP_0[blamed.origin]}"],
        "step": [f"{blamed.step}  {line(history.title)}"] if blamed.step else [],
        "shared": [OVERLAPPED] if history.shared else [],
        "named": [line(history.written_as)] if history.written_as != history.path else [],
        "said": [f"{line(message.text, 600)} (step {message.step})"] if message else [],
        "record": [
            f"{note.kind}: {line(note.text, 300)} ({line(note.author)}, step {note.step})"
            for note in history.decided
        ],
        "more": [f"outlast trace {history.job} {blamed.step}"] if blamed.step else [],
    }
    _print_fields(fields)


def print_bisect_progress(progress: BisectProgress) -> None:
    match progress.doing:
        case "checkout":
            print_notices([f"{count(progress.steps, 'step')} to choose from. Making a scratch checkout."])
        case "setup":
            print_notices([f"Setting up at step {progress.step}."])
        case "run":
            if sys.stderr.isatty():
                click.echo(click.style(f"Step {progress.step} ...\r", dim=True), nl=False, err=True)
        case "done":
            print_notices([_run(progress.runs[-1])])


def _run(run: BisectRun) -> str:
    text = f"Step {run.step} {VERDICTS[run.verdict]}"
    if run.verdict == "pass":
        return f"{text}."
    why = "out of time" if run.exit is None else f"exit {run.exit}"
    return f"{text} (the set-up: {why})." if run.setup else f"{text} ({why})."


def print_bisect_result(result: BisectResult) -> None:
    """If no step was found, the summary is left for the error."""
    output = [] if result.outcome == "passes" else literal(result.output).splitlines()
    if isinstance(result, BisectNotFound):
        _print_fields({"output": output})
        return
    click.echo(click.style(result.summary, bold=True))
    fields = {
        "step": [f"{result.step}  {line(result.title)}"],
        "agent": [line(result.agent)] if result.agent else [],
        "files": [line(", ".join(result.files))],
        "output": output,
    }
    _print_fields(fields)
    if result.drop:
        click.echo(f"To take it out and keep the later steps:\n  {result.drop}")
    click.echo(f"To retry from just before it:\n  {literal(result.retry)}")


def _print_fields(fields: dict[str, list[str]]) -> None:
    for name, lines in fields.items():
        for index, text in enumerate(lines):
            label = name if index == 0 else ""
            click.echo(f"  {click.style(f'{label:7}', dim=True)} {text}")
