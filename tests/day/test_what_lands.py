"""What was reviewed is what was checked is what lands, whatever happens meanwhile."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from ..support.user import PROGRAM, report, shell, until

IGNORE_CASE = Path(__file__).parents[1] / "support/ignore_case.c"


@pytest.fixture
def user(user):
    user.identify()
    return user


def landed_paths(user):
    return user.git("diff", "--name-only", "main~", "main").split()


def held_once(user):
    """A shell command that waits at the gate the first time that it runs."""
    return f"test -e {user.folder}/held || {{ touch {user.folder}/held; {user.gate()}; }}"


@contextmanager
def while_landing(user, job):
    """The block runs while `held_once` waits. Then the list holds what `land` said."""
    said = []
    with subprocess.Popen(
        [PROGRAM, "land", str(job)],
        env=user.env,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as landing:
        try:
            until((user.folder / "held").exists)
            yield said
        finally:
            user.open_gate()
        said.append(landing.stderr.read())


def test_a_check_counts_only_for_the_files_that_it_saw(user):
    user.plain("a", "echo one > work")
    job = user.run("a", "--check", f"cat work >> {user.folder}/checked; {held_once(user)}")
    until((user.folder / "held").exists)
    (user.worktree(job) / "work").write_text("two\n")
    user.open_gate()
    user.ends(job)
    assert (user.folder / "checked").read_text() == "one\ntwo\n"


@pytest.mark.parametrize("phase", ["merge", "commit", "fast-forward", "clean up"])
def test_a_file_saved_in_the_worktree_during_a_landing_is_checked_or_kept(user, phase):
    user.plain("a", "echo one > work")
    user.ends(job := user.run("a", "--check", f"cat work > {user.folder}/checked"))
    worktree = user.worktree(job)
    written = "theirs" if phase == "merge" else "work"  # by that phase alone
    user.commit({"theirs": "theirs\n", ".gitattributes": f"{written} filter=slow\n"})
    if phase == "commit":
        user.hook("pre-commit", held_once(user))
    elif phase == "clean up":
        user.configure(teardown=held_once(user))
    else:
        user.git("config", "filter.slow.smudge", f"{held_once(user)}; cat")
    with while_landing(user, job) as said:
        (worktree / "work").write_text("two\n")
    landed = (user.repo / "work").read_text()
    assert (user.folder / "checked").read_text() == landed and "work" in said[0].split()
    if phase == "fast-forward":
        assert (landed, (worktree / "work").read_text()) == ("one\n", "two\n")
        assert user("gc")["kept"] == [job]
        assert "too late to land" in user.refused("rm", job)
    elif phase == "clean up":
        assert (landed, next(user.home.state.glob("jobs/*/aside/worktree/work")).read_text()) == (
            "one\n",
            "two\n",
        )
    else:
        assert (landed, worktree.exists()) == ("two\n", False)


def test_a_conflict_without_markers_is_not_completed(user):
    user.commit({"old": "one\n"})
    user.scripted("a", shell("echo two >> old"), report())
    user.ends(job := user.run("a"))
    user.git("rm", "old")
    user.git("commit", "-m", "Remove it")
    user.scripted("a", report())
    assert "conflicts in old" in user.refused("land", job)
    assert "old are not resolved" in user.ends(job, "blocked")["reason"]
    assert "not resolved" in user.refused("land", job, "--yes")
    assert not (user.repo / "old").exists()


def test_doubts_are_told_together_and_a_yes_answers_only_those(user):
    user.env["NPM_TOKEN"] = "Qz7Lm2Vx9Rt4Kp8Wn3Yb6Hd1"
    user.commit({".gitignore": "results/\n"})
    user.workflow(("write", "agent", {}), ("sign", "gate", {}))
    user.scripted("a", shell("mkdir results; touch results/table.csv work"), report("fail", "I broke it."))
    user.ends(job := user.run("a"), "blocked")
    told = user.refused("land", job)
    assert all(doubt in told for doubt in ("I broke it.", "has not passed sign", "cannot land: results"))
    (user.worktree(job) / ".npmrc").write_text(f"_authToken={user.env['NPM_TOKEN']}\n")
    assert "a secret in .npmrc" in user.refused("land", job, "--yes")
    user("land", job, "--yes")
    assert landed_paths(user) == [".npmrc", "work"]


def test_an_approval_holds_through_a_merge_but_not_through_an_edit(user):
    user.workflow(("write", "agent", {}), ("sign", "gate", {}))
    user.plain("a", "touch job$OUTLAST_JOB")
    first, second = user.run("a"), user.run("a")
    user("approve", user.request(second)["id"])
    user.commit({"theirs": ""})
    assert user("approve", user.request(first)["id"], "--land")["landed"] == user.git("rev-parse", "main")
    (user.worktree(second) / "unseen").touch()
    assert "changed since they were approved" in user.refused("land", second)


def test_the_work_of_a_deleted_parent_stays_out_and_the_agents_commits_can_be_kept(user):
    user.plain("parent", "touch parents")
    user.plain("a", "for name in one two; do touch $name; git add .; git commit -m $name; done")
    parent = user.run("parent")
    user.ends(job := user.run("a", "--after", parent))
    user("rm", parent, "--yes")
    user("land", job, "--keep-commits", "--yes")
    assert user.git("log", "-2", "--format=%s", "--name-only").split() == ["two", "two", "one", "one"]
    assert not (user.repo / "parents").exists()
    user("revert", job)
    assert landed_paths(user) == ["one", "two"]


def test_jobs_that_land_at_once_take_turns(user):
    user.plain("a", "touch job$OUTLAST_JOB")
    jobs = [user.run("a") for _ in range(3)]
    for job in jobs:
        user.ends(job)
    user.hook("pre-commit", f"echo >> {user.folder}/commits")
    landings = [subprocess.Popen([PROGRAM, "land", str(job)], env=user.env) for job in jobs]
    assert [landing.wait() for landing in landings] == [0] * 3
    assert (user.folder / "commits").read_text() == "\n" * 3


def test_names_that_differ_in_case_land_as_with_plain_git_on_a_macs_disk(user):
    if sys.platform == "linux":
        library = user.folder / "ignore_case.so"
        subprocess.run(["gcc", "-shared", "-fPIC", "-o", library, IGNORE_CASE, "-ldl"], check=True)
        user.env |= {"LD_PRELOAD": str(library), "IGNORE_CASE_IN": str(user.folder)}
    user.git("config", "core.ignoreCase", "true")
    user.commit({"button.tsx": "button\n", "lib/c.ts": "c\n", "docs/a": "a\n"})
    assert user.git("hash-object", "BUTTON.tsx") == user.git("rev-parse", "HEAD:button.tsx")
    user.git("clone", ".", str(plain := user.folder / "plain"))
    work = "git mv button.tsx Button.tsx; git mv lib tmp; git mv tmp Lib; mkdir -p DOCS; echo b > DOCS/b"
    subprocess.run(
        ["sh", "-ec", f"{work}; git add -A; git commit -m Work"], cwd=plain, env=user.env, check=True
    )
    user.plain("a", work)
    user.ends(job := user.run("a"))
    user("land", job)

    def state(repo):
        on_disk = {path.relative_to(repo) for path in repo.rglob("*")}
        names = sorted(path for path in on_disk if path.parts[0] != ".git")
        return names, user.git("ls-tree", "-r", "HEAD", cwd=repo), user.git("status", "--short", cwd=repo)

    assert state(user.repo) == state(plain)
