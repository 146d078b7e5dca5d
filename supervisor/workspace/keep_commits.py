"""For `land --keep-commits`: the landing commit, taken apart into the commits that the job's agents made."""

from collections.abc import Container, Sequence

from ..system.git import IDENTITY, git
from . import git_queries
from .folders import remove_tree
from .index import Index, IndexEntry
from .repository import Repository

_FIELDS = ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE")


def replay(repository: Repository, commits: Sequence[str], squashed: str) -> str:
    """Pick the commits, oldest first, onto the parent of `squashed`. Return the last, which has the same tree.

    As in a rebase, the user commits and signs them, and no hook runs. Whatever they leave over goes in a last one,
    with the landing's message: what no agent committed, and what does not apply cleanly.
    """
    if not commits:
        return squashed
    (tip,) = repository.parents_of(squashed)
    start, signing = tip, git_queries.signing_options(repository.job.repo)
    paths = git_queries.differences(repository.job.repo, "diff-tree", start, squashed)
    for commit in commits:
        tree, conflicts = git_queries.preview_merge(
            repository.job.repo, *git_queries.as_siblings(repository.job.repo, f"{commit}^", tip, commit)
        )
        if not conflicts and (tree := _only(repository, paths, tip, tree)) != _tree(repository, tip):
            tip = _copy(repository, commit, tree, tip, signing) or tip
    if tip == start:
        return squashed
    if _tree(repository, tip) != (tree := _tree(repository, squashed)):
        tip = _copy(repository, squashed, tree, tip, signing) or squashed
    repository.pin([tip])
    return tip


def _only(repository: Repository, paths: Container[bytes], tip: str, tree: str) -> str:
    """Take from `tree` only the change's paths. An agent's `git add -A` also takes the user's files, and litter."""
    draft_path = repository.trusted_dir + b"/draft-index"
    remove_tree(draft_path)
    draft = Index(repository.location, draft_path)
    draft.git("read-tree", "--no-sparse-checkout", tip)
    changes = git_queries.differences(repository.job.repo, "diff-tree", tip, tree)
    absent = (0, repository.null_id)
    entries = [IndexEntry(path, *(new or absent)) for path, (_, new) in changes.items() if path in paths]
    draft.put(sorted(entries, key=lambda entry: entry.mode != 0))
    return draft.git("write-tree").decode().strip()


def _copy(repository: Repository, commit: str, tree: str, parent: str, signing: list[str]) -> str | None:
    """Commit a tree with another commit's author, dates and message. None if that is one of Outlast's own."""
    template = "--format=%an%x00%ae%x00%aI%x00%cI%x00%B"
    shown = repository.git("rev-list", "-1", "--no-commit-header", template, commit, "--")
    *fields, message = shown.split(b"\0", len(_FIELDS))
    env = {name: value.decode(errors="replace") for name, value in zip(_FIELDS, fields, strict=True)}
    if env["GIT_AUTHOR_EMAIL"] == IDENTITY["GIT_AUTHOR_EMAIL"]:
        return None
    command = ("commit-tree", *signing, "-p", parent, tree)
    return git(repository.job.repo, *command, input=message.rstrip() + b"\n", env=env).decode().strip()


def _tree(repository: Repository, commit: str) -> str:
    return repository.git("rev-parse", f"{commit}^{{tree}}").decode().strip()
