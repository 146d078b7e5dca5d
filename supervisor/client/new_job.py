"""The options of a new job, their one check, and starting it. Nothing here changes the checkout."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from ..core import spec
from ..core.checkpoint import path_text
from ..protocol.commands import AdoptedConversation, Run
from ..protocol.text import count, headline, unicode
from ..protocol.types import LOCAL, TASK_LIMIT, Refusal, require_size, require_utf8
from ..settings import trust
from ..settings.distant_dependencies import distant_dependencies
from ..system import job_git
from ..system.git import GitError, git, status
from .client import Client, Sent
from .edits import record_edits

Conflict = Literal[
    "issue_and_goal", "read_only_checks", "read_only_workflow", "after_and_start", "race_and_model"
]
CONFLICTS: dict[Conflict, str] = {
    "issue_and_goal": "Give one of a goal in quotes, --file, --each and --from.",
    "read_only_checks": "A --read-only job runs no checks. Leave out one of the two.",
    "read_only_workflow": "A --read-only job has no workflow. Leave out one of the two.",
    "after_and_start": "--after says where the job starts. Leave out --base and --dirty.",
    "race_and_model": "--model is for one agent. For a race, configure each agent's model.",
}


class ConflictingOptions(Refusal):
    """Two options exclude each other. The text names them as the command line does."""

    def __init__(self, conflict: Conflict) -> None:
        super().__init__(CONFLICTS[conflict])
        self.conflict: Conflict = conflict


@dataclass(frozen=True, kw_only=True)
class JobOptions:
    """All that a person can choose for a new job. Options that conflict raise ConflictingOptions."""

    goal: str = ""
    sections: Mapping[str, str] = field(default_factory=dict[str, str])  # of the spec, to follow the goal
    title: str | None = None
    file: str | None = None  # that the goal was read from
    issue: str | None = None  # to read the goal from
    base: str = "HEAD"
    dirty: bool = False  # start with the uncommitted changes too
    after: tuple[int, ...] = ()  # the jobs whose finished work it starts from
    read_only: bool = False
    agent: str | None = None
    rivals: tuple[str, ...] = ()  # more agents, each of which gets the same task in a job of its own
    model: str | None = None
    fallback: tuple[str, ...] = ()
    on: str | None = None  # the worker
    checks: tuple[str, ...] = ()
    workflow: str | None = None
    reviewer: str | None = None
    protect: tuple[str, ...] = ()
    unattended: bool = False
    task_class: str | None = None
    owner: str | None = None

    def __post_init__(self) -> None:
        if self.issue is not None and (self.goal or self.sections):
            raise ConflictingOptions("issue_and_goal")
        if self.read_only and self.checks:
            raise ConflictingOptions("read_only_checks")
        if self.read_only and (self.workflow or self.reviewer):
            raise ConflictingOptions("read_only_workflow")
        if self.after and (self.dirty or self.base != "HEAD"):
            raise ConflictingOptions("after_and_start")
        if self.rivals and self.model:
            raise ConflictingOptions("race_and_model")

    @property
    def takes_uncommitted(self) -> bool:
        """A question is about the checkout as it is, unless it names another start."""
        return self.dirty or (self.read_only and self.base == "HEAD" and not self.after)


def start(client: Client, folder: Path, options: JobOptions, past: AdoptedConversation | None = None) -> Sent:
    """Start a job in the repository that holds `folder`."""
    goal = spec.compose(options.goal, **options.sections) if options.sections else options.goal
    if options.issue is None:
        require_size(TASK_LIMIT, "task", unicode(goal))
    if job_folder := job_git.job_folder_of(folder):
        origin = _from_job(client, folder, job_folder, options)
    else:
        origin = _from_checkout(folder, options)
    command = Run(
        goal=goal,
        title=options.title,
        repo=origin.repo,
        base=origin.commit,
        onto=origin.onto,
        subfolder=origin.subfolder,
        umask=_umask(),
        dirty=origin.dirty,
        past=past,
        file=options.file,
        issue=options.issue,
        after=options.after,
        read_only=options.read_only,
        agent=options.agent,
        rivals=options.rivals,
        model=options.model,
        fallback=options.fallback,
        on=options.on,
        checks=options.checks,
        workflow=options.workflow,
        reviewer=options.reviewer,
        protect=options.protect,
        unattended=options.unattended,
        task_class=options.task_class,
        owner=options.owner,
    )
    sent = client.send(command)
    notices = origin.notices
    if not (job_folder or options.read_only or options.after):
        with suppress(GitError):  # the job has started, and did not wait for this look through the checkout
            notices = _notices(origin.repo, origin.commit, options)
    return Sent(sent.jobs, notices + sent.notices)


class StartingPoint(NamedTuple):
    repo: str
    commit: str
    onto: str | None
    subfolder: str
    dirty: bool
    notices: list[str]


def _from_checkout(folder: Path, options: JobOptions) -> StartingPoint:
    repo, dirty = repository_of(folder), options.takes_uncommitted
    commit = _commit(repo, options.base)
    if dirty and commit != _commit(repo, "HEAD"):
        raise Refusal(
            f"Your uncommitted changes belong to HEAD, not to {options.base}. Leave out --base or --dirty."
        )
    subfolder = git(folder, "rev-parse", "--show-prefix").decode().removesuffix("\n").rstrip("/")
    return StartingPoint(repo, commit, _branch(repo, options.base), subfolder, dirty, [])


def _from_job(client: Client, folder: Path, job_folder: str, options: JobOptions) -> StartingPoint:
    """In another job's worktree, HEAD is that job's last commit, and the rest is as for its repository."""
    number = int(Path(job_folder).name.partition("-")[0])
    record_edits(client, number)
    job = client.show(number)
    notices: list[str] = []
    if job_git.uncommitted(job.worktree):
        if options.dirty:
            raise Refusal(
                f"These uncommitted files are job {number}'s. `outlast fork {number}` starts from them."
            )
        notices.append(f"The job starts without the uncommitted files of job {number}.")
    base, onto = options.base, job.onto
    if head := re.match(r"HEAD(?=$|[~^])", base):
        base = (job.head or job.base) + base[head.end() :]
    commit = _commit(job.repo, base)
    if not head:
        onto = _branch(job.repo, base)
    subfolder = "/".join(folder.resolve().parts[len(Path(job.worktree).parts) :])
    return StartingPoint(job.repo, commit, onto, subfolder, False, notices)


def _umask() -> int:
    umask = os.umask(0o077)  # it can be read only by setting it
    os.umask(umask)
    return umask


def _branch(repo: str, base: str) -> str | None:
    """The branch that `base` names, if it names one."""
    listed = git(repo, "rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", base)
    name = require_utf8("branch", os.fsdecode(listed).strip())
    return name.removeprefix("refs/heads/") if name.startswith("refs/heads/") else None


def _commit(repo: str, base: str) -> str:
    try:
        return git(repo, "rev-parse", "--verify", "--end-of-options", f"{base}^{{commit}}").decode().strip()
    except GitError:
        if base == "HEAD":
            raise Refusal(
                f"{repo} has no commit yet. A job starts from one: run `git commit` first."
            ) from None
        raise Refusal(
            f"{base!r} names no commit in {repo}. Give --base a branch, a tag or a commit."
        ) from None


def _notices(repo: str, commit: str, options: JobOptions) -> list[str]:
    notices: list[str] = []
    new_settings = (trust.NAME.encode(), b"??")
    paths = [path_text(path) for path, how in status(repo).items() if (path, how) != new_settings]
    changes = f"your {count(len(paths), 'uncommitted change')}"
    if paths and options.takes_uncommitted:
        notices.append(
            f"The job starts with {changes}. Only those that it changes will land: {headline(', '.join(paths))}"
        )
    elif paths:
        notices.append(f"The job starts from {commit[:8]}, without {changes}; --dirty copies them in.")
    if distant := distant_dependencies(Path(repo), remote=options.on not in (None, LOCAL)):
        notices.append(
            f"The job will not find {headline(', '.join(distant))}, which the project depends on. "
            "Have `setup` fetch that, or name it by an absolute path."
        )
    return notices


def repository_of(folder: Path) -> str:
    """The top of the checkout that holds a folder. For a job's worktree, that is the job's checkout."""
    if job_folder := job_git.job_folder_of(folder):
        return job_git.checkout_of(job_folder)
    require_utf8("folder", str(folder.resolve()))
    try:
        return git(folder, "rev-parse", "--show-toplevel").decode().removesuffix("\n")
    except GitError as error:
        if "not a git repository" not in str(error):
            raise Refusal(
                f"Cannot use the repository at {folder} ({error}). Run this in a checkout."
            ) from None
        raise Refusal(
            f"{folder} is not in a git repository. Run this in one, or `git init` and commit."
        ) from None
    except FileNotFoundError:
        raise Refusal("git is not installed, or not on the PATH. Install git 2.38 or later.") from None
