"""A job's change: what it would land, as one exact tree against its own base, and what is left out of that.

The worktree holds more than the change. Git's filters, a merge of the base, set-up, checks and the user's uncommitted
files all leave bytes there, so each path is judged by who last made it differ.
"""

import hashlib
import stat
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from ..protocol.types import LeftOut, LeftOutReason
from .caches import is_cache
from .checkpoint import Change, Entry, File, Maker, Nested


@dataclass(frozen=True)
class JobChange:
    base: str  # the commit that it is against: see `GitState.own_base`
    files: tuple[Change, ...] = ()  # by path. Each side is a File or None, and a submodule's commit is a File
    left_out: tuple[LeftOut, ...] = ()  # the job's work that cannot land
    # The user's uncommitted files that the job has taken over, as it took them. A landing replaces these alone.
    carried: tuple[Change, ...] = ()
    users_own: tuple[
        Change, ...
    ] = ()  # those of them that are no work of an adopted conversation's which lands
    byproducts: tuple[str, ...] = ()  # the files that are as a check left them
    from_base: tuple[str, ...] = ()  # the files that differ from the start only because the base has moved

    @cached_property
    def digest(self) -> str:
        """A name for the tree: the base with exactly these files changed."""
        files = [(change.path, as_in_git(change.after)) for change in self.files]
        return hashlib.sha256(ascii((self.base, files)).encode()).hexdigest()

    @property
    def is_empty(self) -> bool:
        return not self.files and not self.left_out

    @property
    def paths(self) -> list[str]:
        return [change.path for change in self.files]


class Write(NamedTuple):
    """One checkpoint's change to a path."""

    made_by: Maker
    before: Entry
    after: Entry
    initial: bool  # it was found in the new worktree
    demanded: bool = (
        False  # by a check that failed and named the path, as `make generate && git diff --exit-code` does
    )


class PathHistory(NamedTuple):
    path: str
    at_start: Entry  # in the commit that the job started from
    now: Entry
    by_others: Sequence[Write] = ()  # oldest first: all but the job's own, and those that a rewind has undone
    by_editor: bool = False  # it is ignored, and an agent's editing tool made it
    committed: Entry = None  # it is over the size limit, and HEAD has this in place of the base's file


def work_out(
    base: str, histories: Iterable[PathHistory], in_git: Mapping[str, Change], nested: Sequence[Nested]
) -> JobChange:
    """`in_git` is how the base differs from the commit that the job started from."""
    by_path = {path: PathHistory(path, old, old) for path, old, _ in in_git.values()}
    by_path |= {history.path: history for history in histories}
    kinds = dict(nested)
    files: list[Change] = []
    left_out: set[LeftOut] = set()
    byproducts: list[str] = []
    gone: list[Change] = []  # what others have deleted
    from_base: list[str] = []
    for path, history in sorted(by_path.items()):
        moved = in_git.get(path)
        in_base = moved.after if moved else history.at_start
        maker, now = _maker_of(history, in_base, moved=bool(moved)), history.committed or history.now
        if maker == "command" and isinstance(now, File):
            byproducts.append(path)
        if maker == "base" and moved:
            from_base.append(path)
        if maker != "job":
            if now is None and isinstance(in_base, File):
                gone.append(Change(path, _before(history, in_base, moved=bool(moved)), None))
            continue
        if inside := _repository_around(path, kinds):
            left_out.add(inside)
            continue
        if isinstance(now, str):
            left_out.update(_uncovered(history))
            now = None if now == "ignored" else in_base  # to stop tracking a file is to delete it from git
        if as_in_git(now) != as_in_git(in_base):
            files.append(Change(path, _before(history, in_base, moved=bool(moved)), now))
    files = sorted([*files, *_displaced(gone, files)])
    changed = {change.path for change in files}
    adopted = _taken(by_path.values(), "conversation")
    dirty = [each for each in _taken(by_path.values(), "checkout") if each.path in changed]
    return JobChange(
        base,
        tuple(files),
        tuple(sorted(left_out)),
        carried=(*dirty, *adopted),
        users_own=(*dirty, *(each for each in adopted if each.path not in changed)),
        byproducts=tuple(byproducts),
        from_base=tuple(from_base),
    )


