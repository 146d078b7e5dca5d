"""A backlog, which becomes one job for each task: the items of a Markdown list, or the task files in a folder."""

import re
from dataclasses import replace
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

from ..protocol.task_file import read_task
from ..protocol.text import unicode
from ..protocol.types import TASK_LIMIT, Refusal, job_numbers, require_size
from . import new_job
from .client import EXPECTED_ERRORS, Client, Sent, describe_error

MOST_TASKS = 200
SUFFIXES = (".md", ".markdown", ".txt")
ITEM = re.compile(r"( *)(?:[-*+]|\d{1,9}[.)])(?: +|$)(?:\[([ xX])\](?: +|$))?(.*)")
FENCE = re.compile(r" *(```|~~~)")
HEADING_OR_RULE = re.compile(r" {0,3}(#{1,6}( .*)?|([-*_])( *\3){2,} *)")
NO_TASKS = re.compile(r"\A---\n.*?\n---\n|^ *<!--.*?-->", re.DOTALL | re.MULTILINE)  # front matter, comments


class Task(NamedTuple):
    goal: str
    file: str | None = None  # that holds this task alone


def read(path: Path) -> list[Task]:
    """Refuses the whole backlog if any of its tasks cannot be used."""
    tasks = _from_folder(path) if path.is_dir() else _from_list(path)
    for task in tasks:
        require_size(TASK_LIMIT, f"task in {task.file or path}", unicode(task.goal))
    return tasks


def start(client: Client, folder: Path, options: new_job.JobOptions, tasks: list[Task]) -> Sent:
    jobs: list[int] = []
    notices: list[str] = []
    for index, task in enumerate(tasks):
        try:
            sent = new_job.start(client, folder, replace(options, goal=task.goal, file=task.file))
        except EXPECTED_ERRORS as error:
            if not jobs:
                raise
            made = (
                f"Task {index + 1} and those after it were not started. The others are {job_numbers(jobs)}."
            )
            raise Refusal(f"{describe_error(error)} {made}") from None
        jobs += sent.jobs
        notices += sent.notices
    return Sent(jobs, list(dict.fromkeys(notices)))


def list_items(text: str) -> list[str]:
    """The outermost items that are not ticked, each with the lines that belong to it."""
    items: list[tuple[bool, str, list[str]]] = []
    indent: int | None = None  # of the item that is open
    fenced = after_blank = False
    for line in NO_TASKS.sub("", text).splitlines():
        line = re.sub(r"^[ \t]+", lambda space: space[0].expandtabs(4), line).rstrip()
        depth, item = len(line) - len(line.lstrip(" ")), ITEM.fullmatch(line)
        inside = indent is not None and (fenced or not line or depth >= indent + 2)
        if not inside and not fenced and HEADING_OR_RULE.fullmatch(line):
            indent = None
        elif item and not inside and not fenced:
            indent = depth
            items.append((item[2] in ("x", "X"), item[3], []))
        elif inside or (indent is not None and not after_blank):  # a line may run on with no indent
            items[-1][2].append(line)
        else:
            indent = None
        fenced ^= bool(FENCE.match(line))
        after_blank = not line
    tasks = (
        "\n".join([first, dedent("\n".join(rest))]).strip() for ticked, first, rest in items if not ticked
    )
    return [task for task in tasks if task]


def _from_list(path: Path) -> list[Task]:
    items = list_items(require_size(TASK_LIMIT, f"list in {path}", read_task(path)))
    if not items:
        raise Refusal(
            f"{path} has no open item. Begin each task with `- `; an item with `[x]` is passed over."
        )
    _require_few(path, len(items))
    return [Task(item) for item in items]


def _from_folder(folder: Path) -> list[Task]:
    files = [
        file
        for file in folder.iterdir()
        if file.suffix.lower() in SUFFIXES
        and file.stem.lower() != "readme"
        and file.name[0] != "."
        and file.is_file()
    ]
    if not files:
        raise Refusal(f"{folder} has no task file. Their names end in {', '.join(SUFFIXES)}.")
    _require_few(folder, len(files))
    return [Task(read_task(file), str(file.absolute())) for file in sorted(files, key=_natural_order)]


def _natural_order(file: Path) -> str:
    """2.md comes before 10.md."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.name.casefold())


def _require_few(path: Path, tasks: int) -> None:
    if tasks > MOST_TASKS:
        raise Refusal(
            f"{path} has {tasks:,} tasks, and {MOST_TASKS} is the most at once. Start it in pieces."
        )
