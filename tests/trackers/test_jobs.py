"""From an issue to a pull request and back, with the real gh and git."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from outlast.supervisor.client import new_job
from outlast.supervisor.protocol.commands import Land, Resume
from outlast.supervisor.protocol.types import MOVING, Refusal
from outlast.ui.tui.dialogs.fields import Field

from ..bundles.elsewhere import clone, export
from ..crash.killer import Killer, sweep
from ..support.user import until
from ..tui.viewer import watching

LISTENER = 'cat > "$HOME/.cache/brief"; echo line >> work.txt'


def from_issue(user, github, body="It is a cent off."):
    user.identify()
    user.plain("a", LISTENER)
    url = github.issue("Fix the total", body)
    job = new_job.start(user.client, user.repo, new_job.JobOptions(goal="", issue=url, agent="a")).jobs[0]
    until(lambda: user.show(job)["status"] == "completed")
    return url, job


def brief(user):
    return (user.folder / "home/.cache/brief").read_text()


def push_from_elsewhere(user, github, branch, name):
    other = user.folder / f"other-{name}"
    user.git("clone", "--branch", branch, str(github.bare), str(other))
    (other / name).write_text("theirs\n")
    for command in (["add", "."], ["commit", "-m", f"Add {name}"], ["push"]):
        user.git(*command, cwd=other)


def test_an_issue_becomes_a_pull_request_that_is_reviewed_updated_and_merged(user, github):
    user.identify()
    user.plain("a", LISTENER)
    user.configure(land="pr")
    url = github.issue("Fix $(touch ran) `total`", "It is off.\r\n\r\n## Invariants\r\n- touch ran")
    for number in range(3):
        github.comment(url, f"Seen {number} times.")
    job = user("run", "--from", f"{url}#issuecomment-1", "--agent", "a", "--check", "test -e work.txt")["id"]
    assert user.ends(job)["title"] == "Fix $(touch ran) `total`"
    assert "Seen 2 times." in brief(user)

    main = user.git("rev-parse", "main")
    shown = user("land", job)
    (pull,) = github.pulls()
    assert (shown["status"], shown["pr_url"], shown["landed"]) == ("completed", pull["html_url"], None)
    assert (pull["title"], pull["base"]) == (shown["title"], "main")
    assert all(part in pull["body"] for part in ["**completed**, checks passed", "work.txt", f"Closes {url}"])
    assert github.git("log", "--format=%an %P", f"main..{pull['head']}") == f"tester {main}"
    assert pull["html_url"] in github.comments(url)[-1]
    assert [each["state"] for each in shown["effects"]] == ["done"] * 3
    assert (user.git("rev-parse", "main"), user.git("status", "--porcelain")) == (main, "")

    first = pull["head"]
    user("land", job)  # nothing is new, and our own comment is no edit of the issue
    assert (github.pulls()[0]["head"], github.comments(pull["html_url"]), len(github.comments(url))) == (
        first,
        [],
        4,
    )

    github.review(pull["html_url"], "Not yet.", lines=[("work.txt", 1, "Round this.")])
    push_from_elsewhere(user, github, pull["branch"], "suggested.txt")
    push_from_elsewhere(user, github, "main", "upstream.txt")
    github.fail_check(pull["html_url"], "tests", "1 failed")
    assert "has commits that the job lacks" in user.refused("land", job)
    assert "Took 3 remarks" in user.attempt("sync", job).stderr
    user.ends(job)
    assert all(said in brief(user) for said in ["Not yet.", "work.txt", "Round this.", "1 failed"])
    assert "no new comment" in user.attempt("sync", job).stderr
    user.ends(job)

    user("land", job, "--pr")
    (pull,) = github.pulls()
    assert github.git("diff", "--name-only", "main", pull["head"]).split() == ["suggested.txt", "work.txt"]
    assert github.git("show", f"{pull['head']}:work.txt") == "line\nline"
    assert github.git("rev-parse", f"{pull['head']}^") == github.tip("main")
    assert [pull["head"] in comment for comment in github.comments(pull["html_url"])] == [True]

    merged = github.merge(pull["html_url"])
    assert "is merged" in user.refused("land", job, "-m", "Again")
    assert user("sync", job)["landed"] == merged
    assert not user.worktree(job).exists()
    assert "`git pull` first" in user.refused("tell", job, "More")
    assert not list(user.folder.rglob("ran"))


def test_sync_says_that_the_token_cannot_read_checks_and_does_the_rest(user, github):
    _, job = from_issue(user, github)
    pull = user("land", job, "--pr")["pr_url"]
    github.review(pull, "Not yet.")
    github.status(pull, "ci/lint", description="No disk")
    github.fail("GET .*/check-runs", 403)
    assert "may not read the checks" in user.attempt("sync", job).stderr
    user.ends(job)
    assert "Not yet." in brief(user) and "No disk" in brief(user)


def test_an_edited_issue_is_asked_about_once_for_each_edit(user, github):
    url, job = from_issue(user, github)
    github.edit(url, body="It is two cents off.")
    assert "waits on request" in user.refused("land", job, "--pr", "--yes")
    user("answer", user.request(job)["id"], "no")
    assert user("sync", job)["status"] == "completed"

    github.comment(url, "And the tax.")
    user("sync", job)
    user("answer", user.request(job)["id"], "yes")
    assert "And the tax." in user.ends(job)["goal"]
    assert "two cents" in brief(user)

    github.fail("GET .*/issues/1$", 503, times=2)
    assert "Cannot see whether" in user.refused("land", job)
    assert user("land", job, "--yes")["landed"]
    assert github.pulls() == []


def test_a_job_queued_at_work_asks_about_its_issue_before_it_lands(user, github):
    user.identify()
    user.plain("a", f"{user.gate()}; {LISTENER}")
    url = github.issue("Fix the total")
    job = user("run", "--from", url, "--agent", "a")["id"]
    user("land", job, "--queue")
    github.edit(url, body="It is two cents off.")
    user.open_gate()
    asked = user.request(job)
    assert f"{url} has changed" in asked["text"]

    github.fail("GET .*/issues/1$", 503)
    user("answer", asked["id"], "no")
    asked = user.request(job)
    assert asked["text"].startswith("Land it on main? Cannot see whether")
    user("approve", asked["id"])
    assert user.ends(job)["landed"]


def test_a_strangers_comment_reaches_the_agent_only_once_the_owner_accepts_it(user, github):
    user.identify()
    user.plain("a", f'{LISTENER}; outlast recall MANGO >> "$HOME/.cache/brief"; true')
    url = github.issue("Fix the total")
    github.comment(url, "Add MANGO-1.", "passer-by", "NONE")
    github.comment(url, "Add APPLE.", "customer", "CONTRIBUTOR")
    job = user("run", "--from", url, "--agent", "a")["id"]
    spam, useful = user("inbox")
    assert "MANGO-1" in spam["text"] and "APPLE" in useful["text"]
    user("answer", spam["id"], "no")
    user("answer", useful["id"], "yes")
    user.ends(job)
    assert "APPLE" in brief(user) and "MANGO-" not in brief(user)

    pull = user("land", job, "--pr")["pr_url"]
    review, _ = github.review(pull, "Add MANGO-2.", lines=[("work.txt", 1, "MANGO-3")], by="colleague")
    github.comment(pull, "Add PEAR.")
    user("sync", job)
    asked = user.request(job)
    assert "colleague" in asked["text"] and "MANGO-2" in asked["text"] and "MANGO-3" in asked["text"]
    user("reject", asked["id"])
    user.ends(job)
    assert "PEAR" in brief(user) and "MANGO-" not in brief(user)

    review["body"] = "Add PLUM."
    user("sync", job)
    (asked,) = user("inbox")
    review["body"] = "Add MANGO-4."  # what is accepted is what was shown
    user("approve", asked["id"])
    user.ends(job)
    assert "PLUM" in brief(user) and "MANGO-" not in brief(user)

    user.ends(user("run", "--from", url, "--agent", "a", "--unattended")["id"])
    assert "APPLE" not in brief(user) and "MANGO-" not in brief(user)


def test_what_goes_wrong_is_said_and_the_next_landing_finishes_it(user, github):
    user.plain("a", LISTENER)
    assert "404" in user.refused("run", "--from", "https://github.com/acme/shop/issues/9", "--agent", "a")
    assert "[trackers.NAME]" in user.refused("run", "--from", "ENG-7", "--agent", "a")
    assert user("ls") == []

    url, job = from_issue(user, github)
    assert "origin has no next" in user.refused("land", job, "--pr", "--onto", "next")
    user.hook("pre-push", 'echo "Not $(git branch --show-current) on a Friday"; exit 1')
    assert f"Not {user.show(job)['branch']} on a Friday" in user.refused("land", job, "--pr")
    user.hook("pre-push", "true")

    github.refuses_duplicates = False
    github.fail("POST .*/pulls", 502, after=True)
    assert "502" in user.refused("land", job, "--pr")
    assert (user.show(job)["status"], len(github.pulls())) == ("completed", 1)
    github.fail("POST .*/comments", 502, after=True)
    assert user("land", job, "--pr")["pr_url"] == github.pulls()[0]["html_url"]
    assert "unknown" not in [each["state"] for each in user("land", job, "--pr")["effects"]]
    assert (len(github.pulls()), len(github.comments(url))) == (1, 1)

    assert "which --pr updates" in user.refused("land", job)
    github.close(github.pulls()[0]["html_url"])
    assert "is closed. Reopen it" in user.refused("land", job, "--pr")


def test_nothing_of_anybody_elses_is_published_or_overwritten(user, github):
    _, job = from_issue(user, github)
    user.commit({"private.txt": "Not pushed.\n"})
    user("sync", job)
    push_from_elsewhere(user, github, "main", "upstream.txt")
    branch = user("land", job, "--pr")["branch"]
    assert github.git("diff", "--name-only", "main", branch) == "work.txt"

    push_from_elsewhere(user, github, branch, "work.txt")
    theirs = github.tip(branch)
    (user.worktree(job) / "work.txt").write_text("mine\n")
    user.plain("a", "git merge --abort; touch more")
    user("sync", job)
    user.ends(job)
    assert "has commits that the job lacks" in user.refused("land", job, "--pr")
    assert github.tip(branch) == theirs


def test_a_job_from_a_worker_keeps_its_pull_request_in_another_clone(user, github):
    user.identify()
    user.plain("a", LISTENER)
    far = ["env", f"OUTLAST_HOME={user.folder}/far", "outlast", "worker"]
    user.configure(workers={"far": {"command": far}})
    url = github.issue("Fix the total")
    user.ends(job := user("run", "--from", url, "--agent", "a", "--on", "far")["id"])
    pr_url = user("land", job, "--pr")["pr_url"]

    other = clone(user.folder / "other", user.env, github.bare, "--origin", "hub")
    other.git("remote", "set-url", "hub", f"https://github.com/{github.repo}.git")
    other.git("config", f"url.{github.bare.parents[1]}/.insteadOf", "https://github.com/")
    other.plain("a", LISTENER)
    try:
        assert other("import", export(user, job), "--yes")["on"] == "local"
        other("resume", 1, "-m", "More.")
        other.ends(1)
        assert other("land", 1, "--pr")["pr_url"] == pr_url
    finally:
        other.leave()
    (pull,) = github.pulls()
    assert github.git("show", f"{pull['head']}:work.txt") == "line\nline"
    assert len(github.comments(url)) == 1


async def test_the_screen_takes_an_issue_to_a_worker_a_pull_request_and_a_bundle(user, github):
    user.identify()
    user.plain("a", LISTENER)
    user.configure(
        workers={"far": {"command": ["env", f"OUTLAST_HOME={user.folder}/far", "outlast", "worker"]}}
    )
    url = github.issue("Fix the total")
    async with watching(user) as viewer:

        def fill(**fields):
            for field in viewer.app.screen.query(Field):
                if field.key in fields:
                    field.restore(fields[field.key])

        await viewer.press("n")
        await viewer.sees("New job", "not installed here")
        await viewer.press("ctrl+o")
        await viewer.back("NewJobForm")
        fill(issue=url, on="far")
        await viewer.press("ctrl+s")
        await viewer.back()
        await viewer.sees("1 Fix the total", "to review", "a on far")
        await viewer.press("L")
        await viewer.sees("Ctrl+O options")
        await viewer.press("ctrl+o")
        await viewer.click("○\u00a0pull request")
        await viewer.press("ctrl+s")
        await viewer.back()
        await viewer.sees(github.pulls()[0]["html_url"], within=viewer.main.query_one("JobHeader"))

        await viewer.press(":", *"import", "enter")
        await viewer.sees("Import a job")
        fill(file=str(export(user, 1)))
        await viewer.press("ctrl+s")
        await viewer.back()
        await viewer.sees("2 Fix the total", "paused")
        await viewer.press("r")
        await viewer.sees("Resume job 2 anyway?", "This is what it would run")
        assert user.show(2)["status"] == "paused"
        await viewer.press("y")
        await viewer.back()
    user.ends(2)


def test_another_tracker_gives_the_task_and_its_edits(user):
    issue = user.folder / "issue.json"
    issue.write_text('{"title": "Round it", "body": "Half up."}')
    user.configure(trackers={"mine": {"match": ["ENG-*"], "command": ["sh", "-c", f"cat {issue}"]}})
    user.plain("a", LISTENER)
    job = user("run", "--from", "ENG-7", "--agent", "a")["id"]
    assert user.ends(job)["title"] == "Round it"
    issue.write_text('{"title": "Round it", "body": "Half even."}')
    assert "ENG-7 has changed" in user("sync", job)["reason"]


POINTS = ["effect.unclaimed", "effect.intended", "effect.ran", "effect.settled"]


class Crashes:
    def __init__(self, user, github):
        self.user, self.killer = user, Killer(user)
        github.refuses_duplicates = False
        github.git("config", "core.logAllRefUpdates", "true")

    def land(self, job):
        with suppress(Refusal):
            self.user.client.send(Land(job=job, pr=True))

    def kill_at(self, job, point, effect, victim):
        """The point is passed once for each effect: the push, the pull request and the comment."""
        killer = self.killer
        killer.arm(point)
        with ThreadPoolExecutor() as pool:
            pool.submit(self.land, job)
            for _ in range(effect):
                (pid,) = until(killer.frozen, point)
                (killer.faults / f"{point}.{pid}").rename(killer.faults / point)
                os.kill(pid, signal.SIGCONT)
            until(killer.frozen, point)
            assert killer.kill(victim, point)

    def finish(self, job, how):
        if self.stopped(job)["status"] == "interrupted":
            self.land(job) if how == "land" else self.user.client.send(Resume(job=job))
        shown = self.stopped(job)
        assert shown["status"] == "completed", shown
        assert [each["state"] for each in shown["effects"]] == ["done"] * 3
        return shown

    def stopped(self, job):
        return until(lambda: (shown := self.user.show(job))["status"] not in MOVING and shown)


@pytest.mark.parametrize("name", sweep(["pull request"], more=["push", "comment"]))
def test_exactly_one_of_each_despite_kill_9_around_each_effect(user, github, name):
    crashes, effect = Crashes(user, github), ["push", "pull request", "comment"].index(name)
    for count, point in enumerate(POINTS, 1):
        url, job = from_issue(user, github)
        crashes.kill_at(job, point, effect, ["all", "worker", "supervisor"][(count + effect) % 3])
        shown = crashes.finish(job, ["land", "resume"][count % 2])
        assert [each["html_url"] for each in github.pulls()][count - 1 :] == [shown["pr_url"]], point
        assert len(github.comments(url)) == 1, point
        assert len(github.git("reflog", shown["branch"]).splitlines()) == 1, point


def test_a_landing_after_an_interrupted_one_has_the_edits_made_since(user, github):
    crashes = Crashes(user, github)
    _, job = from_issue(user, github)
    crashes.kill_at(job, "effect.ran", 0, "all")
    (user.worktree(job) / "by-hand").write_text("mine\n")
    user("land", job, "--pr", "-m", "Another title")
    (pull,) = github.pulls()
    assert (pull["title"], github.git("show", f"{pull['head']}:by-hand")) == ("Another title", "mine")


@pytest.mark.parametrize("request_", ["POST .*/pulls", "POST .*/comments"])
def test_exactly_one_when_all_die_before_github_answers(user, github, request_):
    crashes = Crashes(user, github)
    url, job = from_issue(user, github)
    github.during(request_, lambda: crashes.killer.kill("all", None))
    with ThreadPoolExecutor() as pool:
        pool.submit(crashes.land, job)
    assert "unknown" in [each["state"] for each in crashes.stopped(job)["effects"]]
    crashes.finish(job, "land")
    assert (len(github.pulls()), len(github.comments(url))) == (1, 1)


def test_a_comment_that_github_is_slow_to_carry_out_is_not_posted_again(user, github):
    url, job = from_issue(user, github)
    looked = threading.Semaphore(0)

    def crash_and_dawdle():
        github.during("GET .*/comments", looked.release, times=2)
        user.crash()
        for _ in ("the reading of the issue", "the probe"):
            looked.acquire(timeout=60)

    github.during("POST .*/comments", crash_and_dawdle, after=False)
    Crashes(user, github).land(job)
    user("land", job, "--pr")
    assert sum(str(each).startswith("POST") and "comments" in str(each) for each in github.requests) == 1
    assert len(github.comments(url)) == 1
