"""A worktree's submodules: clones of its own, in its own git folder, as git lays them out.

`git submodule update` would obey the config of the job, go to the network for what is on this
disk, and refuse a folder that a checkpoint has filled. Git runs in a clone only once that is disarmed.
"""

import glob
import os
import re
from collections.abc import Container, Iterator
from contextlib import suppress
from typing import NamedTuple

from ..core.checkpoint import GITLINK
from ..system.git import GitError, Where, git
from .files import git_folder, write
from .folders import blocking_parent, copy_atomically, is_folder, remove_tree
from .paths import format_paths
from .repository import Repository
from .restore import Restorer
from .submodule_guard import disarm, disarm_all, git_folders_under

FETCHED_REFS = "refs/outlast/"  # in a submodule: each commit that we brought from elsewhere
LOCAL = {"GIT_ALLOW_PROTOCOL": "file"}
REMOTE = {"GIT_PROTOCOL_FROM_USER": "0"}  # the address is the repository's word, not the user's


class Submodule(NamedTuple):
    path: bytes  # from the top of the worktree
    commit: str
    git_dir: bytes
    copies: list[bytes]  # the git folders of its other clones on this machine
    url: bytes


class Submodules:
    """Sets up or moves a worktree's submodules, in one pass.

    `filled` are the folders whose files a checkpoint supplies.
    """

    def __init__(self, repository: Repository, restorer: Restorer, filled: Container[bytes] = ()) -> None:
        self._repository, self._restorer, self._filled = repository, restorer, filled
        self._root = repository.root
        self._notices: list[str] = []

    def update(self, only: Container[bytes] | None = None) -> list[str]:
        """Bring each to the commit that the index names, and return notices."""
        disarm_all(self._repository, self._restorer)
        self._update_in(b"", self._repository.git_folders(), only)
        return self._notices

    def follow(self, moved: Container[bytes]) -> list[str]:
        """Give these the HEAD that the index names. A restore has seen to their files."""
        disarm_all(self._repository, self._restorer)
        for module in self._declared(b"", self._repository.git_folders()):
            if module.path in moved:
                self._follow(module)
        return self._notices

    def _follow(self, module: Submodule) -> None:
        folder = self._root + module.path
        if not is_checked_out(folder) or head_of(folder) == module.commit:
            return
        try:
            _fetch_commit(module._replace(git_dir=git_folder(folder)))
            _reset_head(folder, module.commit)
        except GitError as error:  # with no HEAD of its own, the index's word stands
            self._restorer.move_aside(module.path + b"/.git")
            self._notices.append(
                f"the submodule {format_paths([module.path])} has only its files here ({error})"
            )
            return
        for inner in self._declared(module.path + b"/", module.copies):
            self._follow(inner)

    def _update_in(self, prefix: bytes, git_folders: list[bytes], only: Container[bytes] | None) -> None:
        for module in self._declared(prefix, git_folders):
            if not _has_room(self._root, module.path):
                continue  # the job has put something else there
            try:
                if only is None or module.path in only:
                    self._update(module)
                    self._update_in(module.path + b"/", module.copies, None)
                elif is_checked_out(self._root + module.path):
                    self._update_in(module.path + b"/", module.copies, only)
            except GitError as error:
                self._notices.append(f"the submodule {format_paths([module.path])} is not set up ({error})")

    def _declared(self, prefix: bytes, git_folders: list[bytes]) -> Iterator[Submodule]:
        """Yield the submodules of the repository at this prefix that can be set up."""
        folder = self._root + prefix
        where = folder if prefix else self._repository.location
        if not (links := gitlinks(where)):
            return
        left_out = self._repository.index_of(folder).skipped()
        links = {path: commit for path, commit in links.items() if path not in left_out}
        declared = _settings(where, "--file", ".gitmodules")
        settings = declared | _settings(where)
        names = {path: key[10:-5] for key, path in declared.items() if key.endswith(b".path")}
        checkout = os.fsencode(self._repository.job.repo) + b"/" + prefix
        for path, commit in links.items():
            name = names.get(path, path)
            name = path if {b"", b".", b".."} & set(name.split(b"/")) else name
            git_dir = os.path.realpath(git_folder(folder[:-1])) + b"/modules/" + name
            copies = [git_folder(checkout + path), *(other + b"/modules/" + name for other in git_folders)]
            copies = [copy for copy in copies if copy != git_dir and os.path.isfile(copy + b"/HEAD")]
            # A repository that was committed by accident has no entry in .gitmodules, and no source.
            wanted = path in names and settings.get(b"submodule.%s.update" % name) != b"none"
            if wanted or copies or os.path.isdir(git_dir):
                url = _absolute_url(settings.get(b"submodule.%s.url" % name, b""), settings, checkout)
                yield Submodule(prefix + path, commit, git_dir, copies, url)

    def _update(self, module: Submodule) -> None:
        folder, filled = self._root + module.path, module.path in self._filled
        if is_checked_out(folder):
            if filled:
                return
            with suppress(GitError):
                _check_out(module._replace(git_dir=git_folder(folder)), folder)
                return
        # Left at its old commit, it would take the next stage commit back there too. Empty, it is neutral.
        if not filled and is_folder(folder) and os.listdir(folder):
            self._restorer.move_aside(module.path)
        os.makedirs(folder, exist_ok=True)
        if not os.path.isdir(module.git_dir):
            _clone(module)
        _clear_locks(module.git_dir)
        _git(module.git_dir, folder, "config", "core.worktree", folder)
        if not filled:
            _fetch_commit(module)
            _git(
                module.git_dir, folder, "read-tree", "--reset", "-u", "--no-recurse-submodules", module.commit
            )
            _git(module.git_dir, folder, "update-ref", "--no-deref", "HEAD", module.commit)
        write(module.git_dir + b"/outlast-link", b"gitdir: " + module.git_dir + b"\n")
        copy_atomically(module.git_dir + b"/outlast-link", self._root, module.path + b"/.git")
        if gitlinks(folder):
            with suppress(GitError):  # so that `git submodule` knows its own submodules
                git(folder, "submodule", "init")


