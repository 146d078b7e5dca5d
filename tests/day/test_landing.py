"""sync, land and revert."""

import json
import subprocess

import pytest

from ..support.user import PROGRAM, note, report, shell, until


@pytest.fixture
def job(user):
    """Completed. It changed `shared` and added `new`; its check counts its runs, and fails beside `poison`."""
    user.identify()
    user.commit({"shared": "base\n"})
    work = shell("echo job > shared; echo new > new")
    user.scripted("a", note("decision", "Keep it small."), work, report(summary="Changed two files."))
    job = user.run("a", "--check", f"echo >> {user.folder}/checked; test ! -e poison", goal="Do the work")
    user.ends(job)
    return job


def checks_run(user):
    return len((user.folder / "checked").read_text())


def checkout(user):
    files = {path.name: path.read_bytes() for path in user.repo.iterdir() if path.is_file()}
    return user.git("rev-parse", "main"), user.git("status", "--porcelain"), files


@pytest.mark.quick
def test_one_commit_of_mine_and_the_worktree_goes(user, job):
    base, worktree = user.git("rev-parse", "main"), user.worktree(job)
    user.configure(teardown=f"pwd >> {user.folder}/torn-down")
    shown = user("land", job)
    assert (shown["status"], shown["landed"]) == ("completed", user.git("rev-parse", "main"))
    assert (
        user.git("log", "-1", "--format=%P %an %cn%n%B")
        == f"{base} tester tester\nDo the work\n\nChanged two files.\n\nDecisions:\n- Keep it small."
    )
    assert ((user.repo / "new").read_text(), user.git("status", "--porcelain")) == ("new\n", "")
    assert checks_run(user) == 1
    assert not worktree.exists()
    assert user.git("branch", "--format=%(refname:short)") == "main"
    assert (user.folder / "torn-down").read_text() == f"{worktree}\n"
    assert "+job" in user.text("diff", job)
    for command in (["land"], ["sync"], ["resume"], ["cancel"]):
        assert "has landed" in user.refused(*command, job)
    assert "no worktree" in user.refused("path", job)


def test_a_moved_base_is_merged_and_checked_and_uncommitted_work_is_untouched(user, job):
    user.commit({"theirs": "theirs\n"})
    (user.repo / "README").write_text("staged\n")
    user.git("add", "README")
    (user.repo / "README").write_text("unstaged\n")
    user("land", job, "-m", "My own words")
    assert (user.git("log", "-1", "--format=%B"), checks_run(user)) == ("My own words", 2)
    assert user.git("diff", "--name-only", "main~", "main") == "new\nshared"
    assert (user.git("show", ":README"), (user.repo / "README").read_text()) == ("staged", "unstaged\n")
    assert "theirs" not in user.text("diff", job)


def test_the_commit_is_signed(user, job):
    key = user.folder / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "test", "-f", key], check=True)
    for name, value in {
        "commit.gpgSign": "true",
        "gpg.format": "ssh",
        "user.signingKey": f"{key}-lost",
    }.items():
        user.git("config", name, value)
    assert "git commit failed" in user.refused("land", job)
    assert (user.show(job)["status"], len(user.prompts("a"))) == ("completed", 1)
    user.git("config", "user.signingKey", str(key))
    user("land", job)
    assert "SSH SIGNATURE" in user.git("cat-file", "commit", "main")


def test_a_conflict_goes_back_to_the_agent_and_leaves_the_checkout_alone(user, job):
    user.commit({"shared": "theirs\n"})
    before = checkout(user)
    user.scripted("a", shell("grep -q '<<<<<<<' shared && echo both > shared"), report())
    assert "main conflicts in shared" in user.refused("land", job)
    assert user.ends(job)["landed"] is None
    assert checkout(user) == before
    assert "- shared" in user.prompts("a")[1]
    assert "-theirs\n+both\n" in user.text("diff", job)
    user("land", job)
    assert (user.repo / "shared").read_text() == "both\n"


