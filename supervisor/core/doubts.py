"""What a person must be told before a job lands. All are told at once, and a yes answers only those."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..protocol.text import digest, headline
from ..protocol.types import LeftOut, NeedsConfirmation
from . import events as e
from .change import JobChange
from .checkpoint import Change, list_paths
from .job import Job

# Hook managers read these from the folder in which the commit is made, so they would obey the job's.
HOOK_SETTINGS = re.compile(
    r"\.pre-commit-config\.ya?ml|prek\.toml|\.?lefthook.*\.(ya?ml|toml|jsonc?)|\.overcommit\.yml"
    r"|\.(lintstaged|husky|commitlint)rc(\.\w+)?|(lint-staged|husky|commitlint)\.config\.\w+"
)


@dataclass(frozen=True)
class Doubt:
    text: str
    cause: str = ""  # may differ the next time, while the doubt is the same

    @property
    def id(self) -> str:
        return digest(self.text)[:16]

    def __str__(self) -> str:
        return f"{self.text} {self.cause}".strip()


@dataclass(frozen=True)
class ChangeFacts:
    change: JobChange
    by_agents: Sequence[Change] = ()
    with_secrets: Sequence[str] = ()  # the paths to which it adds a value that we mask
    has_hooks: bool = False  # the user's repository has


@dataclass(frozen=True)
class PartFacts:
    whole_is_open: bool = False  # it is a part of a job that can still land
    stale: Sequence[int] = ()  # its own parts that have changed since it joined them
    given_up: Sequence[int] = ()  # those that are cancelled or gone, though it has their work
    with_branch: Sequence[int] = ()  # those that have moved to another branch
    left_out: Sequence[LeftOut] = ()  # of its parts' changes


def about_job(job: Job, *, failed_report: str | None) -> list[Doubt]:
    """`failed_report` is the latest report, unless that was a pass."""
    found: list[Doubt] = []
    finished = (job.landing.rest.status if job.landing else job.hold) == "completed"
    if failed_report is not None and not finished:
        found.append(Doubt(f"Its last report was no pass ({headline(failed_report)})."))
    if not finished and (skipped := _stages_ahead(job)):
        found.append(Doubt(f"It has not passed {', '.join(skipped)}. A landing skips that."))
    return found


def about_parents(unlanded: Sequence[int], onto: str | None) -> list[Doubt]:
    return [
        Doubt(
            f"It comes after job {parent}, which has not landed on {onto}. That job's work would be left out."
        )
        for parent in unlanded
    ]


def about_parts(job: Job, facts: PartFacts) -> list[Doubt]:
    texts = [f"It is a part of job {job.plan.part_of}, which lands the whole."] if facts.whole_is_open else []
    texts += [
        f"Its part, job {part}, has changed since it was joined. `sync` takes that in."
        for part in facts.stale
    ]
    lacking = [part for part in job.progress.parts_left_out if part not in facts.given_up]
    texts += [f"It lacks the work of its part, job {part}." for part in lacking]
    texts += [
        f"Its part, job {part}, was given up, and that work is in its change." for part in facts.given_up
    ]
    texts += [
        f"Its part, job {part}, went to another branch, whose commits are in its change."
        for part in facts.with_branch
    ]
    if facts.left_out:
        texts.append(
            f"This work of its parts cannot land: {_listed([str(each) for each in facts.left_out])}."
        )
    return [Doubt(text) for text in texts]


def about_race(winners: Sequence[int]) -> list[Doubt]:
    return [Doubt(f"It races job {other}, which lands the same task first.") for other in winners]


def about_change(job: Job, facts: ChangeFacts) -> list[Doubt]:
    """These are looked for again whenever the files change under a landing."""
    change, texts = facts.change, list[str]()
    if job.progress.approved_tree not in (None, change.digest):
        texts.append("Its files have changed since they were approved at the gate.")
    if protected := job.plan.protected(facts.by_agents):
        texts.append(f"It has changed {list_paths(protected)}, which is protected.")
    if facts.with_secrets:
        texts.append(f"It would commit a secret in {_listed(facts.with_secrets)}, which `diff` shows masked.")
    settings = [path for path in change.paths if HOOK_SETTINGS.fullmatch(path.rpartition("/")[2])]
    if settings and facts.has_hooks:
        texts.append(f"It has changed {_listed(settings)}, which your hooks would obey, outside the sandbox.")
    if change.left_out:
        texts.append(f"Part of its work cannot land: {_listed([str(each) for each in change.left_out])}.")
    return [Doubt(text) for text in texts]


def about_pull_request(job: Job, onto: str, *, asked_for: bool | None, as_pull: bool) -> list[Doubt]:
    if job.pull and asked_for is None and not as_pull:
        return [Doubt(f"It has {job.pull.url}, which --pr updates. This would land it on your {onto}.")]
    return []


def about_unread_issue(job: Job, why: str) -> Doubt:
    assert job.plan.source
    return Doubt(f"Cannot see whether {job.plan.source.path} has changed.", why)


def are_answered(job: Job, doubts: Sequence[Doubt], *, yes: bool) -> bool:
    """A yes that comes before any question stands for the doubts of that moment, which are then printed."""
    return not doubts or (yes and (not job.doubts_told or are_told(job, doubts)))


def are_told(job: Job, doubts: Sequence[Doubt]) -> bool:
    return all(doubt.id in job.doubts_told for doubt in doubts)


def tell(job: Job, doubts: Sequence[Doubt]) -> list[e.Event]:
    ids = tuple(doubt.id for doubt in doubts)
    return [] if ids == job.doubts_told else [e.DoubtsTold(ids=ids)]


def question(job: Job, doubts: Sequence[Doubt]) -> NeedsConfirmation:
    return NeedsConfirmation(f"Job {job.id}: {describe(doubts)}")


def describe(doubts: Sequence[Doubt]) -> str:
    return " ".join(map(str, doubts))


def _listed(names: Sequence[str], most: int = 20) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(headline, names[:most])) + more


def _stages_ahead(job: Job) -> list[str]:
    ahead = job.plan.workflow.path(job.stage)
    return [
        each.name
        for each in ahead
        if each.kind in ("gate", "effect", "parts") or each.reviews or each.invariants
    ]