def with_submodules(change: JobChange, links: Sequence[Change]) -> JobChange:
    """Add the submodules that are at another commit than in the base. That is why their files differ."""
    moved = {link.path for link in links}
    files = [*(each for each in change.files if each.path not in moved), *links]
    left_out = tuple(each for each in change.left_out if each.path not in moved)
    return replace(change, files=tuple(sorted(files)), left_out=left_out)


def as_in_git(entry: Entry) -> Entry:
    """The entry with only as much of its mode as a commit holds."""
    if not isinstance(entry, File) or not stat.S_ISREG(entry.mode):
        return entry
    return File(0o100755 if entry.mode & stat.S_IXUSR else 0o100644, entry.blob)


def _maker_of(history: PathHistory, in_base: Entry, *, moved: bool) -> Maker:
    """Whose doing it is that the path is as it is.

    What others make of the job's own version, as a formatter does, is still the job's. And to put back what others had
    left, as `git stash pop` does, does not make it the job's.
    """
    theirs: dict[Entry, Maker] = {as_in_git(history.at_start): "base"}
    for write in history.by_others:
        maker, untouched = write.made_by, as_in_git(write.before) in (*theirs, as_in_git(in_base))
        if maker in ("base", "merge") and not write.initial:
            theirs.clear()  # to go back to an earlier base's version is a change
        if write.demanded and in_base:  # that check could never pass without it
            continue
        if maker == "base" or (untouched and maker in ("setup", "command", "checkout")):
            theirs[as_in_git(write.after)] = maker
    if moved and all(write.initial or write.made_by != "base" for write in history.by_others):
        theirs = {entry: maker for entry, maker in theirs.items() if maker != "base"}  # the agent moved it
    theirs[as_in_git(in_base)] = "base"
    return theirs.get(as_in_git(history.now), "job")


def _before(history: PathHistory, in_base: Entry, *, moved: bool) -> File | None:
    """The base's file. Where git's filters wrote it otherwise, as with line ends, it is as they wrote it."""
    if not isinstance(in_base, File):
        return None
    checked_out = (write.after for write in history.by_others if write.initial and write.made_by == "base")
    found = None if moved else next(checked_out, None)
    return found if isinstance(found, File) else in_base


def _displaced(gone: Sequence[Change], files: Sequence[Change]) -> list[Change]:
    """The deletions that the job's files need: of a file where they have a folder, or the reverse."""
    written = {change.path for change in files if change.after} if gone else set[str]()
    folders = {folder for path in written for folder in _folders_above(path)}
    return [each for each in gone if each.path in folders or written.intersection(_folders_above(each.path))]


def _folders_above(path: str) -> list[str]:
    """The outermost first."""
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts))]


def _repository_around(path: str, kinds: Mapping[str, LeftOutReason]) -> LeftOut | None:
    """The outermost repository that a path lies in. Its files are no part of the job's repository."""
    folders = _folders_above(path) if kinds else ()
    return next((LeftOut(folder, kinds[folder]) for folder in folders if folder in kinds), None)


def _uncovered(history: PathHistory) -> list[LeftOut]:
    match history.now:
        case "ignored" | "kept" if not is_cache(history.path, by_editor=history.by_editor):
            return [LeftOut(history.path, "ignored")]
        case "large" | "unreadable":
            return [LeftOut(history.path, history.now)]
        case _:  # there is nothing in it to lose
            return []


def _taken(histories: Iterable[PathHistory], maker: Maker) -> list[Change]:
    return [
        Change(history.path, write.before, write.after)
        for history in histories
        for write in history.by_others
        if write.made_by == maker
    ]
