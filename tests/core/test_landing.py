"""A landing's phases, the tree that checks count for, and the doubts."""

from dataclasses import replace

import pytest
from outlast.supervisor.core import attempts, doubts, landing, landing_checks, sync
from outlast.supervisor.core import events as e
from outlast.supervisor.core.change import JobChange
from outlast.supervisor.core.doubts import ChangeFacts, Doubt
from outlast.supervisor.core.fold import after
from outlast.supervisor.core.state import PullTarget, Request
from outlast.supervisor.protocol.commands import Land
from outlast.supervisor.protocol.types import LeftOut, Refusal

from .histories import NOW, PASSED, attempt, changed, failed, gist, job_after, start

ONE, OTHER = (JobChange("0" * 40, tuple(changed(*paths))) for paths in ("a", "ab"))
COMMITTED = attempt(PASSED.model_copy(update={"commit": "c" * 40}))
PAUSED = e.Held(status="paused")


def checked(change):
    return attempt(PASSED.model_copy(update={"tree": change.digest}))


def land(pr=None, **options):
    def move(job):
        events = landing.land(job, Land(job=1, **options), "A message", ONE.digest, landing.InLine(1), pr)
        return events + landing.turn_has_come(after(job, events))

    return move


def merged(change):
    def move(job):
        events = sync.merged(job, None, [], e.Checkpointed())
        return events + landing.tree_merged(after(job, events), ONE.digest, change)

    return move


def approved(job):
    return [e.StageChanged(progress=replace(job.progress, approved_tree=ONE.digest))]


def fast_forwarded(arrived):
    return lambda job: landing.fast_forwarded(job, arrived=arrived)


COMPLETED = [attempt(PASSED), checked(ONE)]
MERGED = [*COMPLETED, land(), merged(ONE)]
PHASES = {
    "none": (COMPLETED, None),
    "it begins": ([*COMPLETED, land()], "merge"),
    "the checks have passed on that tree": (MERGED, "commit"),
    "on another": ([*COMPLETED, land(), merged(OTHER)], "check"),
    "and now on this": ([*COMPLETED, land(), merged(OTHER), checked(OTHER)], "commit"),
    "they are waived": ([*COMPLETED, land(checked=False), merged(OTHER)], "commit"),
    "the commit is made": ([*MERGED, COMMITTED], "fast-forward"),
    "for a pull request": (
        [*COMPLETED, land(PullTarget({}, "0" * 40, None)), merged(ONE), COMMITTED],
        "publish",
    ),
    "the branch has arrived": ([*MERGED, COMMITTED, fast_forwarded(True)], "clean up"),
    "it had moved": ([*MERGED, COMMITTED, fast_forwarded(False)], "merge"),
    "the files changed": ([*MERGED, attempt(failed("changed"))], "merge"),
    "they keep changing": ([*COMPLETED, land(), *[merged(ONE), attempt(failed("changed"))] * 4], None),
}


@pytest.mark.parametrize("name", PHASES)
def test_the_phase_that_is_due(name):
    history, phase = PHASES[name]
    assert job_after(*history).phase == phase


@pytest.mark.parametrize(
    ("history", "ended", "now", "failure"),
    [
        ([attempt(PASSED)], PASSED, ONE, None),
        ([attempt(PASSED)], PASSED, OTHER, "changed"),
        ([attempt(PASSED)], failed("check_failed"), OTHER, "check_failed"),
        (MERGED, failed("rejected"), ONE, "rejected"),
        (MERGED, failed("rejected"), OTHER, "changed"),
        ([*COMPLETED, land(), merged(OTHER)], PASSED, ONE, "changed"),
    ],
)
def test_a_check_or_a_commit_counts_for_one_tree(history, ended, now, failure):
    assert attempts.judge_tree(job_after(*history, start), ended, ONE, now).failure == failure


def test_a_check_that_always_changes_the_files_goes_to_the_agent():
    job = job_after(attempt(PASSED), *[attempt(failed("changed"))] * 2, start)
    assert job.stage.name == "verify"
    assert "note feedback" in gist(attempts.conclude(job, failed("changed"), NOW))


@pytest.mark.parametrize(
    ("history", "planned", "facts", "told"),
    [
        ([*COMPLETED, approved], {}, ChangeFacts(ONE), []),
        ([*COMPLETED, approved], {}, ChangeFacts(OTHER), ["since they were approved"]),
        ([*COMPLETED, approved, land(), merged(OTHER)], {}, ChangeFacts(OTHER), []),
        (COMPLETED, {"protect": ("a",)}, ChangeFacts(ONE, ONE.files), ["a, which is protected"]),
        (
            COMPLETED,
            {},
            ChangeFacts(replace(ONE, left_out=(LeftOut("out", "ignored"),)), with_secrets=["a"]),
            ["a secret in a", "cannot land: out"],
        ),
        ([attempt(PASSED), PAUSED], {"workflow": "reviewed"}, ChangeFacts(ONE), ["not passed review, gate"]),
    ],
)
def test_the_doubts(history, planned, facts, told):
    job = job_after(*history, **planned)
    found = doubts.about_job(job, failed_report=None) + doubts.about_change(job, facts)
    assert all(words in doubt.text for words, doubt in zip(told, found, strict=True))


@pytest.mark.parametrize(
    ("told", "found", "yes", "answered"),
    [
        ("", "", False, True),
        ("", "a", False, False),
        ("", "a", True, True),
        ("ab", "a", True, True),
        ("a", "a", False, False),
        ("a", "ab", True, False),
    ],
)
def test_what_a_yes_answers(told, found, yes, answered):
    job = job_after(*COMPLETED, lambda job: doubts.tell(job, [*map(Doubt, told)]))
    assert doubts.are_answered(job, [*map(Doubt, found)], yes=yes) == answered


def test_only_the_last_gate_is_approved_and_landed():
    with pytest.raises(Refusal, match="without --land"):
        landing_checks.require_last_gate(job_after(*COMPLETED), Request("call", "rm x", "It deletes."))
