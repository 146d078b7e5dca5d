"""The one check of a new job's options, and the words that the command and the form have for it."""

import pytest
from outlast.supervisor.client import new_job
from outlast.supervisor.client.new_job import ConflictingOptions, JobOptions
from outlast.ui.tui.dialogs import starting


@pytest.mark.parametrize(
    ("chosen", "conflict"),
    [
        ({"issue": "7", "goal": "Work"}, "issue_and_goal"),
        ({"issue": "7", "sections": {"why": "Speed"}}, "issue_and_goal"),
        ({"read_only": True, "checks": ("true",)}, "read_only_checks"),
        ({"read_only": True, "workflow": "planned"}, "read_only_workflow"),
        ({"read_only": True, "reviewer": "b"}, "read_only_workflow"),
        ({"after": 1, "dirty": True}, "after_and_start"),
        ({"after": 1, "base": "next"}, "after_and_start"),
    ],
)
def test_options_that_conflict(chosen, conflict):
    with pytest.raises(ConflictingOptions) as raised:
        JobOptions(**chosen)
    assert raised.value.conflict == conflict
    assert conflict in new_job.CONFLICTS.keys() & starting.CONFLICTS.keys()


def test_a_question_sees_uncommitted_files_unless_it_names_another_start():
    assert JobOptions(read_only=True).takes_uncommitted
    assert not JobOptions(read_only=True, base="next").takes_uncommitted
    assert not JobOptions(read_only=True, after=(1,)).takes_uncommitted
    assert not JobOptions().takes_uncommitted