def _has_room(root: bytes, path: bytes) -> bool:
    return not blocking_parent(root, path) and (is_folder(root + path) or not os.path.lexists(root + path))


def gitlinks(folder: Where) -> dict[bytes, str]:
    """Return the path and the commit of each submodule in a repository's index."""
    found = re.findall(rb"(?:^|\0)%o (\w+) 0\t([^\0]+)" % GITLINK, git(folder, "ls-files", "--stage", "-z"))
    return {path: commit.decode() for commit, path in found}


def is_checked_out(folder: bytes) -> bool:
    return is_folder(folder) and os.path.isfile(git_folder(folder) + b"/HEAD")


def head_of(folder: bytes) -> str:
    return git(folder, "rev-parse", "--quiet", "--verify", "HEAD", allow=(1,)).decode().strip()


def rewind(repository: Repository, restorer: Restorer) -> None:
    """After a restore, undo our own moves of their HEADs. The restore has seen to the files."""
    disarm_all(repository, restorer)
    _rewind(repository.root, gitlinks(repository.location))


def _rewind(folder: bytes, links: dict[bytes, str]) -> None:
    for path, commit in links.items():
        inner = os.path.join(folder, path)
        with suppress(GitError):
            if not is_checked_out(inner):
                continue
            fetched = git(inner, "for-each-ref", "--format=%(objectname)", FETCHED_REFS).decode().split()
            if (head := head_of(inner)) != commit and head in fetched and commit in fetched:
                _reset_head(inner, commit)
            _rewind(inner, gitlinks(inner))


def _reset_head(folder: bytes, commit: str) -> None:
    _clear_locks(git_folder(folder))
    git(folder, "read-tree", "--reset", commit)
    git(folder, "update-ref", "--no-deref", "HEAD", commit)