def test_conflict_markers_never_land(user, job):
    user.commit({"shared": "theirs\n"})
    user.scripted("a", report())
    user("sync", job)
    assert "conflicts in shared are not resolved" in user.ends(job, "blocked")["reason"]
    assert "not resolved" in user.refused("land", job, "--yes")
    (user.worktree(job) / "shared").write_text("both\n")
    user("land", job)
    assert (user.repo / "shared").read_text() == "both\n"


def test_a_check_that_fails_after_the_merge_goes_back_to_the_agent(user, job):
    user.commit({"poison": ""})
    user.scripted("a", shell("rm poison"), report())
    assert "exited with 1" in user.refused("land", job)
    assert user.ends(job)["landed"] is None
    user("land", job)
    assert not (user.repo / "poison").exists()


def test_a_failing_hook_goes_back_to_the_agent_but_a_refused_message_to_me(user, job):
    user.hook("pre-commit", "git diff --cached | grep -q '^+tidy' || { echo 'new is untidy'; exit 1; }")
    user.hook("commit-msg", 'grep -q "^fix: " "$1"')
    user.scripted("a", shell("echo tidy > new"), report())
    before = checkout(user)
    assert "pre-commit hook failed: new is untidy" in user.refused("land", job)
    user.ends(job)
    assert "new is untidy" in user.prompts("a")[1]
    assert "another message with -m" in user.refused("land", job)
    assert (checkout(user), len(user.prompts("a")), user.show(job)["status"]) == (before, 2, "completed")
    user("land", job, "-m", "fix: tidy")


@pytest.mark.parametrize("mine", ["shared", "new"])
def test_a_path_that_i_have_modified_or_ignored_is_named_and_kept(user, job, mine):
    (user.repo / ".git/info/exclude").write_text("/new\n")
    (user.repo / mine).write_text("mine\n")
    before = checkout(user)
    assert mine in user.refused("land", job)
    assert (checkout(user), user.show(job)["status"]) == (before, "completed")
    (user.repo / mine).unlink()
    user.git("checkout", ".")
    assert user("land", job)["landed"]


