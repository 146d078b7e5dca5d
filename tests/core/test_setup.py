"""When changed settings make a worktree be set up again."""

import pytest
from outlast.supervisor.core import events as e
from outlast.supervisor.core import setup

from .histories import PASSED, attempt, job_after


def configured(copied, command):
    return lambda job: setup.follow_settings(job, copied, command)


SET_UP = [configured([".env"], "make"), e.SetupChanged(done=True)]


@pytest.mark.parametrize(
    ("moves", "next_task"),
    [
        ([configured([], None)], "agent"),
        ([configured([".env"], None)], "setup"),
        ([configured([], "make")], "setup"),
        ([*SET_UP, configured([".env"], "make")], "agent"),
        ([*SET_UP, configured([".env", "key"], "make")], "setup"),
        ([*SET_UP, configured([".env"], "make all")], "setup"),
        ([*SET_UP, attempt(PASSED), configured([".env"], "make")], "check"),
        ([*SET_UP, attempt(PASSED), configured([".env"], "make all")], "setup"),
    ],
)
def test_changed_settings_set_the_worktree_up_again(moves, next_task):
    assert job_after(*moves).task.kind == next_task


def test_they_do_not_disturb_a_gate():
    job = job_after(*SET_UP, attempt(PASSED), configured([], "make all"), workflow="planned")
    assert job.task.kind == "gate"
