"""cancel, rm and gc."""

import shutil

from ..support.user import note, report, shell

NOISE = "head -c 2000000 /dev/urandom > noise"


def refs(user):
    return user.git("for-each-ref", "--format=%(refname)").split()


def test_cancel_ends_the_agent_and_gc_keeps_its_work_to_resume(user):
    user.plain("a", "echo kept > work; sleep 3600")
    user.plain("b", "cp work copy")
    user.step(job := user.run("a"), files=["work"])
    assert (user("cancel", job)["status"], user.processes()) == ("cancelled", [])
    assert user.attempt("wait", job).returncode == 1
    (user.worktree(job) / "mine").write_text("by hand\n")
    user.plain("c", "touch c")
    user.ends(unlanded := user.run("c"))
    collected = user("gc")
    assert (collected["cleared"], collected["kept"], collected["freed_bytes"] > 0) == (
        [job],
        [unlanded],
        True,
    )
    user("swap", job, "b")
    user.ends(job)
    assert user.files(job) == {"work": "kept\n", "copy": "kept\n", "mine": "by hand\n"}


def test_rm_asks_before_it_loses_work_and_removes_only_what_we_made(user):
    (outside := user.folder / "outside").mkdir()
    (outside / "precious").touch()
    user.configure(teardown=f"touch {user.folder}/torn-down")
    user.plain("a", f"ln -s {outside} link; {NOISE}")
    worktree = user.ends(job := user.run("a"))["worktree"]
    assert "unlanded work in 2 files" in user.refused("rm", job)
    assert user.typing("n\n", "rm", job)[0] == 1
    assert (user.show(job)["status"], (user.folder / "torn-down").exists()) == ("completed", False)

    assert user.typing("y\n", "rm", job)[0] == 0
    assert (user("ls"), refs(user), worktree in user.git("worktree", "list")) == (
        [],
        ["refs/heads/main"],
        False,
    )
    assert [*(user.home.state / "worktrees").iterdir(), *(user.home.state / "jobs").iterdir()] == []
    assert ((outside / "precious").exists(), (user.folder / "torn-down").exists()) == (True, True)
    assert user("gc")["freed_bytes"] > 1_900_000
    user("shutdown")
    assert user.run("a") == job + 1


def test_rm_of_a_running_job_and_of_one_whose_repository_has_gone(user):
    user.plain("a", "sleep 3600")
    running, orphan = user.run("a"), user.run("a")
    assert "is at work" in user.refused("rm", running)
    assert user("rm", running, "--yes") == {"id": running, "removed": True}
    user("kill", orphan)
    shutil.rmtree(user.repo)
    user("rm", orphan, "--yes", cwd=user.folder)
    user.repo.mkdir()
    assert (user("ls"), user.processes()) == ([], [])


def test_a_fork_outlives_its_source(user):
    commit = "echo 1 > one; git add .; git -c user.name=a -c user.email=a@a commit -m One"
    user.scripted("a", shell(commit), shell("git reset --hard HEAD~"), report())
    user.ends(source := user.run("a"))
    user.scripted("a", report())
    user.ends(fork := user("fork", source)[0]["id"])
    user("rm", source)
    user("gc")
    user.git("reflog", "expire", "--expire=now", "--all")
    user.git("gc", "--prune=now")
    shown = user("rewind", fork, user.step(fork, title=commit)["step"])
    assert (user.git("log", "-1", "--format=%s", cwd=shown["worktree"]), user.files(fork)) == (
        "One",
        {"one": "1\n"},
    )


def test_teardown_follows_even_a_failed_set_up_and_a_refused_rm_changes_nothing(user):
    user.configure(setup="false", teardown=f"touch {user.folder}/torn-down")
    user.plain("a", "touch a")
    user.ends(job := user.run("a"), "blocked")
    user("rm", job)
    assert (user.folder / "torn-down").exists()

    user.configure(setup="true")
    user.ends(job := user.run("a"))
    moved = user.repo.rename(user.folder / "moved")
    user.refused("rm", job, cwd=moved)
    moved.rename(user.repo)
    assert user("show", job)["status"] == "completed"


def test_gc_frees_the_checkpoints_of_landed_jobs_when_asked(user):
    user.identify()
    user.scripted("a", shell(NOISE), shell("rm noise; echo 1 > one"), note("decision", "No noise."), report())
    user.ends(job := user.run("a"))
    noisy, later = (step["step"] for step in user.steps(job, kind="tool")[:2])
    user.scripted("a", shell("echo 2 > two"), report())
    user.ends(fork := user("fork", job, "--at", later)[0]["id"])
    landed = user("land", job)["landed"]

    assert "number and a unit" in user.refused("gc", "--older-than", "30")
    assert "No job" in user.attempt("gc", "--older-than", "30d").stderr
    assert f"0.0 MB, with the checkpoints of 1 landed job ({job})" in user.refused("gc", "--older-than", "0d")
    assert "+1" in user.text("diff", job)
    assert (
        user("gc", "--older-than", "0d", "--yes")["database_bytes"] > 2_000_000
    )  # the fork has the noise too
    assert [*(user.repo / ".git/objects/pack").glob("*.keep")] == []
    user.git("gc", "--prune=now")

    assert user("verify")["ok"]
    for command in (
        ("diff", job),
        ("blame", job, "one"),
        ("fork", job),
        ("export", job, "--format", "bundle", "-o", "b"),
    ):
        assert f"`git show {landed[:12]}`" in user.refused(*command)
    assert "has freed" in user("trace", job, noisy)["diff"]
    assert "No noise." in user.text("export", job, "--format", "jsonl")
    assert (user("revert", job)["status"], (user.repo / "one").exists()) == ("reverted", False)

    user("rewind", fork, noisy)
    assert (user.worktree(fork) / "noise").stat().st_size == 2_000_000
    user("rewind", fork, later)
    user("land", fork, "--yes")
    assert "about 2.0 MB" in user.refused("gc", "--older-than", "0d")
    assert user("gc", "--older-than", "0d", "--yes")["database_bytes"] < 500_000


def test_a_landing_keeps_what_a_command_wrote_into_build_and_the_stash_and_other_branches(user):
    user.identify()
    user.commit({".gitignore": "build/\ntarget/\n"})
    user.git("tag", "--annotate", "mine", "-m", "Mine")
    user.configure(setup="mkdir build; touch build/set-up")
    user.plain(
        "a",
        """set -e; echo 42 > build/results.csv; mkdir target; touch build/a.o target/CACHEDIR.TAG target/app
        for text in older newer; do echo $text > README; git stash; done
        git switch -c try/other; touch other; git add other; git commit -m Other; git switch -; git pack-refs --all
        touch work; git add work; git commit -m Work; git branch merged; git tag -a v1 -m One""",
    )
    user.ends(job := user.run("a"))
    said = user.attempt("land", job).stderr
    (aside,) = user.home.state.glob("jobs/*/aside")
    assert not user.worktree(job).exists()
    assert f"{aside}/worktree: build/results.csv\n" in said
    assert (aside / "worktree/build/results.csv").read_text() == "42\n"
    assert "gets it: stash-0, stash-1, try/other, v1\n" in said
    (bundle,) = aside.glob("refs-*")
    user.git("fetch", bundle, "stash-1")
    user.git("stash", "apply", "FETCH_HEAD")
    assert (user.repo / "README").read_text() == "older\n"
    user.git("fetch", bundle, "try/other")
    assert user.git("show", "--format=", "--name-only", "FETCH_HEAD") == "other"
