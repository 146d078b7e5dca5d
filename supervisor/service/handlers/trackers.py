"""What `run`, `sync`, `land` and a poll ask of a job's tracker and pull request. Their text is never run."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import NamedTuple, TypeVar

from ....adapters.trackers import (
    ApiMemory,
    Authorship,
    GitHub,
    ListedIssue,
    PullRequest,
    Remark,
    TrackerError,
    list_issues,
    read_issue,
    tracker_of,
)
from ...core import doubts, pull_requests, queues, requests, strangers, sync, watching
from ...core.decided import Decided
from ...core.doubts import Doubt
from ...core.events import Event
from ...core.job import Job
from ...core.plan import Source
from ...core.queues import IssueText
from ...core.state import PullTarget, PushedPull
from ...core.strangers import MaskedRemark
from ...protocol.text import digest
from ...protocol.types import Refusal
from ...settings.config import QueueSettings, Settings
from ...store import pull_requests as stored
from ...system import branches
from ...system.git import GitError
from ...system.secrets import Mask, mask_for_words
from ..runner import JobRunner
from .context import CommandContext

T = TypeVar("T")


class TrackedTask(NamedTuple):
    spec: str
    source: Source
    from_strangers: list[MaskedRemark]

    @property
    def url(self) -> str:
        return self.source.tracked or self.source.path


class IssueNow(NamedTuple):
    """A job's own issue as it was just read, with its secrets masked."""

    spec: str
    digest: str
    authored: IssueText | None  # if it is a queue's, and has changed
    from_strangers: list[MaskedRemark]  # that the owner has not been asked about

    def decide(self, job: Job) -> Decided:
        if job.tracking.origin:
            events = queues.issue_seen(job, self.authored) if self.authored else []
        else:
            events = requests.task_seen(job, self.spec, self.digest)
        asked = strangers.ask_owner(job, self.from_strangers)
        return Decided(events + asked.events, asked.notices)


def github_for(context: CommandContext, repo: str) -> GitHub:
    return GitHub(repo, context.env, context.shared.github)


async def read_task(
    settings: Settings, url: str, repo: str, env: dict[str, str], memory: ApiMemory | None = None
) -> TrackedTask:
    issue = await ask(lambda: read_issue(url, settings.trackers, env, repo, memory))
    source = Source(url.strip(), digest(issue.spec), tracked=issue.url)
    return TrackedTask(issue.spec, source, _masked(issue.from_strangers, env))


async def with_authorship(
    context: CommandContext, settings: Settings, task: TrackedTask, repo: str, label: str | None
) -> IssueText:
    """Another tracker's command says for itself which text is a stranger's."""
    name, found = task.source.path, Authorship()
    if tracker_of(name, settings.trackers) is None:
        found = await ask(lambda: github_for(context, repo).authorship(task.url, label))
    spec = mask_for_words(context.env, repo)(task.spec)
    return IssueText(
        task.url, spec, task.source.digest, task.from_strangers, found.labelled_at, found.strangers
    )


async def check_issue(context: CommandContext, job: Job) -> list[Doubt]:
    """Like `reread_issue`, but gives a doubt if the issue cannot be read."""
    try:
        await reread_issue(context, job)
    except Refusal as refusal:
        return [doubts.about_unread_issue(job, str(refusal))]
    return []


async def reread_issue(context: CommandContext, job: Job) -> None:
    """Take an edit of the job's issue, or ask the owner about it. Ask about new comments of strangers."""
    if not requests.watches_issue(job):
        return
    now = await read_own_issue(context, job)
    runner = await context.jobs.when_idle(job.id)
    if requests.watches_issue(runner.job):
        decided = now.decide(runner.job)
        context.notices += decided.notices
        apply_any(context, runner, decided.events)


async def read_own_issue(context: CommandContext, job: Job) -> IssueNow:
    source, origin, repo = job.plan.source, job.tracking.origin, job.plan.place.repo
    assert source
    settings = context.settings_of(job)
    now, issue = await read_task(settings, source.path, repo, context.env, context.shared.github), None
    if origin and queues.needs_authorship(job, now.source.digest):
        queue = settings.queues.get(origin.queue)
        issue = await with_authorship(context, settings, now, repo, queue.label if queue else None)
    unseen = await _unseen(context, job, now.from_strangers)
    return IssueNow(mask_for_words(context.env, repo)(now.spec), now.source.digest, issue, unseen)


async def why_withdrawn(
    context: CommandContext, job: Job, queue: QueueSettings, listed: Sequence[ListedIssue] | None = None
) -> str | None:
    """None while the job's issue is in its queue. `listed` is the queue's list, if that has just been read."""
    origin, url, repo = job.tracking.origin, job.plan.issue, job.plan.place.repo
    assert origin and url
    if listed is None and (command := queue.command):
        listed = await ask(lambda: list_issues(command, context.env, repo))
    if any(origin.key == each.key or url == each.name for each in listed or ()):
        return None
    if label := queue.label:
        why = await ask(lambda: github_for(context, repo).why_unlisted(url, label))
        return why and f"{url} {why}."
    return f"The queue {origin.queue} no longer lists {origin.key}."


