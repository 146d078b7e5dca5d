"""What a tracker queue and the watch on a pull request decide."""

from dataclasses import replace

import pytest
from outlast.adapters.trackers import ListedIssue
from outlast.supervisor.core import commands, landing, notifications, policy, queues, requests, watching
from outlast.supervisor.core import events as e
from outlast.supervisor.core.fold import after
from outlast.supervisor.core.plan import Source
from outlast.supervisor.core.queues import IssueText
from outlast.supervisor.core.state import PushedPull
from outlast.supervisor.core.strangers import MaskedRemark

from .histories import NOW, PASSED, attempt, gist, job_after, start

URL = "https://github.com/acme/shop/issues/7"
ISSUE = IssueText(URL, "# Fix it", "first", labelled_at="2030-01-02")
SUSPECT = replace(ISSUE, written_by=["visitor"])
EDITED = replace(ISSUE, spec="# Fix it well", digest="second")
REVIEW, CHATTER = MaskedRemark("1", "Not yet.", None), MaskedRemark("2", "+1", "visitor")
FINISHED = [attempt(PASSED), attempt(PASSED)]
PUBLISHED = [
    *FINISHED,
    e.PullRequestUpdated(pull=PushedPull("https://github.com/acme/shop/pull/8", "branch", "c", "w", 9)),
    e.QueueUpdated(entry=None),
]


def taken(*moves, issue=ISSUE):
    def take(job):
        return queues.take(job, "bugs", "key", issue, 1)

    return job_after(take, *moves, goal=queues.first_goal(issue), source=Source(URL, issue.digest, URL))


def answer(state):
    return lambda job: requests.decide(
        job, job.requests[0], requests.OwnerAnswer(state, "owner"), asker_waits=False, new_goal=ISSUE.spec
    )


def sees(issue):
    return lambda job: queues.issue_seen(job, issue)


def closed(job):
    return queues.set_aside(job, "It is closed.")


def reopened(job):
    return queues.take_back(job, 2, unpublished=not job.pull)


def resumed(job):
    return commands.resume(job, None, "owner")


def paused(job):
    return commands.stop(job, gently=True)


def remarks(*new, pushed=None):
    return lambda job: watching.take_remarks(job, new, 2, pushed)


def told(job, move):
    return [each.event for each in notifications.due(job, after(job, move(job)))]


def test_an_issue_is_taken_once_by_its_key_or_its_name():
    listed = [ListedIssue(f"key{number}", f"url{number}") for number in range(3)]
    assert queues.untaken(listed, {"key0", "url2"}) == [listed[1]]


@pytest.mark.parametrize(
    ("history", "places"),
    [
        ([], 1),
        (PUBLISHED, 1),
        ([paused], 1),
        ([closed], 0),
        ([commands.cancel], 0),
        ([*PUBLISHED, e.Landed(commit="c")], 0),
    ],
)
def test_which_jobs_fill_a_place(history, places):
    assert queues.open_jobs([taken(*history)]) == places


# The history, and then the job's status, and whether it is to become a pull request.
WITHDRAWALS = {
    "at work": ([closed], "paused", False),
    "back": ([closed, reopened], "queued", True),
    "interrupted": ([policy.interrupt, closed, reopened], "queued", True),
    "resumed by hand": ([closed, resumed, closed], "queued", False),
    "paused by hand before": ([paused, closed, reopened], "paused", True),
    "paused by hand after": ([closed, resumed, paused, reopened], "paused", True),
    "finished": ([*FINISHED, closed], "completed", False),
    "published": ([*PUBLISHED, closed, reopened], "completed", False),
}


@pytest.mark.parametrize(("history", "status", "publishes"), WITHDRAWALS.values(), ids=WITHDRAWALS)
def test_a_withdrawn_issue_pauses_its_job(history, status, publishes):
    job = taken(*history)
    assert (job.status, bool(job.queued and job.queued.pr)) == (status, publishes)


def test_a_running_call_may_finish_when_the_issue_is_withdrawn():
    assert policy.must_stop(taken(start, closed)) == "gently"


