"""Decides which paths a checkpoint covers. Git says what is tracked and what is ignored; we cache its answers."""

import os
import stat
from collections.abc import Collection, Container, Iterable
from contextlib import suppress

from ..core.checkpoint import GITLINK, Nested, Uncovered, path_text
from ..system.git import GitError, git
from . import git_queries
from .errors import WorkspaceError
from .files import Stamp, git_folder, read_if_exists, replace, stamp
from .index import IndexEntry
from .paths import folders_of, parents
from .repository import Repository


class Coverage:
    """Knows which keys are tracked and which are ignored.

    A key is a path, with a slash at the end if it is a folder: ignore rules tell the two apart.
    """

    def __init__(self, repository: Repository, copies: Collection[bytes]) -> None:
        self.tracked: set[bytes] = set()  # keys
        self.kept: set[bytes] = set()  # paths
        self._repository, self._root = repository, repository.root
        self._excludes = repository.trusted_dir + b"/excludes"
        self._copies = copies  # paths that count as ignored, whatever git says
        self._tracked_from: object = None
        self._links: set[bytes] = set()  # the index's submodules
        self._ignored: dict[bytes, bool] = {}
        self._rules: dict[bytes, Stamp] = {}  # each folder's .gitignore
        self._outer_rules: dict[bytes, Stamp] = {}  # the files beyond the worktree that hold or name rules
        self._nested: dict[bytes, tuple[Stamp, set[bytes]]] = {}  # a nested repository's index and keys

    def track(self, entries: list[IndexEntry]) -> set[bytes]:
        """Take the index's entries, and return the paths that joined or left."""
        if (entries, copies := set(self._copies)) == self._tracked_from:
            return set()
        self._tracked_from = entries, copies
        self._links = {entry.path for entry in entries if entry.mode == GITLINK}
        keys = (entry.path + b"/" if entry.mode == GITLINK else entry.path for entry in entries)
        previous, self.tracked = self.tracked, _with_folders(key for key in keys if key not in self._copies)
        return {key.rstrip(b"/") for key in previous ^ self.tracked}

    def clear_cache(self) -> None:
        self._ignored.clear()

    def changed_unwatched(self) -> bool:
        """Return whether something that no watch sees may have changed what is covered, and take that up."""
        if not self._outer_rules_changed():
            return self._nested_index_changed()
        excludes = self._exclude_files()
        self._outer_rules = {path: stamp(path) for path in (*excludes, *self._outer_rule_files())}
        replace(self._excludes, b"\n".join(read_if_exists(path) or b"" for path in excludes))
        self.clear_cache()
        return True

    def is_current(self) -> bool:
        """Return whether the rules beyond the worktree, and the nested repositories' indexes, are as last seen."""
        return not self._outer_rules_changed() and not self._nested_index_changed()

    def _outer_rules_changed(self) -> bool:
        return not self._outer_rules or any(stamp(path) != was for path, was in self._outer_rules.items())

    def _nested_index_changed(self) -> bool:
        return any(self._index_stamp(folder) != was for folder, (was, _) in self._nested.items())

    def enter_folder(self, folder: bytes, names: list[bytes]) -> None:
        """Note a folder's own rules and repository, before anything in it is judged."""
        rules = (
            _rules_stamp(os.path.join(self._root, folder, b".gitignore")) if b".gitignore" in names else None
        )
        if self._rules.setdefault(folder, rules) != rules:
            self._rules[folder] = rules
            self.clear_cache()
        if folder and b".git" in names:
            self._enter_repository(folder)
        else:
            self._nested.pop(folder, None)

    def retain(self, walked: Container[bytes]) -> None:
        """Drop the nested repositories whose folders are gone, or ignored."""
        self._nested = {folder: known for folder, known in self._nested.items() if folder in walked}

    @property
    def repositories(self) -> list[bytes]:
        return list(self._nested)

    @property
    def nested(self) -> tuple[Nested, ...]:
        """The folders whose files git does not commit. It takes no notice of a `.git` among files that it tracks."""
        folders = self._links | {folder for folder in self._nested if folder + b"/" not in self.tracked}
        return tuple(
            Nested(path_text(folder), "repository" if self._is_foreign(folder) else "submodule")
            for folder in sorted(folders)
        )

    def _is_foreign(self, folder: bytes) -> bool:
        modules = self._repository.git_dir + b"/modules/"
        return folder in self._nested and not os.path.realpath(git_folder(self._root + folder)).startswith(
            modules
        )

    def exclusions(self, keys: list[bytes]) -> list[Uncovered | None]:
        """Return, for each key, why it is not covered, or None if it is."""
        self._check_ignore([key for key in keys if key not in self._ignored])
        return [self._exclusion(key) for key in keys]

    def _exclusion(self, key: bytes) -> Uncovered | None:
        if key in self._copies:
            return "ignored"
        if not self._ignored[key]:
            return "kept" if key.rstrip(b"/") in self.kept else None
        above = parents(key.rstrip(b"/"))  # what a repository tracks does not keep its own folder covered
        inner = (self._nested[folder][1] for folder in above if folder in self._nested)
        return None if key in self.tracked or any(key in keys for keys in inner) else "ignored"

    def _check_ignore(self, keys: list[bytes]) -> None:
        if not keys:
            return
        paths = [key.rstrip(b"/") for key in keys]  # git sees for itself what is a folder
        setting = f"core.excludesFile={os.fsdecode(self._excludes)}"
        ignored = git_queries.ignored(self._repository.location, paths, setting)
        self._ignored.update((key, path in ignored) for key, path in zip(keys, paths, strict=True))

    def _enter_repository(self, folder: bytes) -> None:
        index = self._index_stamp(folder)
        if folder not in self._nested or self._nested[folder][0] != index:
            names: list[bytes] = []
            with suppress(GitError, OSError):  # a broken repository tracks nothing
                names = [entry.path for entry in self._repository.index_of(self._root + folder).entries()]
            self._nested[folder] = index, _with_folders(folder + b"/" + name for name in names)

    def _index_stamp(self, folder: bytes) -> Stamp:
        return stamp(git_folder(self._root + folder) + b"/index")

    def _exclude_files(self) -> list[bytes]:
        """Return the files of patterns that our git is given as one: the user's global one, and the job's own."""
        lookup = (
            "config",
            "--path",
            "--default",
            _settings_folder() + b"ignore",
            "--get",
            "core.excludesFile",
        )
        users = git(self._repository.location, *lookup).removesuffix(b"\n")
        return [os.path.join(self._root, users), self._repository.git_dir + b"/info/exclude"]

    def _outer_rule_files(self) -> list[bytes]:
        common = self._repository.common_dir
        settings = [_settings_folder() + b"config", os.path.expanduser(b"~/.gitconfig")]
        return [common + b"/info/exclude", common + b"/config", *settings]


def _settings_folder() -> bytes:
    return (os.environb.get(b"XDG_CONFIG_HOME") or os.path.expanduser(b"~/.config")) + b"/git/"


def _with_folders(keys: Iterable[bytes]) -> set[bytes]:
    found = set(keys)
    return found | {folder + b"/" for folder in folders_of(found)}


def _rules_stamp(path: bytes) -> Stamp:
    rules = stamp(path)
    with suppress(OSError):
        if rules is None and stat.S_ISFIFO(os.lstat(path).st_mode):
            raise WorkspaceError(f"{os.fsdecode(path)!r} is a named pipe, on which git would hang: remove it")
    return rules
