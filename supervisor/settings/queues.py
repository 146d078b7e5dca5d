"""Which repositories' queues `serve` runs."""

import os
import tomllib
from contextlib import suppress
from typing import NamedTuple

from ..protocol.types import Json, Refusal
from ..system import checkouts
from ..system.git import GitError, git
from ..system.home import Home
from . import config, trust
from .config import QueueSettings

NO_REPOSITORY = (
    "`outlast serve` was not started in a repository. Start it in one, "
    'or move the queue to [repos."/path/to/it".queues.NAME].'
)


class Configured(NamedTuple):
    queues: dict[tuple[str, str], QueueSettings]  # by checkout and name
    problems: dict[
        tuple[str, str], str
    ]  # the same way; either is empty if the problem is not just that one's


def checkout_of(folder: str) -> str | None:
    with suppress(GitError, OSError):
        return os.fsdecode(git(folder, "rev-parse", "--show-toplevel")).removesuffix("\n")
    return None


def configured(home: Home, here: str | None) -> Configured:
    """A repository runs the queues of its own table and of its trusted file.

    Those at the top of config.toml are for `here`, the checkout in which `serve` was started, or else a label
    would start jobs in every repository that Outlast has seen.
    """
    found = Configured({}, {})
    for_here = set(config.load(home).queues)
    tables = _parse(trust.read(home.config)).get("repos", {})
    named = {os.path.realpath(os.path.expanduser(path)): _names(table) for path, table in tables.items()}
    if here:
        named[here] = named.get(here, set()) | for_here
    for repo in trust.trusted_repositories(home):
        if trust.file_of(repo).exists():
            named[repo] = named.get(repo, set()) | _names(_parse(trust.accepted(home, repo)))
    running: set[tuple[str, str]] = set()  # a repository's worktrees share its queues
    for repo in sorted(
        filter(named.get, named), key=lambda repo: (repo != checkouts.main_folder(repo), repo)
    ):
        try:
            queues = _queues_of(home, repo)
        except Refusal as refusal:
            found.problems[repo, ""] = str(refusal)
            continue
        for name in sorted(named[repo] & queues.keys()):
            if (shared := (checkouts.common_dir_of(repo), name)) not in running:
                running.add(shared)
                found.queues[repo, name] = queues[name]
    for name in for_here.difference(*named.values()):
        found.problems["", name] = NO_REPOSITORY
    return found


def _queues_of(home: Home, repo: str) -> dict[str, QueueSettings]:
    if checkouts.is_gone(repo):
        raise Refusal(
            f"{repo} has a queue, and is not the top of a git checkout. Mend its path in {home.config}."
        )
    return config.load(home, repo).queues


def _parse(text: str | None) -> Json:
    with suppress(tomllib.TOMLDecodeError):  # it has been loaded before, and is being saved just now
        return tomllib.loads(text or "")
    return {}


def _names(table: Json) -> set[str]:
    return set(table.get("queues", {}))