def with_own_commits(repository: Repository) -> list[bytes]:
    """List the submodules, checked out or not, that hold commits which neither a remote nor the user has."""
    found: list[bytes] = []
    repository.make_writable()
    for git_dir in git_folders_under(repository.git_dir):
        disarm(git_dir, repository.root)
        folder = _git(git_dir, git_dir, "config", "--default", git_dir, "core.worktree").removesuffix(b"\n")
        path = os.path.relpath(os.path.join(git_dir, folder), repository.root)
        tips = ("HEAD", "--branches", "--glob=refs/stas[h]", "--not", "--remotes", f"--glob={FETCHED_REFS}*")
        own = _git(git_dir, git_dir, "rev-list", "--ignore-missing", *tips).decode().split()
        users = git_folder(os.fsencode(repository.job.repo) + b"/" + path)
        if not all(_has_commit(users, commit) for commit in own):
            found.append(path)
    return found


def _git(git_dir: bytes, folder: bytes, *args: str | bytes, env: dict[str, str] | None = None) -> bytes:
    places = {"GIT_DIR": os.fsdecode(git_dir), "GIT_WORK_TREE": os.fsdecode(folder)}
    return git(folder, *args, env=places | (env or {}), umask=0o022)


def _settings(folder: Where, *source: str) -> dict[bytes, bytes]:
    wanted = r"^(submodule\.|remote\.origin\.url)"
    with suppress(GitError):  # none, or a .gitmodules with conflict markers
        lines = git(folder, "config", "-z", *source, "--get-regexp", wanted).split(b"\0")[:-1]
        return {key: value for key, _, value in (line.partition(b"\n") for line in lines)}
    return {}


def _absolute_url(url: bytes, settings: dict[bytes, bytes], checkout: bytes) -> bytes:
    """Resolve a relative address against the outer repository's own."""
    if not url.startswith((b"./", b"../")):
        return url
    base = settings.get(b"remote.origin.url", checkout).rstrip(b"/") + b"/"
    while url.startswith((b"./", b"../")):
        step, _, url = url.partition(b"/")
        base = re.sub(rb"[^/:]*/$", b"", base) if step == b".." else base
    return base + url


def _has_commit(git_dir: bytes, commit: str) -> bool:
    try:
        _git(git_dir, git_dir, "cat-file", "-e", commit, env={"GIT_NO_LAZY_FETCH": "1"})
    except (GitError, OSError):
        return False
    return True


def _clone_source(module: Submodule) -> tuple[bytes, dict[str, str]]:
    """Return where to get the commit from, a clone on this machine if possible, and the environment for it."""
    for copy in module.copies:
        if _has_commit(copy, module.commit):
            return copy, LOCAL
    if not module.url:
        raise GitError(".gitmodules gives no address for it")
    return module.url, REMOTE


def _clone(module: Submodule) -> None:
    source, env = _clone_source(module)
    draft = module.git_dir + b".outlast-draft"
    remove_tree(draft)
    os.makedirs(draft)
    try:
        git(draft, "clone", "--no-checkout", "--no-hardlinks", "--origin=origin", "--", source, ".", env=env)
        _fetch_commit(module._replace(git_dir=draft + b"/.git"))
        git(draft, "config", "remote.origin.url", module.url or source)
        git(draft, "update-ref", "--no-deref", "HEAD", module.commit)
        git(draft, "read-tree", module.commit)
        os.rename(draft + b"/.git", module.git_dir)
    finally:
        remove_tree(draft)


def _fetch_commit(module: Submodule) -> None:
    git_dir, commit = module.git_dir, module.commit
    if not _has_commit(git_dir, commit):
        source, env = _clone_source(module)
        options = ("--no-tags", "--no-recurse-submodules", "--update-shallow")
        _git(git_dir, git_dir, "fetch", *options, "--", source, commit, env=env)
    _git(git_dir, git_dir, "update-ref", FETCHED_REFS + commit, commit)


def _check_out(module: Submodule, folder: bytes) -> None:
    if head_of(folder) != module.commit:
        _clear_locks(module.git_dir)
        _fetch_commit(module)
        options = ("--detach", "--no-overwrite-ignore", "--no-recurse-submodules")
        git(folder, "checkout", *options, module.commit, "--", umask=0o022)


def _clear_locks(git_dir: bytes) -> None:
    for pattern in (b"/*.lock", b"/refs/outlast/*.lock"):
        for lock in glob.glob(glob.escape(git_dir) + pattern):
            os.unlink(lock)
