"""The commits that are needed to merge another job's work into this one's."""

from ..system.git import IDENTITY, git
from . import git_queries
from .folders import remove_tree
from .index import Index, IndexEntry
from .repository import Repository


def last_shared(repository: Repository, head: str) -> str:
    """Return the newest commit that this job and the other have in common."""
    return repository.git("merge-base", repository.job_tip(), head).decode().strip()


def base_with(repository: Repository, own_base: str, since: str, head: str) -> str:
    """Return a commit that has the job's base, and what the other job did between `since` and `head`.

    A file in which they conflict stays as the base has it, so that its resolution is this job's own work.
    """
    if own_base == since:
        return head
    location = repository.location
    tree, conflicts = git_queries.preview_merge(
        location, *git_queries.as_siblings(location, since, own_base, head)
    )
    if conflicts:
        ours, draft_path = repository.tree(own_base), repository.trusted_dir + b"/draft-index"
        remove_tree(draft_path)
        draft = Index(location, draft_path)
        draft.git("read-tree", tree)
        draft.put(IndexEntry(path, 0, repository.null_id) for path in conflicts)
        draft.put(IndexEntry(path, *ours[path]) for path in conflicts if path in ours)
        tree = draft.git("write-tree").decode().strip()
    command = ("commit-tree", "--no-gpg-sign", tree, "-p", own_base, "-p", head, "-m", "Join a job's bases")
    return git(location, *command, env=IDENTITY).decode().strip()
