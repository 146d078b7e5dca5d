"""`drop`, with real agents' processes, worktrees and git. tests/core/test_drop.py has its decisions."""

import os

import pytest
from outlast.supervisor.protocol.commands import Drop
from outlast.supervisor.protocol.dropping import HunkRange
from outlast.supervisor.protocol.types import Refusal

from ..support.user import report, shell, until

LINES = "".join(f"line {n}\n" for n in range(1, 31))


def step_of(user, job, words):
    return next(step["step"] for step in user.steps(job, kind="tool") if words in step["title"])


def changed(user, job):
    with user.client.snapshot() as snapshot:
        return {each.path: each.kind for each in snapshot.work(job, snapshot.latest_step(job))}


def test_a_step_is_dropped_whatever_it_did_and_the_later_ones_stay(user):
    user.identify()
    user.commit({"code": LINES, "tool": "echo\n", "gone": "Needed.\n", "old name": LINES.upper()})
    (user.repo / "dos").write_bytes(LINES.replace("\n", "\r\n").encode())
    (user.repo / "picture").write_bytes(b"\0one")
    user.commit({})
    bad = (
        "touch bad; sed -i s/'line 2$'/wrong/ code; sed -i s/'line 3\\r'/'wrong\\r'/ dos; chmod +x tool; rm gone; "
        r"printf '\0two' > picture; mv 'old name' 'new näme'; ln -s code link"
    )
    later = (
        "sed -i 's/line 20/right/' code dos; sed -i 's/LINE 9$/RIGHT/' new*; mv code moved; echo more >> tool"
    )
    user.scripted("one", shell(bad), shell(later), report())
    job = user.run("one", "--check", "true")
    user.ends(job)
    before, checks = changed(user, job), len(user.steps(job, kind="check"))

    user("drop", job, "--step", step_of(user, job, "touch bad"))

    assert user.ends(job)["checks"] == "passed"
    assert len(user.steps(job, kind="check")) == checks + 1
    assert len(user.prompts("one")) == 1
    assert user.git("status", "--porcelain", cwd=user.worktree(job)) == ""
    assert "I dropped step" in user.text("brief", job)
    drop = next(step["step"] for step in user.steps(job) if step["title"].startswith("drop step"))
    assert "no longer in the files" in user.refused("drop", job, "--step", step_of(user, job, "touch bad"))

    user("rewind", job, "--before", drop)
    assert changed(user, job) == before
    user("rewind", job, "--undo")
    user("resume", job)
    user.ends(job)
    user("land", job)

    right = LINES.replace("line 20", "right")
    assert {path.name: path.read_bytes() for path in user.repo.iterdir() if path.name[0] not in ".R"} == {
        "moved": right.encode(),
        "dos": right.replace("\n", "\r\n").encode(),
        "old name": LINES.upper().replace("LINE 9\n", "RIGHT\n").encode(),
        "tool": b"echo\nmore\n",
        "gone": b"Needed.\n",
        "picture": b"\0one",
    }
    assert not os.access(user.repo / "tool", os.X_OK)
    assert "has landed" in user.refused("drop", job, "--", "moved")


def test_a_conflict_changes_nothing_and_can_go_to_the_agent(user):
    user.scripted("one", shell("echo first > a; echo kept > b"), shell("echo second > a"), report())
    job = user.run("one")
    last, step = user.ends(job)["step"], step_of(user, job, "first")

    error = user.refused("drop", job, "--step", step)

    assert "the same places in a," in error and "--yes" in error
    assert (user.show(job)["step"], user.files(job)) == (last, {"a": "second\n", "b": "kept\n"})
    for words, why in [
        (("--step", 0), "builds on"),
        (("--step", last), "changed no file"),
        (("--step", 999), "has no step 999"),
        (("--", "README"), "has not changed README"),
        (("--", "/etc"), "not in job 1's repository"),
    ]:
        assert why in user.refused("drop", job, *words)

    user.text("drop", job, "--step", step, "--", "b")
    assert user.files(job) == {"a": "second\n"}
    user("drop", job, "--step", step, "--yes")
    user.ends(job)
    assert f"Take step {step}'s change out" in str(user.prompts("one")[-1])


