"""From a line in the user's checkout to the landed job that wrote it. Git finds the commit, and `blame.py` the step."""

import os
import re
from typing import NamedTuple

from ..core.checkpoint import path_text
from ..protocol.insight import LineHistory
from ..protocol.text import headline
from ..protocol.types import Refusal
from ..store import diffs, jobs
from ..store.change import change_at
from ..store.reader import Reader
from ..system.git import GitError, git
from . import blame


class Committed(NamedTuple):
    """A line, as the commit that brought it had it."""

    commit: str
    subject: str
    path: str
    line: int
    text: str


def blame_line(reader: Reader, typed: str, folder: str) -> LineHistory:
    """`typed` is PATH:LINE, from `folder`."""
    place = re.fullmatch(r"(.+?):(\d{1,15})(?::\d+)?:?", typed, re.DOTALL)
    if not place:
        raise Refusal(f"Give a line, as in `outlast blame {typed}:12`, or name a job for a whole file.")
    found = _committed(folder, place[1], int(place[2]))
    histories = (_in_job(reader, job, found) for job in _landed_with(reader, folder, found.commit))
    if history := next((each for each in histories if each and each.blamed.origin != "base"), None):
        return history
    raise Refusal(
        f"No job on record wrote {typed}. It is from commit {found.commit[:8]}: {headline(found.subject)}"
    )


def _committed(folder: str, path: str, line: int) -> Committed:
    words = ("blame", "--porcelain", "--no-textconv", f"-L{line},{line}", "--", os.fsencode(path))
    try:
        first, *headers, text = git(folder, *words, settings=["core.quotePath=false"]).split(b"\n")[:-1]
    except GitError as error:
        raise Refusal(
            f"Cannot blame {path}:{line} here ({error}). Name a job, if it has not landed."
        ) from None
    commit, number, *_ = first.decode().split()
    if not commit.strip("0"):
        raise Refusal(f"{path}:{line} is not committed, so no job has landed it.")
    facts = {name: value for name, _, value in (header.partition(b" ") for header in headers)}
    name = facts[b"filename"]
    if name.startswith(b'"'):  # as a string in C
        name = name[1:-1].decode("unicode_escape").encode("latin-1")
    subject, line_text = (each.decode(errors="backslashreplace") for each in (facts[b"summary"], text[1:]))
    return Committed(commit, subject, path_text(name), int(number), line_text.removesuffix("\r"))


def _landed_with(reader: Reader, folder: str, commit: str) -> list[int]:
    """The jobs whose landing brought a commit. One that kept its agent's commits is known by the last of them.

    A split job's parts land in its commit, and come first: it is they that wrote the lines.
    """
    landed = jobs.by_landed_commit(reader)
    later = (
        []
        if commit in landed
        else git(folder, "rev-list", "--ancestry-path", f"{commit}..HEAD").decode().split()
    )
    landing = next((each for each in (commit, *reversed(later)) if each in landed), None)
    if landing is None:
        return []
    if landing != commit and not git(
        folder, "rev-list", "-1", commit, f"^{change_at(reader, landed[landing][0]).base}"
    ):
        return []  # the job built on that commit
    return landed[landing][::-1]


def _in_job(reader: Reader, job: int, found: Committed) -> LineHistory | None:
    """A part's file is not the whole's, so the line is the nearest one that reads the same."""
    reader.require_checkpoints(job)
    if found.path not in change_at(reader, job).paths:
        return None
    lines = blame.lines_at(reader, job, found.path, reader.latest(job))
    sought = diffs.mask(reader, job)(found.text)
    same = [number for number, text in enumerate(lines, 1) if text == sought]
    nearest = min(same, key=lambda number: abs(number - found.line), default=None)
    return blame.blame_line(reader, job, found.path, nearest) if nearest else None
