"""Which jobs belong to the repository that a person stands in."""

from collections.abc import Sequence
from pathlib import Path

from ..protocol.views import JobView
from ..system.checkouts import common_dir_of
from .new_job import repository_of


def jobs_of(folder: Path, jobs: Sequence[JobView]) -> list[JobView]:
    """The folder may lie in any of its checkouts, or in one of its jobs' worktrees."""
    here = common_dir_of(repository_of(folder))
    checkouts = {repo for repo in {job.repo for job in jobs} if common_dir_of(repo) == here}
    return [job for job in jobs if job.repo in checkouts]
