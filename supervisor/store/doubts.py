"""Gathers the facts from which `core.doubts` decides what a person must be told before a landing."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..core.change import JobChange
from ..core.checkpoint import GITLINK, File
from ..core.doubts import ChangeFacts, PartFacts
from ..core.job import Job
from ..system import branches, git_config
from ..system.git import git
from ..system.secrets import Mask, stored_variables
from . import diffs, landings, links, relations
from .change import change_at, changed_by_agents
from .reader import Reader


def change_facts(reader: Reader, job: Job, change: JobChange, *envs: Mapping[str, str]) -> ChangeFacts:
    """`envs` are the environments whose secrets must not land."""
    by_agents = changed_by_agents(reader, job.id) if job.plan.protect else []
    with_secrets = _gaining_secrets(reader, job.id, change, _mask(job, envs))
    return ChangeFacts(change, by_agents, with_secrets, _has_hooks(job.plan.place.repo))


def failed_report(reader: Reader, job: int) -> str | None:
    """The title of the latest report, unless that was a pass."""
    latest = reader.find(job, reader.lineage(job), "subkind LIKE 'report %'", most=1)
    return latest[0].title if latest and latest[0].subkind != "report pass" else None


def unlanded_parents(reader: Reader, job: Job, onto: str | None) -> list[int]:
    """Those whose work it has, and that branch lacks. In place of one that gave it no work stand its own."""
    unlanded: list[int] = []
    due = {parent: job.taken[parent].step for parent in job.plan.parents if parent in job.taken}
    while due:
        parent, step = due.popitem()
        if landings.is_on(reader, parent, onto):
            continue
        if not reader.has(parent) or change_at(reader, parent, step).files:
            unlanded.append(parent)
        else:
            due |= links.parents_taken(reader, parent)
    return sorted(set(unlanded))


def part_facts(reader: Reader, job: Job) -> PartFacts:
    whole = job.plan.part_of
    state = reader.row(whole).state if whole and reader.has(whole) else None
    joined = [part for part in job.part_jobs if part in job.taken and reader.has(part)]
    brought_along = {earlier for part in joined for earlier in links.parents_taken(reader, part)}
    cancelled = [part for part in joined if reader.row(part).state.status == "cancelled"]
    return PartFacts(
        whole_is_open=bool(state and not state.landed and state.status != "cancelled"),
        stale=[part for part in relations.stale(reader, job.id) if part in joined],
        given_up=sorted([*cancelled, *brought_along.intersection(job.progress.parts_left_out)]),
        with_branch=[part for part in joined if _brings_other_commits(reader, job, part)],
        left_out=[each for part in joined for each in change_at(reader, part).left_out],
    )


def _brings_other_commits(reader: Reader, whole: Job, part: int) -> bool:
    """Whether the part's base has moved to commits that the whole's lacks, as on another branch."""
    its = reader.git_state(part, reader.resolve(part, whole.taken[part].step))
    ours, base = reader.git_state(whole.id, whole.step), whole.plan.place.base
    if not its or not ours or not its.own_base or its.own_base == its.start:
        return False
    known = (its.start or base, ours.own_base or base)
    return bool(
        git(whole.plan.place.repo, "rev-list", "-1", "--no-merges", its.own_base, "--not", *known, "--")
    )


def own_commits(reader: Reader, job: Job) -> list[str]:
    """The commits that `--keep-commits` would keep."""
    return branches.own_commits(job.plan.place.repo, job.head or job.plan.place.base, reader.bases(job.id))


def commits_with_secrets(reader: Reader, job: Job, *envs: Mapping[str, str]) -> list[str]:
    """Those that add a secret. A later one may have taken it out of the change, but not out of the history."""
    mask, found = _mask(job, envs), list[str]()
    for commit in own_commits(reader, job):
        shown = git(
            job.plan.place.repo, "diff-tree", "--patch", "--text", "--unified=0", "--format=%B", commit
        )
        lines = shown.decode(errors="replace").split("\n")
        if mask.count("\n".join(line for line in lines if not line.startswith(("-", "@@")))):
            found.append(f"commit {commit[:8]}")
    return found


def _mask(job: Job, envs: Iterable[Mapping[str, str]]) -> Mask:
    place = job.plan.place
    return Mask(*envs, *stored_variables(Path(place.repo), Path(place.worktree)))


def _gaining_secrets(reader: Reader, job: int, change: JobChange, mask: Mask) -> list[str]:
    """A secret that a file had already is not the job's doing."""

    def counts(entries: Iterable[object]) -> dict[str, int]:
        blobs = {entry.blob for entry in entries if isinstance(entry, File) and entry.mode != GITLINK}
        contents = diffs.contents(reader, job, blobs)
        return {blob: mask.count(content.decode(errors="replace")) for blob, content in contents}

    def count(entry: object, known: dict[str, int]) -> int:
        return known.get(entry.blob, 0) if isinstance(entry, File) else 0

    after = counts(each.after for each in change.files)
    suspects = [each for each in change.files if count(each.after, after)]
    before = counts(each.before for each in suspects)
    return [each.path for each in suspects if count(each.after, after) > count(each.before, before)]


def _has_hooks(repo: str) -> bool:
    folder = git_config.hooks_folder(repo, git_config.read(repo))
    return os.path.isdir(folder) and any(not name.endswith(b".sample") for name in os.listdir(folder))
