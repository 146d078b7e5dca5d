"""The agent's tools, as commands. Inside an attempt they go to its worker, as the MCP tools do."""

import os
import shlex
from pathlib import Path
from typing import get_args

import click

from ...supervisor.client import own_job
from ...supervisor.protocol.commands import AddLesson, Tell
from ...supervisor.protocol.types import Json, NoteKind, Refusal, Verdict
from . import options
from .options import FREE_TEXT
from .output import print_json, print_text
from .sending import send, send_and_show

for_job = click.option("--job", type=int, metavar="JOB", help="For people: the job that it is about.")


@click.command(context_settings=FREE_TEXT)
@click.argument("kind", type=click.Choice(get_args(NoteKind), case_sensitive=False), metavar="KIND")
@click.argument("text", nargs=-1, required=True)
@for_job
@options.as_json
@options.yes
def note(kind: NoteKind, text: tuple[str, ...], job: int | None, as_json: bool) -> None:
    """Add to the record.

    KIND is decision, assumption, abandoned, done, next, artifact or lesson; people may also give feedback.
    A lesson is about the repository, and later jobs are told it.
    """
    if kind == "lesson" and job is None and not own_job.inside_a_job():
        _add_lesson(" ".join(text), as_json)
        return
    # An agent that names its own job is still the agent, and does not speak for a person.
    if job is None or own_job.is_own_job(job):
        _use("note", {"kind": kind, "text": " ".join(text)}, as_json, takes_job=True)
    else:
        send_and_show(Tell(job=job, kind=kind, text=" ".join(text)), as_json)


@click.command(context_settings=FREE_TEXT)
@click.argument("text", nargs=-1, required=True)
@click.option("--write", metavar="PATH", default="", help="Ask for write access to this. TEXT is the reason.")
@options.as_json
@options.yes
def ask(text: tuple[str, ...], write: str, as_json: bool) -> None:
    """Ask the owner a question, and print the answer."""
    path = os.path.abspath(os.path.expanduser(write)) if write else ""
    _use("ask", {"question": " ".join(text), "write": path}, as_json)


@click.command()
@click.argument("key")
@click.argument("command", nargs=-1, required=True, metavar="-- CMD...")
@options.as_json
@options.yes
def effect(key: str, command: tuple[str, ...], as_json: bool) -> None:
    """Run a command outside the sandbox, at most once.

    One word is shell text. A KEY that is done prints what it printed then.
    """
    text = command[0] if len(command) == 1 else shlex.join(command)
    # It runs at the top of the worktree, which is the folder with a `.git`.
    if not os.path.exists(".git"):
        text = f"cd {shlex.quote(os.getcwd())} && {text}"
    _use("effect", {"key": key, "command": text}, as_json)


@click.command(context_settings=FREE_TEXT)
@click.argument("verdict", type=click.Choice(get_args(Verdict), case_sensitive=False))
@click.argument("text", nargs=-1, required=True)
@click.option("--message", default="", metavar="TEXT", help="The commit message for the job's whole change.")
@options.as_json
@options.yes
def report(verdict: str, text: tuple[str, ...], message: str, as_json: bool) -> None:
    """End the stage with a verdict and a summary."""
    _use("report", {"verdict": verdict, "summary": " ".join(text), "message": message}, as_json)


@click.command(context_settings=FREE_TEXT)
@click.argument("key")
@click.argument("title")
@click.argument("task")
@click.option("--after", multiple=True, metavar="KEY", help="A part whose work it needs. Repeatable.")
@options.as_json
@options.yes
def propose(key: str, title: str, task: str, after: tuple[str, ...], as_json: bool) -> None:
    """Propose one part of a split job's plan."""
    _use("propose", {"key": key, "title": title, "task": task, "after": list(after)}, as_json)


@click.command(context_settings=FREE_TEXT)
@click.argument("query", nargs=-1, required=True)
@for_job
@options.as_json
def recall(query: tuple[str, ...], job: int | None, as_json: bool) -> None:
    """Search the steps, notes and lessons of a job and its repository's others.

    "step 12" or "job 3 step 12" fetches one step.
    """
    if job is None or own_job.is_own_job(job):
        _use("recall", {"query": " ".join(query)}, as_json, takes_job=True)
        return
    with options.client().snapshot() as snapshot:
        print_text(snapshot.recall(job, " ".join(query)), as_json)


def _add_lesson(text: str, as_json: bool) -> None:
    from ...supervisor.client.new_job import repository_of

    repo = repository_of(Path.cwd())
    send(AddLesson(repo=repo, text=text))
    with options.client().snapshot() as snapshot:
        known = snapshot.lessons(repo)
    lesson = next((each for each in known if each.text == text.strip()), known[-1])
    if as_json:
        print_json(lesson)
    else:
        click.echo(f"Kept as lesson {lesson.id}. `outlast lessons` lists them all.")


def _use(tool: str, arguments: Json, as_json: bool, *, takes_job: bool = False) -> None:
    """Call a tool and print its answer. `takes_job` says that a person can use the command too, with --job."""
    if not own_job.inside_a_job():
        fix = "Let an agent run it, or add --job JOB." if takes_job else "Let an agent run it."
        raise Refusal(f"`{tool}` is for agents, and this is not inside a job. {fix}")
    print_text(own_job.call_tool(tool, arguments), as_json)
