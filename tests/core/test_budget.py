from datetime import date, datetime

import pytest
from outlast.supervisor.core import budget, policy
from outlast.supervisor.core import events as e
from outlast.supervisor.core.budget import Budget

from .histories import PASSED, attempt, job_after

DAY = date(2030, 3, 1)
SPENT = Budget(DAY, 5.0, 5)
MIDNIGHT = datetime(2030, 3, 2).timestamp()


def wait(job):
    return budget.wait(job, SPENT)


@pytest.mark.parametrize(
    ("today", "history", "waits"),
    [
        (SPENT, [], True),
        (SPENT, [e.Released()], True),  # `resume` buys nothing
        (Budget(DAY, sum([0.1] * 10), 1), [], True),
        (Budget(DAY, 4.99, 5), [], False),
        (Budget(DAY, 1e6, None), [], False),
        (SPENT, [attempt(PASSED)], False),  # the checks are next
    ],
)
def test_no_agent_starts_at_the_limit(today, history, waits):
    assert bool(budget.wait(job_after(*history), today)) == waits


def test_a_job_says_why_it_waits_and_goes_on_at_midnight_with_its_retries_unspent():
    job = job_after(e.RetriesUpdated(retries=1), wait)
    assert (job.status, job.retries) == ("waiting", 1)
    assert "$5.00 (limits.daily_usd)" in job.status_reason
    assert [policy.next_action(job, MIDNIGHT + seconds) for seconds in (-1, 0)] == ["sleep", "attempt"]
    assert [budget.at(SPENT, MIDNIGHT + seconds, 5).is_spent for seconds in (-1, 0)] == [True, False]


@pytest.mark.parametrize(
    ("since", "action"),
    [
        ([], "attempt"),
        ([e.Held(status="paused")], None),
        ([e.RetriesUpdated(retries=1, wake_at=99)], "sleep"),
    ],
)
def test_a_raised_limit_ends_only_the_wait_for_it(since, action):
    job = job_after(wait, *since, lambda job: budget.go_on(job, MIDNIGHT))
    assert policy.next_action(job, 0) == action
