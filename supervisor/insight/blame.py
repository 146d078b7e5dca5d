"""The step and the agent that wrote a line, and what the agent had said and decided by then."""

import posixpath
import re
from typing import NamedTuple

from ..core.checkpoint import Entry, File, path_bytes
from ..protocol.insight import AgentMessage, BlamedLine, LineHistory, LineOrigin
from ..protocol.types import CUT_TITLE, Refusal, Step
from ..store import diffs, file_history
from ..store.change import change_at
from ..store.file_history import FileEdit
from ..store.reader import Reader
from ..system.git import GitError, git
from ..system.masked_lines import masked_lines
from . import paths
from .authorship import Authorship

REASONS = ("decision", "assumption", "abandoned", "feedback")
MOST_REASONS = 5


class Author(NamedTuple):
    """Who made an edit."""

    step: int
    origin: LineOrigin
    agent: str | None = None
    model: str | None = None

    def of_line(self, line: int, text: str) -> BlamedLine:
        return BlamedLine(
            line=line, text=text, step=self.step, origin=self.origin, agent=self.agent, model=self.model
        )


def locate(
    reader: Reader, job: int, typed: str, folder: str, at: int | None = None
) -> tuple[str, int | None]:
    """The path and the line, if any, that PATH[:LINE[:COLUMN]] means to someone who stands in `folder`."""
    reader.require_checkpoints(job)
    step = reader.resolve(job, at)
    numbered = (re.fullmatch(rf"(.+):(\d{{1,15}}){column}:?", typed, re.DOTALL) for column in (r":\d+", ""))
    meanings = [(each[1], int(each[2])) for each in numbered if each]
    found = [
        (path, line)
        for name, line in [*meanings, (typed, None)]
        for path in paths.candidates(reader, name, folder)
    ]
    if not found:
        raise Refusal(f"{typed} is outside job {job}'s repository. Give the path from the repository's top.")
    if present := next((each for each in found if _entry(reader, job, each[0], step)), None):
        return present
    # Lists show a changed file by its last parts, which will do if no other has them.
    changed = change_at(reader, job, step).paths
    for name, line in [*meanings, (typed, None)]:
        ending_so = [path for path in changed if path.endswith(f"/{name}")]
        if len(ending_so) == 1 and _entry(reader, job, ending_so[0], step):
            return ending_so[0], line
    return found[0]


def blame_file(reader: Reader, job: int, path: str, at: int | None = None) -> list[BlamedLine]:
    """Who wrote each line of a file. `path` is from the top of the repository."""
    step = reader.resolve(job, at)
    lines = lines_at(reader, job, path, step)
    writers = Authorship(reader, job, step).writers(path, list(range(len(lines))))
    authors = {edit: _author(reader, job, edit) for edit in {None, *writers.values()}}
    return [authors[writers.get(index)].of_line(index + 1, text) for index, text in enumerate(lines)]


def blame_line(reader: Reader, job: int, path: str, line: int, at: int | None = None) -> LineHistory:
    """Who wrote one line of a file, and why."""
    step = reader.resolve(job, at)
    lines = lines_at(reader, job, path, step)
    if not 1 <= line <= len(lines):
        raise Refusal(f"{path} has no line {line} at step {step}: it has {len(lines)}. Count from 1.")
    edit = Authorship(reader, job, step).writers(path, [line - 1]).get(line - 1)
    author = _author(reader, job, edit)
    writing = reader.step(job, author.step)
    notes = reader.notes(job, author.step) if author.agent else []
    reasons = [note for note in notes if note.kind in REASONS]
    return LineHistory(
        job=job,
        path=path,
        blamed=author.of_line(line, lines[line - 1]),
        written_as=edit.path if edit else path,
        title=writing.title,
        at=writing.at,
        shared=writing.shared,
        last_message=_last_message(reader, job, author),
        decided=tuple(reasons[-MOST_REASONS:]),
    )


def _author(reader: Reader, job: int, edit: FileEdit | None) -> Author:
    if not edit or not edit.own:
        return Author(edit.step if edit else 0, "base")
    step, attempt = reader.step(job, edit.step), file_history.attempt_at(reader, job, edit.step)
    if agent := step.agent or (attempt.agent if attempt else None):
        calls = file_history.calls_during(reader, job, step.step, attempt) if attempt else None
        if calls is not None and not any(_could_write(call, edit.path) for call in calls):
            return Author(step.step, "unknown")  # a person, or a program that the agent left running
        state = reader.state(job, step.step)
        return Author(step.step, "agent", agent, state.model if state.agent == agent else None)
    by_hand = step.step == 0 or step.subkind == "drop" or (step.kind == "files" and not attempt)
    return Author(step.step, "person" if by_hand else "command")


def _could_write(call: Step, path: str) -> bool:
    if call.tool != "edit":
        return call.tool not in ("read", "search", "fetch")
    # An edit's title lists its paths, which may be from the agent's own folder.
    named = (posixpath.normpath(f"/{each}") for each in call.title.split(", "))
    after_last_comma = path.rpartition(", ")[2]
    return len(call.title) >= CUT_TITLE or f"/{after_last_comma}".endswith(tuple(named))


def _last_message(reader: Reader, job: int, author: Author) -> AgentMessage | None:
    found = file_history.last_message(reader, job, author.step, author.agent) if author.agent else None
    return AgentMessage(found.step, reader.texts(job, found.step)[0]) if found else None


def lines_at(reader: Reader, job: int, path: str, step: int) -> list[str]:
    entry = _entry(reader, job, path, step)
    if entry is None:
        raise Refusal(
            f"Job {job} has no file {path or '.'} at step {step}. "
            f"`outlast diff {job} --stat` lists the files that it changed."
        )
    if not isinstance(entry, File):
        raise Refusal(f"{path} is not checkpointed ({entry}), so its lines have no history.")
    content = dict(diffs.contents(reader, job, [entry.blob]))[entry.blob]
    if b"\0" in content[:8000]:
        raise Refusal(f"{path} is not text. `outlast search --job {job} --file PATH` lists who changed it.")
    return list(masked_lines(content, diffs.mask(reader, job)))


def _entry(reader: Reader, job: int, path: str, step: int) -> Entry:
    checkpoint, row = reader.checkpoint(job, step), reader.row(job)
    if checkpoint and path in checkpoint.paths:
        return checkpoint.paths[path]
    try:
        listed = git(row.repo, "ls-tree", "-z", row.base, "--", b":(literal)./" + path_bytes(path))
    except (GitError, OSError) as error:
        raise Refusal(
            f"Cannot read job {job}'s base ({error}). It needs the repository at {row.repo}."
        ) from None
    found = re.fullmatch(rb"(\d+) blob (\w+)\t" + re.escape(path_bytes(path)) + rb"\0", listed)
    return File(int(found[1], 8), found[2].decode()) if found else None