async def read_pull(context: CommandContext, job: Job) -> PullRequest | None:
    pull, github = job.pull, github_for(context, job.plan.place.repo)
    return await ask(lambda: github.pull(pull.url)) if pull else None


async def pull_target(context: CommandContext, job: Job, onto: str) -> PullTarget:
    if found := await read_pull(context, job):
        pull_requests.require_open(job, found.state, merged=bool(found.merge_commit))
    repo = job.plan.place.repo
    target = await ask(lambda: github_for(context, repo).target(onto))
    tip = await fetch(context, repo, target.base_remote, f"refs/heads/{onto}")
    return PullTarget(asdict(target), tip, job.pull.commit if job.pull else None)


async def sync_pull_request(context: CommandContext, job: Job, pull: PushedPull, branch: str | None) -> None:
    """Merge what was pushed to the pull request, or else its base. Then pass on what was said about it."""
    found = await read_pull(context, job)
    assert found
    onto = branch or found.base
    tip = await fetch_base(context, job, onto)
    if found.merge_commit:
        await note_merge(context, job.id, found)
        return
    new, unreadable = await new_remarks(context, job, pull.url)
    context.notices += unreadable
    if found.state == "closed":
        context.notices.append(f"{pull.url} is closed.")
    pushed = await pushed_by_others(context, job, found)
    runner = await context.jobs.when_idle(job.id)
    events = [
        *watching.synced_by_person(runner.job),
        *sync.begin(runner.job, onto, pushed or tip, of_pull=bool(pushed)),
    ]
    await context.apply(runner, events).settled()
    new = await _unseen(context, job, new)
    await context.jobs.when_idle(job.id)
    context.apply(runner, pull_requests.take_remarks(runner.job, new))


async def new_remarks(context: CommandContext, job: Job, url: str) -> tuple[list[MaskedRemark], list[str]]:
    """And notices of what the account may not read."""
    feedback = await ask(lambda: github_for(context, job.plan.place.repo).feedback(url))
    return await _unseen(context, job, _masked(feedback.remarks, context.env)), feedback.notices


async def pushed_by_others(context: CommandContext, job: Job, pull: PullRequest) -> str | None:
    """The pull request's head, fetched, if the job lacks it."""
    ours = await context.read(lambda reader: stored.proposed_commits(reader, job.id))
    if pull.head in ours:
        return None
    repo = job.plan.place.repo
    head = await fetch(
        context, repo, await _base_remote(context, job, pull.base), f"refs/pull/{pull.number}/head"
    )
    has_it = head in ours or await asyncio.to_thread(branches.contains, repo, job.head or "", head)
    return None if has_it else head


async def fetch_base(context: CommandContext, job: Job, onto: str) -> str:
    return await fetch(
        context, job.plan.place.repo, await _base_remote(context, job, onto), f"refs/heads/{onto}"
    )


async def note_merge(context: CommandContext, job: int, merged: PullRequest) -> None:
    runner = await context.jobs.when_idle(job)
    await runner.record_edits()
    pull = runner.job.pull
    assert pull and merged.merge_commit
    later = await context.read(lambda reader: reader.changes(job, pull.step, reader.latest(job), own=True))
    await context.jobs.when_idle(job)
    decided = pull_requests.merged(
        runner.job, merged.base, merged.merge_commit, changed_since_push=bool(later)
    )
    context.apply(runner, decided)


async def require_pulled(job: Job, tip: str) -> None:
    """The person's own branch must have a merged pull request, before anything builds on that."""
    if not job.pull or not job.landed:
        return
    if not await asyncio.to_thread(branches.contains, job.plan.place.repo, tip, job.landed):
        raise pull_requests.not_pulled(job)


async def _unseen(context: CommandContext, job: Job, remarks: Sequence[MaskedRemark]) -> list[MaskedRemark]:
    seen = await context.read(lambda reader: stored.seen_remark_ids(reader, job.id))
    return [remark for remark in remarks if remark.id not in seen]


def _masked(remarks: Sequence[Remark], env: dict[str, str]) -> list[MaskedRemark]:
    mask = Mask(env)
    return [
        MaskedRemark(remark.id, mask(remark.text), remark.stranger, remark.written_at) for remark in remarks
    ]


async def _base_remote(context: CommandContext, job: Job, onto: str) -> str:
    return (await ask(lambda: github_for(context, job.plan.place.repo).target(onto))).base_remote


def apply_any(context: CommandContext, runner: JobRunner, events: list[Event]) -> bool:
    """Most polls find nothing, and then wake no job."""
    if events:
        context.apply(runner, events)
    return bool(events)


async def fetch(context: CommandContext, repo: str, remote: str, ref: str) -> str:
    tip = await ask(lambda: branches.fetch(repo, remote, ref, context.env))
    if tip is None:
        name = ref.removeprefix("refs/heads/")
        raise Refusal(f"{remote} has no {name}. Push that branch, or name another with --onto.")
    return tip


async def ask(question: Callable[[], T]) -> T:
    """Ask a tracker or a git remote, off the loop."""
    try:
        return await asyncio.to_thread(question)
    except (TrackerError, GitError, OSError) as error:
        raise Refusal(f"{str(error).rstrip('.')}.") from None
