"""Where a drop leaves a job, and what dropping a hunk does to a file."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from outlast.supervisor.core import drop
from outlast.supervisor.core import events as e
from outlast.supervisor.core.fold import after
from outlast.supervisor.protocol.dropping import HunkRange, Unwanted
from outlast.supervisor.protocol.types import Refusal
from outlast.supervisor.system.git import git

from .histories import PASSED, attempt, changed, failed, job_after, start

STEP = Unwanted(step=1)
PAUSED = e.Held(status="paused")
FAILED_ROUND = [attempt(PASSED), attempt(failed("check_failed"))]
STOP = e.AttemptEnded(outcome="stopped")


def dropped(job):
    job = after(job, drop.begin(job, STEP, "ann"))
    job = after(job, [STOP] if job.attempt else [])
    files = e.Checkpointed(changes=tuple(changed("a")))
    return after(job, drop.finish(job, drop.Edits("it"), files, "", []).events)


@pytest.mark.parametrize(
    ("moves", "checks", "expected"),
    [
        ([start], ["pytest"], ("queued", "agent", "none")),
        ([attempt(PASSED), start], ["pytest"], ("queued", "check", "none")),
        ([attempt(PASSED), attempt(PASSED)], ["pytest"], ("queued", "check", "none")),
        ([attempt(PASSED)], [], ("completed", "agent", "none")),
        ([PAUSED], ["pytest"], ("paused", "agent", "none")),
        ([attempt(PASSED), PAUSED], ["pytest"], ("paused", "check", "none")),
        (FAILED_ROUND, ["pytest"], ("queued", "agent", "failed")),
        (FAILED_ROUND * 3, ["pytest"], ("queued", "check", "none")),
        ([attempt(failed("halt"))], ["pytest"], ("blocked", "agent", "none")),
        ([e.RetriesUpdated(retries=0, wake_at=9e9)], ["pytest"], ("waiting", "agent", "none")),
    ],
)
def test_where_a_drop_leaves_a_job(moves, checks, expected):
    job = dropped(job_after(*moves, checks=checks))
    assert (job.status, job.stage.kind, job.progress.checks) == expected
    assert job.pending_feedback is None  # which would start the agent, and bar a landing


@pytest.mark.parametrize(
    "unwanted",
    [
        Unwanted(),
        Unwanted(hunk=HunkRange(path="a", old_start=1, old_lines=1, new_start=1, new_lines=1)),
        Unwanted(
            step=1, hunk=HunkRange(path="a", old_start=1, old_lines=1, new_start=1, new_lines=1), shown_at=1
        ),
    ],
)
def test_an_unclear_drop_is_refused(unwanted):
    with pytest.raises(Refusal):
        drop.begin(job_after(), unwanted, "ann")


def test_a_hunk_outside_the_file_is_refused():
    with pytest.raises(Refusal, match="outside"):
        drop.without_hunk(
            b"a\n", b"b\n", HunkRange(path="a", old_start=1, old_lines=1, new_start=2, new_lines=1)
        )


TEXT = st.lists(st.sampled_from([b"a\n", b"b\n", b"c\r\n", b"\n", b"d", b"\r", b"\x0c"]), max_size=30).map(
    b"".join
)


@given(old=TEXT, new=TEXT, context=st.sampled_from([0, 3]))
def test_dropping_each_of_gits_hunks_gives_the_old_file(tmp_path_factory, old, new, context):
    folder = tmp_path_factory.mktemp("sides")
    (folder / "old").write_bytes(old)
    (folder / "new").write_bytes(new)
    patch = git(folder, "diff", "--no-index", f"-U{context}", "old", "new", allow=(1,))
    for numbers in reversed(re.findall(rb"(?m)^@@ -(\d+),?(\d*) \+(\d+),?(\d*) @@", patch)):
        names = ("old_start", "old_lines", "new_start", "new_lines")
        hunk = HunkRange(
            path="a", **{name: int(each or 1) for name, each in zip(names, numbers, strict=True)}
        )
        new = drop.without_hunk(old, new, hunk)
    assert new == old