# The issue at the start, the history, and then the job's status and its goal. None is a goal with no text.
TEXTS = {
    "vouched for": (ISSUE, [], "queued", ISSUE.spec),
    "a stranger's": (SUSPECT, [sees(SUSPECT)], "waiting_on_input", None),
    "accepted": (SUSPECT, [answer("approved")], "queued", ISSUE.spec),
    "refused": (SUSPECT, [answer("rejected")], "cancelled", None),
    "labelled again": (SUSPECT, [sees(ISSUE)], "queued", ISSUE.spec),
    "a writer's edit": (ISSUE, [sees(EDITED)], "queued", EDITED.spec),
    "a stranger's edit": (ISSUE, [sees(replace(EDITED, written_by=["x"]))], "waiting_on_input", ISSUE.spec),
    "that edit refused": (
        ISSUE,
        [
            sees(replace(EDITED, written_by=["x"])),
            answer("rejected"),
            sees(replace(EDITED, written_by=["x"])),
        ],
        "queued",
        ISSUE.spec,
    ),
    "that edit undone": (ISSUE, [sees(replace(EDITED, written_by=["x"])), sees(ISSUE)], "queued", ISSUE.spec),
}


@pytest.mark.parametrize(("issue", "history", "status", "goal"), TEXTS.values(), ids=TEXTS)
def test_a_strangers_text_waits_for_the_owner(issue, history, status, goal):
    job = taken(*history, issue=issue)
    assert job.status == status
    assert job.plan.goal == goal if goal else "Fix it" not in job.plan.goal


@pytest.mark.parametrize(
    ("written_at", "labelled_at", "heard"),
    [
        ("2030-01-01", "2030-01-02", True),
        ("2030-01-02", "2030-01-02", False),
        ("2030", "", False),
        (None, "2030", False),
    ],
)
def test_a_strangers_comment_counts_if_it_is_older_than_the_label_and_never_holds_up_the_job(
    written_at, labelled_at, heard
):
    job = taken(
        issue=replace(ISSUE, labelled_at=labelled_at, comments=[replace(CHATTER, written_at=written_at)])
    )
    assert (job.pending_feedback is not None, bool(job.requests)) == (heard, not heard)
    assert policy.next_action(job, NOW) == "attempt"


def test_a_pending_comment_does_not_hold_up_the_pull_request():
    job = taken(*FINISHED, issue=replace(ISSUE, comments=[CHATTER]))
    assert job.requests and job.due_to_land


def test_feedback_reaches_the_agent_up_to_the_round_limit():
    one_round = [remarks(REVIEW), e.FeedbackDelivered(step=999), *PUBLISHED]
    assert remarks(REVIEW)(taken(start)) == remarks(REVIEW)(taken(*PUBLISHED, closed)) == []
    assert remarks()(taken(*PUBLISHED)) == []
    assert taken(*PUBLISHED, remarks(CHATTER)).tracking.rounds == 0

    job = taken(*PUBLISHED, *one_round * 2, remarks(REVIEW, CHATTER, pushed="theirs"))
    assert job.pending_feedback and job.queued and job.operation.tip == "theirs"

    job = taken(*PUBLISHED, *one_round * 3)
    assert told(job, remarks(REVIEW)) == ["tracker"]
    job = after(job, remarks(REVIEW)(job))
    assert (job.status, remarks(REVIEW)(job)) == ("completed", [])
    assert "after 3 rounds. `outlast sync 1`" in job.status_reason
    assert "note feedback" in gist(remarks(REVIEW)(after(job, watching.synced_by_person(job))))


def test_only_a_queues_job_updates_its_pull_request_unasked():
    job = job_after(*PUBLISHED, remarks(REVIEW))
    assert job.pending_feedback and not job.queued


def test_a_failed_publication_is_tried_again_ever_later_and_told_once():
    def fails(job):
        return landing.refuse(job, "GitHub is down")

    job, tried, news = taken(*FINISHED), [], []
    for now in range(1000):
        if job.due_to_land:
            news += told(job, fails)
            job = after(job, fails(job))
        if events := watching.publish_again(job, now, 10):
            tried.append(now)
            job = after(job, events)
    assert (tried, news, job.status) == ([0, 40, 200], ["request"], "waiting_on_input")


def test_a_fork_is_no_queues_job():
    assert taken(e.Forked(source=2)).tracking.origin is None
