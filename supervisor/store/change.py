"""Gathers the facts from which `core.change` works out a job's change. All that shows, judges or lands it asks here."""

import time
from collections import defaultdict
from contextlib import suppress
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING

from ..core import change
from ..core.change import JobChange, PathHistory, Write
from ..core.checkpoint import GITLINK, MAKERS, Change, File, GitState, path_text
from ..core.lineage import contains
from ..system.git import GitError, git
from .reader import Reader, parse_entry

if TYPE_CHECKING:  # `diff` reads no events, and should not pay for importing them
    from ..core.job import Job


def change_at(reader: Reader, job: int, at: int | None = None) -> JobChange:
    """The job's change at a step. None is the latest."""
    row = reader.row(job)
    at = row.step if at is None else at
    state = reader.git_state(job, at)
    if state is None:
        return JobChange(row.base)
    base, histories = state.own_base or row.base, _histories(reader, job, at)
    moved: dict[str, Change] = {}
    submodules: list[Change] = []
    with suppress(GitError, OSError):  # without its repository a job cannot land, but it can still be shown
        moved = {each.path: each for each in differences(row.repo, row.base, base) if not _is_link(each)}
        if any(history.now == "large" for history in histories):
            histories = _with_commits(histories, differences(row.repo, base, state.head))
        if state.nested or any(history.path == ".gitmodules" for history in histories):
            submodules = _moved_submodules(row.repo, base, state)
    return change.with_submodules(change.work_out(base, histories, moved, state.nested), submodules)


def changed_since_landing(reader: Reader, job: "Job") -> list[Change]:
    """What was saved in the worktree too late to land."""
    return [] if job.landed_at is None else reader.changes(job.id, job.landed_at, job.step)


def changed_by_agents(reader: Reader, job: int, after: int = 0) -> list[Change]:
    """What `protect` judges. A file that an agent only took from the base, by a merge of its own, is no such change."""
    found = reader.changes_by_agents(job, after)
    from_base = set(change_at(reader, job).from_base if found else ())
    return [each for each in found if each.path not in from_base]


def command_times(reader: Reader, job: int) -> list[tuple[float, float]]:
    """When no agent can have written a file: before the first attempt, and while set-up or a check ran."""
    sql = """SELECT attempts.kind, at, ended_at FROM attempts
        JOIN steps ON steps.job = attempts.job AND step = first_step
        WHERE attempts.job = ? AND NOT inherited ORDER BY first_step"""
    attempts = reader.db.execute(sql, (job,)).fetchall()
    ran = [(start, end) for kind, start, end in attempts if kind in MAKERS and end]
    return [(0, attempts[0]["at"] if attempts else time.time()), *ran]


def _histories(reader: Reader, job: int, at: int) -> list[PathHistory]:
    live = reader.lineage(job, at)
    sql = """SELECT path, step, made_by, before, after FROM changes INDEXED BY changes_by_others
        WHERE job = ? AND step <= ? AND made_by != 'job' ORDER BY step"""
    by_others = defaultdict[str, list[Write]](list)
    complaint = cache(partial(_complaint, reader, job))
    for path, step, made_by, before, after in reader.db.execute(sql, (job, at)):
        if contains(live, step):
            demanded = made_by == "command" and path in complaint(step)
            by_others[path].append(
                Write(made_by, parse_entry(before), parse_entry(after), step == 0, demanded)
            )
    return [
        PathHistory(
            path, first, last, by_others[path], last == "ignored" and _by_editor(reader, job, at, path)
        )
        for path, first, last in reader.first_and_last(job, at)
    ]


def _with_commits(histories: list[PathHistory], committed: list[Change]) -> list[PathHistory]:
    """No checkpoint has the bytes of a large file, but a commit may."""
    files = {each.path: each.after for each in committed}
    return [
        each._replace(committed=files.get(each.path)) if each.now == "large" else each for each in histories
    ]


def _complaint(reader: Reader, job: int, step: int) -> str:
    """The output of a step that failed."""
    sql = "SELECT status = 'failed' FROM steps WHERE job = ? AND step = ?"
    return reader.texts(job, step)[1] if reader.db.execute(sql, (job, step)).fetchone()[0] else ""


def _by_editor(reader: Reader, job: int, at: int, path: str) -> bool:
    sql = """SELECT tool = 'edit' AND instr(title, path) FROM changes INDEXED BY changes_by_path
        JOIN steps USING (job, step) WHERE job = ? AND path = ? AND step <= ? ORDER BY step DESC LIMIT 1"""
    return bool(reader.db.execute(sql, (job, path, at)).fetchone()[0])


def _moved_submodules(repo: str, base: str, state: GitState) -> list[Change]:
    """Checkpoints have a submodule's files, and only a commit has the link to it."""
    foreign = {path for path, kind in state.nested if kind == "repository"}
    return [
        each for each in differences(repo, base, state.head) if _is_link(each) and each.path not in foreign
    ]


def _is_link(found: Change) -> bool:
    return any(isinstance(entry, File) and entry.mode == GITLINK for entry in found[1:])


@lru_cache(8)
def differences(repo: str, old: str, new: str) -> list[Change]:
    if old == new:
        return []
    fields = git(repo, "diff-tree", "-r", "-z", "--ignore-submodules=none", old, new, "--").split(b"\0")
    found: list[Change] = []
    for header, path in zip(fields[::2], fields[1::2], strict=False):
        words = header[1:].decode().split()
        sides = (File(int(words[n], 8), words[n + 2]) if int(words[n], 8) else None for n in (0, 1))
        found.append(Change(path_text(path), *sides))
    return found
