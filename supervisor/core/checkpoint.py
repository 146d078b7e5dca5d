"""A checkpoint is the job's base commit plus the paths that differ from it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ..protocol.text import headline

# `kept` was ignored until a restore took the rule away; `special` is a socket, pipe or device;
# `filtered` is over the size limit, and just as a filter such as Git LFS writes the base's file.
Uncovered = Literal["ignored", "kept", "large", "filtered", "special", "unreadable"]
GAPS: tuple[Uncovered, ...] = ("large", "unreadable")
LARGE: tuple[Uncovered, ...] = ("large", "filtered")
GITLINK = 0o160000  # the mode of a submodule's commit

# Who changed a path:
#   job           its agents, and people who edit its worktree
#   base          git's checkout of the base, a sync, or the job that it comes after
#   merge         a sync, where the result is not the base's file, as when a file that the job changed was renamed
#   setup         the set-up command, the copying of ignored files, or the post-checkout hook
#   command       a check, or a hook of the landing commit
#   conversation  an adopted conversation, in the user's checkout
#   checkout      the user, whose other uncommitted files the job took
Maker = Literal["job", "base", "merge", "setup", "command", "conversation", "checkout"]
MAKERS: dict[str, Maker] = {"setup": "setup", "check": "command", "land": "command"}  # by kind of attempt


class File(NamedTuple):
    mode: int  # st_mode of a regular file, or 0o120000 for a symlink
    blob: str  # git's id for the raw bytes; the store has them unless the base commit does


# What stands at a path. None is nothing; an uncovered path may be a folder, and then hides all under it.
Entry = File | Uncovered | None


class Change(NamedTuple):
    path: str
    before: Entry
    after: Entry

    @property
    def visible(self) -> bool:
        """Whether a file that git has or could have is involved, as opposed to a cache folder coming or going."""
        if self.before == "filtered" or (self.before, self.after) == ("large", None):
            return True
        return isinstance(self.before, File) or isinstance(self.after, File)


class Nested(NamedTuple):
    """A folder that is another repository, so that no commit of the job's has its files."""

    path: str
    kind: Literal["submodule", "repository"]


@dataclass(frozen=True)
class GitState:
    head: str
    blob: str | None = None  # the staged changes and any merge or rebase in progress; None if there are none
    pins: tuple[str, ...] = ()  # the git objects that this needs, which the job's pin holds
    # The commit that the job's change is against: `start`, moved on by each sync. None is the plan's base.
    own_base: str | None = None
    start: str | None = None  # the work of the job that it comes after. None is the plan's base
    nested: tuple[Nested, ...] = ()


@dataclass
class Checkpoint:
    git: GitState
    paths: dict[str, Entry] = field(default_factory=dict[str, Entry])  # a path not here is as in the base


@dataclass(frozen=True)
class Delta:
    """What one look at the worktree found to be new."""

    changes: tuple[Change, ...] = ()
    git: GitState | None = None  # None if unchanged

    def __bool__(self) -> bool:
        return bool(self.changes or self.git)


@dataclass(frozen=True)
class JobPaths:
    """Where a job's files live."""

    repo: str  # the user's checkout
    base: str
    branch: str
    worktree: str
    folder: str  # the job's own, outside the worktree: caches, and aside/
    uid: str
    file_limit: int  # bytes
    common_dir: str = ""  # the git folder that the repository's checkouts share; release 0.2 did not note it

    @property
    def trash(self) -> str:
        """Where a worktree waits to be deleted. All jobs of a state folder share it."""
        return f"{self.folder.rsplit('/', 2)[0]}/trash"

    @property
    def git_folder(self) -> str:
        """The job's own git folder. Its programs can write there."""
        return f"{self.folder}/git"

    @property
    def installs(self) -> str:
        """Where the Python packages go that the job installs. Its programs can write there too."""
        return f"{self.folder}/installs"


def net(changes: Iterable[Change]) -> list[Change]:
    """Merge a run of changes, oldest first, into one for each path that ends up different."""
    merged: dict[str, Change] = {}
    for change in changes:
        merged[change.path] = merged.get(change.path, change)._replace(after=change.after)
    return sorted(change for change in merged.values() if change.before != change.after)


def list_paths(changes: Iterable[Change]) -> str:
    """On one line, for a message."""
    return headline(", ".join(change.path for change in changes))


def path_text(raw: bytes) -> str:
    r"""A path as valid Unicode, which JSON and SQLite need: a stray byte is `\xNN`, a backslash is doubled."""
    return raw.replace(b"\\", b"\\\\").decode(errors="backslashreplace")


def path_bytes(text: str) -> bytes:
    return re.sub(
        rb"\\(?:\\|x(..))",
        lambda found: bytes.fromhex(found[1].decode()) if found[1] else b"\\",
        text.encode(),
    )
