"""Which host a job gets, how long it keeps a lease or a worker, and what a pod's status means."""

import pytest
from outlast.supervisor.core import events as e
from outlast.supervisor.core import pools, worker_reuse
from outlast.supervisor.core.fold import after
from outlast.supervisor.core.pools import Outage
from outlast.supervisor.launch.kubernetes import state_of

from .histories import NOW, PASSED, attempt, failed, job_after, start

ON_FARM = e.WorkerChosen(worker="farm")
DOWN, BACK = Outage("b is down", NOW + 5), Outage("b was down", NOW - 5)


@pytest.mark.parametrize(
    ("last", "taken", "down", "chosen"),
    [
        (None, {}, {}, "a"),
        (None, {"a": 1}, {}, "b"),
        ("b", {"b": 1}, {}, "b"),
        ("b", {"b": 2}, {}, "a"),
        ("b", {}, {"b": DOWN}, "a"),
        ("b", {"a": 1}, {"b": BACK}, "a"),
        (None, {"a": 2}, {"b": BACK}, "b"),
        (None, {"a": 2}, {"b": DOWN}, None),
        (None, {"a": 2, "b": 2}, {}, None),
    ],
)
def test_the_choice_of_a_host(last, taken, down, chosen):
    job = job_after(ON_FARM, lambda job: pools.placed(job, last))
    assert pools.choose_host(job, ["a", "b"], 2, taken, down, NOW) == chosen


def test_a_host_is_passed_over_for_longer_each_time_and_once_for_all_who_find_out_together():
    outage, now, pauses = None, NOW, []
    for _ in range(7):
        outage = pools.outage(pools.outage(outage, "Down.", now), "Down.", now + 1)
        pauses.append(outage.until - now)
        now = outage.until
    assert pauses == [15, 30, 60, 120, 240, 300, 300]


@pytest.mark.parametrize(
    ("moves", "kept"),
    [
        ([], True),
        ([attempt(PASSED)], True),
        ([attempt(failed("link"))], True),
        ([e.RetriesUpdated(retries=0, wake_at=NOW + 3600)], False),
        ([attempt(PASSED), attempt(PASSED)], False),
        ([e.Held(status="paused")], False),
        ([e.Held(status="interrupted")], False),
        ([e.WorkerChosen(worker="local")], False),
    ],
)
def test_a_lease_lasts_while_the_job_moves(moves, kept):
    job = job_after(ON_FARM, e.WorktreeEntered(worker="farm"), e.SetupChanged(done=True), *moves)
    assert pools.keeps_lease(job, "farm", NOW) == kept


def test_a_reason_to_wait_is_stored_once_and_ends_with_a_place_or_a_move():
    job = job_after(ON_FARM, lambda job: pools.waits(job, "no room"))
    assert (job.status, job.status_reason) == ("waiting", "It waits for room on farm: no room.")
    assert pools.waits(job, "no room") == []
    placed = after(job, pools.placed(job, "a"))
    assert (placed.status, placed.next_worker) == ("queued", "farm/a")
    moved = after(placed, [*pools.waits(placed, "no room"), e.WorkerChosen(worker="local")])
    assert (moved.status, moved.next_worker) == ("queued", "local")


@pytest.mark.parametrize(
    ("moves", "ended", "kept"),
    [
        ([start], PASSED, True),
        ([attempt(PASSED), start], failed("check_failed"), True),
        ([attempt(PASSED), start], PASSED, False),
        ([start], failed("crash"), False),
        ([start, e.Held(status="paused")], e.AttemptEnded(outcome="stopped"), False),
    ],
)
def test_a_worker_stays_while_the_job_moves(moves, ended, kept):
    assert worker_reuse.keeps_worker(job_after(*moves), ended, NOW) == kept


def container(**state):
    return {"containerStatuses": [{"state": state}]}


@pytest.mark.parametrize(
    ("status", "state"),
    [
        ({"phase": "Pending"}, ("pending", "its pod is starting")),
        ({"phase": "Pending", **container(waiting={"reason": "ErrImagePull"})}, ("pending", "ErrImagePull")),
        (container(waiting={"reason": "Error", "message": "no secret"}), ("pending", "no secret")),
        ({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}, ("ready", "")),
        ({"phase": "Failed", **container(terminated={"reason": "OOMKilled"})}, ("ended", "OOMKilled")),
        ({"phase": "Failed", "reason": "DeadlineExceeded"}, ("ended", "DeadlineExceeded")),
    ],
)
def test_what_a_pods_status_means(status, state):
    assert state_of({"metadata": {}, "status": status}) == state
    assert state_of({"metadata": {"deletionTimestamp": "now"}, "status": status}).phase == "deleted"
