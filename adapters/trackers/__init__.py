"""Where tasks come from and pull requests go: GitHub through `gh`, and any other tracker through a command."""

from .authorship import Authorship
from .contract import (
    Comment,
    Issue,
    ListedIssue,
    PullRequest,
    PullRequestTarget,
    Remark,
    Tracker,
    TrackerError,
)
from .github import GitHub, is_issue
from .issues import list_issues, read_issue, tracker_of
from .polling import ApiMemory

__all__ = [
    "ApiMemory",
    "Authorship",
    "Comment",
    "GitHub",
    "Issue",
    "ListedIssue",
    "PullRequest",
    "PullRequestTarget",
    "Remark",
    "Tracker",
    "TrackerError",
    "is_issue",
    "list_issues",
    "read_issue",
    "tracker_of",
]
