"""Makes a worktree's submodules safe for a git that is not confined: ours, or one that a user's hook starts.

Git enters a submodule by itself, and there it obeys that clone's settings, which the job can write. So all
that could start a program or lead elsewhere is first taken out of the clone. No agent may be running.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from ..core.checkpoint import GITLINK
from ..system import git_config
from ..system.git import GitError
from ..system.git_config import Setting
from .files import git_folder
from .folders import blocking_parent, is_folder, remove_tree
from .git_folder import GitFolder
from .repository import Repository
from .restore import Restorer

HARMLESS = re.compile(
    rb"core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks"
    rb"|autocrlf|eol)|extensions\.(objectformat|refstorage)|user\.(name|email)|remote\..+\.(url|fetch)"
    rb"|branch\..+\.(remote|merge)|submodule\..+\.(url|active)"
)
LEADING_ELSEWHERE = (b"commondir", b"config.worktree", b"objects/info/alternates", b"hooks")
SET_ASIDE = b".disarmed"  # what is taken out stays, with this ending


def disarm_all(repository: Repository, restorer: Restorer) -> None:
    """Disarm each clone. A `.git` that names a git folder outside the job's places is moved aside."""
    for git_dir in git_folders_under(repository.git_dir):
        disarm(git_dir, repository.root)
    prefixes = [b""]
    for prefix in prefixes:
        for path in _gitlinks(repository, prefix):
            link = path + b"/.git"
            if blocking_parent(repository.root, link) or not os.path.lexists(repository.root + link):
                continue
            git_dir = os.path.realpath(git_folder(repository.root + path))
            if git_dir.startswith((repository.git_dir + b"/modules/", repository.root)) and is_folder(
                git_dir
            ):
                disarm(git_dir, repository.root, repository.root + path)
                prefixes.append(path + b"/")
            else:
                restorer.move_aside(link)


def _gitlinks(repository: Repository, prefix: bytes) -> list[bytes]:
    with suppress(GitError):  # git cannot find submodules in a damaged index either
        entries = repository.index_of(repository.root + prefix).entries()
        paths = {entry.path for entry in entries if entry.mode == GITLINK}
        return [prefix + path for path in sorted(paths) if {b"", b".", b".."}.isdisjoint(path.split(b"/"))]
    return []


def disarm(git_dir: bytes, root: bytes, worktree: bytes | None = None) -> None:
    """Leave one git folder with no setting, hook or link that matters. Its files must lie under `root`."""
    folder = GitFolder(git_dir)
    for name in LEADING_ELSEWHERE:
        path = git_dir + b"/" + name
        if os.path.lexists(path) and not blocking_parent(git_dir + b"/", name) and not _only_samples(path):
            remove_tree(path + SET_ASIDE)
            os.rename(path, path + SET_ASIDE)
    folder.remove_links()
    settings: list[Setting] = []
    with suppress(GitError):
        settings = git_config.read(b"/", "--file", git_dir + b"/config")
    kept = [
        each for each in settings if HARMLESS.fullmatch(each.key) or _is_own(each, git_dir, root, worktree)
    ]
    if not settings or kept != settings:
        folder.write(b"config" + SET_ASIDE, folder.read(b"config") or b"")
        folder.write(b"config", git_config.render(kept))


def _is_own(setting: Setting, git_dir: bytes, root: bytes, worktree: bytes | None) -> bool:
    """Return whether this is a `core.worktree` that names the clone's own folder."""
    if setting.key != b"core.worktree":
        return False
    named = os.path.realpath(os.path.join(git_dir, setting.value))
    return named == worktree if worktree else named.startswith(root)


def _only_samples(path: bytes) -> bool:
    return is_folder(path) and all(name.endswith(b".sample") for name in os.listdir(path))


def git_folders_under(git_dir: bytes) -> Iterator[bytes]:
    """Yield the git folder of every submodule, checked out or not, at any depth."""
    for folder, folders, names in os.walk(git_dir + b"/modules"):
        if b"HEAD" in names:
            folders[:] = [name for name in folders if name == b"modules"]
            yield folder