def test_files_and_hunks_are_dropped_at_a_gate_after_a_sync(user):
    user.commit({"src/code": LINES, "src/other": LINES, "old": LINES.upper()})
    edit = "sed -i 's/line 2$/two/; s/line 25/twenty-five/' src/*; mv old new; echo draft > notes"
    user.scripted("one", shell(edit), report())
    user.workflow(("work", "agent", {}), ("test", "check", {"run": "true"}), ("look", "gate", {}))
    job = user.run("one")
    user.request(job)
    synced = LINES.replace("line 12", "twelve")
    user.commit({"src/other": synced})
    user("sync", job)
    gate = user.request(job)["id"]
    shown_at = user.show(job)["step"]

    def drop_hunk(start, lines):
        hunk = HunkRange(path="src/code", old_start=start, old_lines=lines, new_start=start, new_lines=lines)
        user.client.send(Drop(job=job, hunk=hunk, shown_at=shown_at))

    drop_hunk(1, 5)
    with pytest.raises(Refusal, match="src/code has changed since you saw it"):
        drop_hunk(22, 7)
    user.text("drop", job, "--", "other", "../new", cwd=user.repo / "src")

    assert user.request(job)["id"] != gate
    assert user.show(job)["checks"] == "passed"
    assert changed(user, job) == {"notes": "added", "src/code": "changed"}
    assert user.files(job) == {
        "src/code": LINES.replace("line 25", "twenty-five"),
        "src/other": synced,
        "old": LINES.upper(),
        "notes": "draft\n",
    }


def test_a_working_agent_is_stopped_told_and_set_going_again(user):
    user.scripted("one", shell("echo 1 > bad"), shell("echo 2 > good"), shell(user.gate()), report())
    job = user.run("one")
    until(lambda: len(user.steps(job, kind="tool")) == 3)
    user.scripted("one", report())

    user.text("drop", job, "--", "bad")

    user.ends(job)
    assert user.files(job) == {"good": "2\n"}
    assert "I dropped the change to bad" in str(user.prompts("one")[-1])


def test_the_step_that_bisect_finds_is_dropped_from_a_blocked_job(user):
    user.scripted("one", shell("touch a"), shell("touch bad"), shell("touch b"), report())
    user.workflow(
        ("work", "agent", {}), ("test", "check", {"run": "test ! -e bad", "on_fail": "work", "max_rounds": 1})
    )
    job = user.run("one")
    user.ends(job, "blocked")

    offer = next(
        row for row in user.text("bisect", job, "--", "test ! -e bad").splitlines() if " drop " in row
    )
    user.text(*offer.split()[1:])

    assert user.ends(job)["checks"] == "passed"
    assert (user.files(job), len(user.prompts("one"))) == ({"a": "", "b": ""}, 1)


def test_what_is_the_users_or_in_no_checkpoint_is_left_alone(user):
    user.commit({"mine": "committed\n", "old": LINES, "folder/file": "x\n"})
    (user.repo / "mine").write_text("uncommitted\n")
    edits = (
        "echo agent >> mine; mv old new; sed -i 's/line 3$/a/; s/line 25/b/' new; rm -r folder; touch folder"
    )
    user.scripted("one", shell(edits), shell("truncate -s 200M big"), report())
    job = user.run("one", "--dirty")
    hunk = HunkRange(path="new", old_start=3, old_lines=1, new_start=3, new_lines=1)

    user.client.send(Drop(job=job, hunk=hunk, shown_at=user.ends(job)["step"]))
    sent = user.client.send(Drop(job=job, paths=("mine",)))

    for path, why in [("big", "over the size limit"), ("folder/file", "folder is in the way")]:
        with pytest.raises(Refusal, match=why):
            user.client.send(Drop(job=job, paths=(path,)))
    worktree = user.worktree(job)
    assert (worktree / "new").read_text() == LINES.replace("line 25", "b")
    assert (worktree / "mine").read_text() == "uncommitted\n" and "mine" not in changed(user, job)
    assert (worktree / "big").stat().st_size == 200 << 20 and len(sent.notices) == 1