def test_no_identity_is_said_and_no_agent_is_woken(user, job):
    (user.folder / "home/.gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    assert "user." in user.refused("land", job)
    assert (user.show(job)["status"], len(user.prompts("a"))) == ("completed", 1)


def test_edits_by_hand_are_checked_and_land(user, job):
    (user.worktree(job) / "mine").write_text("mine\n")
    assert "+mine" in user.text("diff", job)
    (user.worktree(job) / "unseen").touch()
    assert "included: unseen" in user.attempt("land", job).stderr
    assert ((user.repo / "mine").read_text(), checks_run(user)) == ("mine\n", 2)


def test_what_is_in_the_worktree_lands_wherever_the_agent_left_head(user):
    user.identify()
    user.plain(
        "a", "git switch -c side; touch one; git add .; git commit -m One; git switch --detach; touch two"
    )
    user.ends(job := user.run("a"))
    user("land", job)
    assert user.git("diff", "--name-only", "main~", "main") == "one\ntwo"


def test_a_detached_start_needs_a_target_and_another_branch_needs_no_checkout(user):
    user.identify()
    user.git("branch", "release")
    user.git("switch", "--detach")
    user.plain("a", "touch one")
    user.ends(job := user.run("a"))
    assert "--onto BRANCH" in user.refused("land", job)
    assert "no branch 'nope'" in user.refused("land", job, "--onto", "nope")
    assert user("land", job, "--onto", "release")["landed"] == user.git("rev-parse", "release")
    assert not (user.repo / "one").exists()
    user.plain("a", "touch two")
    user.ends(job := user.run("a", "--base", "release"))
    assert user("land", job)["onto"] == "release"


def test_the_branch_moves_again_during_the_hook(user, job):
    once = user.folder / "once"
    user.hook("pre-commit", f"test -e {once} && exit; touch {once}; {user.gate()}")
    with subprocess.Popen(
        [PROGRAM, "land", str(job), "--json"], env=user.env, stdout=subprocess.PIPE
    ) as landing:
        until(once.exists)
        user.commit({"late": "late\n"})
        user.open_gate()
        assert json.load(landing.stdout)["landed"] == user.git("rev-parse", "main")
    assert user.git("diff", "--name-only", "main~2", "main") == "late\nnew\nshared"


def test_kill_stops_a_landing(user, job):
    user.hook("pre-commit", "sleep 3600")
    before = checkout(user)
    with subprocess.Popen([PROGRAM, "land", str(job)], env=user.env, stderr=subprocess.PIPE) as landing:
        user.step(job, title="git commit")
        shown = user("kill", job)
        assert b"did not land" in landing.stderr.read()
    assert (checkout(user), user.processes()) == (before, [])
    assert user.git("symbolic-ref", "--short", "HEAD", cwd=shown["worktree"]) == shown["branch"]
    user("resume", job)
    assert user.ends(job)["landed"] is None


def test_sync_is_a_step_that_is_checked_again_and_can_be_rewound(user, job):
    assert user("sync", job)["status"] == "completed"
    user.commit({"theirs": "theirs\n"})
    user("sync", job)
    user.ends(job)
    merge = user.step(job, files=["theirs"])
    assert (merge["title"].startswith("merge main"), checks_run(user)) == (True, 2)
    assert "theirs" not in user.text("diff", job) + user.text("brief", job).partition("Files changed")[2]
    user("rewind", job, "--before", merge["step"])
    assert "theirs" not in user.files(job)
    assert "theirs" not in user.text("diff", job)


def test_sync_of_a_running_job_lets_it_go_on(user):
    user.plain("a", "touch up; until test -e theirs; do sleep 0.05; done; touch seen")
    user.step(job := user.run("a"), files=["up"])
    assert "is executing" in user.refused("land", job)
    user.commit({"theirs": ""})
    user("sync", job)
    user.ends(job)


def test_revert_and_a_follow_up(user, job):
    assert "has not landed" in user.refused("revert", job)
    user("land", job)
    user.scripted("a", shell("cat new > more"), report())
    follow_up = user("tell", job, "Now add more.")["id"]
    assert (follow_up, user.ends(follow_up)["title"]) == (job + 1, "Now add more.")
    assert all(
        text in user.prompts("a")[1] for text in ("Keep it small.", "Changed two files.", "Do the work")
    )
    user("land", follow_up)

    (user.repo / "README").write_text("mine\n")
    assert user("revert", job)["status"] == "reverted"
    assert user.git("log", "-1", "--format=%an %s") == 'tester Revert "Do the work"'
    assert checkout(user)[2].items() >= {"shared": b"base\n", "more": b"new\n", "README": b"mine\n"}.items()
    assert "reverted already" in user.refused("revert", job)


def test_what_cannot_land_is_listed_and_its_worktree_is_kept(user):
    user.identify()
    user.configure(limits={"file_mb": 0.001})
    user.plain("a", "touch small; seq 5000 > large")
    user.ends(job := user.run("a"))
    assert "Part of its work cannot land: large" in user.refused("land", job)
    done = user.attempt("land", job, "--yes")
    assert (done.returncode, "large" in done.stderr) == (0, True)
    assert (user.worktree(job) / "large").exists()
    assert user("gc")["kept"] == [job]
    assert "large" in user.refused("rm", job)


def test_a_landing_that_comes_to_nothing_leaves_unfinished_work_unfinished(user):
    user.identify()
    user.plain("a", f"touch half; {user.gate()}; touch whole")
    user.step(job := user.run("a", "--check", "true"), files=["half"])
    user("kill", job)
    (user.repo / "half").write_text("mine\n")
    assert "half" in user.refused("land", job)
    assert (user.show(job)["status"], user.show(job)["stage"]) == ("paused", "implement")
    user.open_gate()
    user("resume", job)
    user.ends(job)
    assert "whole" in user.files(job)


def test_after_a_sync_with_another_branch_it_lands_there_with_only_its_own_change(user, job):
    user.git("branch", "release")
    user.commit({"unreleased": ""})
    user("sync", job)
    user.ends(job)
    assert "now lands on release" in user.attempt("sync", job, "--onto", "release").stderr
    user.ends(job)
    assert user("land", job)["landed"] == user.git("rev-parse", "release")
    assert user.git("diff", "--name-only", "main~", "release") == "new\nshared"


def test_a_merge_is_not_the_agents_work(user):
    user.plain("a", "true")
    user.request(job := user.run("a"))
    user.commit({"theirs": ""})
    user("sync", job)
    user("resume", job)
    assert [each["failure"] for each in user.ends(job, "waiting_on_input")["attempts"]] == ["no_result"] * 2


def test_a_landing_waits_for_no_slot_and_can_waive_a_wrong_check(user):
    user.identify()
    user.configure(max_parallel=1)
    user.plain("a", "echo $$ > work")
    user.plain("slow", "sleep 3600")
    user.ends(job := user.run("a", "--check", "no-such-check"), "blocked")
    user.run("slow")
    user.hook("pre-commit", 'test "$SSH_AUTH_SOCK" = new')
    assert user("land", job, "--no-checks", env=user.env | {"SSH_AUTH_SOCK": "new"})["landed"]


def test_a_follow_up_has_todays_rules_and_checks(user, job):
    user("land", job)
    user.configure(rules={"deny": ["date*"]}, checks=["true"])
    user.scripted("a", shell("date"), report())
    user.ends(follow_up := user("tell", job, "More.")["id"])
    ran = [
        (step["title"], step["status"]) for step in user.steps(follow_up) if step["kind"] in ("tool", "check")
    ]
    assert ran == [("date", "denied"), ("true", "ok")]


def test_a_follow_up_has_todays_protections_and_instructions(user):
    user.identify()
    user.commit({"AGENTS.md": "Use tabs.\n", "old": "", "new": ""})
    user.scripted("a", shell("touch work"), report())
    user.ends(job := user.run("a", "--protect", "old", "--check", "test -e work"))
    user("land", job)
    user.commit({"AGENTS.md": "Use spaces.\n"})
    user.configure(protect=["new"])
    user.scripted("a", shell("sh -c 'for f in old new; do echo 1 > $f; done'"), report())
    blocked = user.ends(user("tell", job, "More.")["id"], "blocked")
    assert "changed new, old, which is protected" in blocked["reason"]
    brief = user.prompts("a")[-1]
    assert ("Use spaces." in brief, "Use tabs." in brief) == (True, False)
    assert brief.count("Afterwards this must pass: test -e work") == 1


def test_a_follow_up_keeps_a_workflow_that_is_no_longer_configured(user):
    user.identify()
    user.workflow(("write", "agent", {}), ("sign", "gate", {}))
    user.plain("a", "touch job$OUTLAST_JOB")
    user("approve", user.request(job := user.run("a"))["id"])
    user("land", job)
    user.configure(workflow="simple", workflows={})
    assert user.request(user("tell", job, "More.")["id"])["kind"] == "gate"


def test_a_nested_env_file_is_masked_and_an_edit_to_it_is_kept(user):
    user.identify()
    user.commit({".gitignore": ".env\n", "api/main.py": ""})
    (user.repo / "api/.env").write_text("API_TOKEN=nested-secret\n")
    user.configure(copy=[".env"])
    user.plain("a", "cat api/.env; echo NEW=1 >> api/.env; touch work")
    assert "nested-secret" not in user.ends(job := user.run("a"))["result"]
    assert "aside/copies/api/.env" in user.attempt("land", job).stderr
    assert "NEW=1" in next(user.home.state.glob("jobs/*/aside/copies/api/.env")).read_text()


def test_a_job_with_no_change_is_refused_before_anything_is_merged(user):
    user.plain("a", "outlast report pass Right.")
    step = user.ends(job := user.run("a"))["step"]
    user.commit({"newer": "on main\n"})
    assert "has nothing to land" in user.refused("land", job)
    assert user.show(job)["step"] == step
