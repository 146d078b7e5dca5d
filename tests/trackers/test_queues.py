"""From a label to a merged pull request with nobody present: `serve`, the real gh and git."""

import json
import subprocess
from contextlib import contextmanager

import pytest
from outlast.supervisor.client.overnight import queue_views

from ..crash.killer import Killer, sweep
from ..support.user import PROGRAM, replace_text, until
from .test_jobs import push_from_elsewhere

WORKER = 'cat >> "$HOME/.cache/brief-$OUTLAST_JOB"; echo line >> "work-$OUTLAST_JOB.txt"'
QUEUE = {"label": "outlast", "every": 1}


@pytest.fixture(autouse=True)
def owner(user):
    user.identify()
    user.plain("a", WORKER)
    user.configure(agent="a", notify=f"cat >> {user.folder}/told")


@contextmanager
def serving(user, cwd=None):
    command = [PROGRAM, "serve"]
    with (
        user.home.log.open("a") as log,
        subprocess.Popen(command, cwd=cwd or user.repo, env=user.env, stdout=log, stderr=log) as serve,
    ):
        try:
            until(user.client.supervisor)
            yield serve
        finally:
            serve.terminate()


def jobs(user):
    with user.client.snapshot() as snapshot:
        return {job.id: job for job in snapshot.jobs()}


def views(user):
    with user.client.snapshot() as snapshot:
        return queue_views(snapshot)


def polled(user):
    """Wait for a whole poll that begins after now, and give the first queue."""
    last = until(lambda: views(user))[0]
    for _ in range(2):
        last = until(lambda: [view for view in views(user)[:1] if view != last])[0]  # noqa: B023
    return last


def published(user, job):
    def at_rest():
        view = jobs(user).get(job)
        return view and view.status == "completed" and view.pr_url

    return until(at_rest, f"job {job}'s pull request")


def brief(user, job):
    path = user.folder / f"home/.cache/brief-{job}"
    return path.read_text() if path.exists() else ""


def told(user, event):
    path = user.folder / "told"
    lines = path.read_text().splitlines() if path.exists() else []
    return [each["cause"] for each in map(json.loads, lines) if each["event"] == event]


def test_labelled_issues_become_pull_requests_that_are_mended_and_merged(user, github):
    user.configure(queues={"bugs": QUEUE | {"most": 1}})
    user.git("switch", "--create", "unfinished")
    user.commit({"mine.txt": "Not for the pull request.\n"})
    push_from_elsewhere(user, github, "main", "upstream.txt")
    github.issue("Not for us")
    first = github.issue("Fix the total", by="visitor", association="NONE")
    github.comment(first, "EARLY detail.", "visitor", "NONE")
    github.label(first, "outlast")
    github.comment(first, "LATE detail.", "visitor", "NONE")
    second = github.issue("Fix the tax", label="outlast")

    with serving(user):
        url = published(user, 1)
        (pull,) = github.pulls()
        assert github.git("diff", "--name-only", "main", pull["head"]) == "work-1.txt"
        assert (pull["base"], f"Closes {first}" in pull["body"]) == ("main", True)
        assert "Queue bugs in repo: 1 of 1 job open, 1 issue waiting." in user.text("status")
        assert [(job.queue, job.issue) for job in jobs(user).values()] == [("bugs", first)]

        push_from_elsewhere(user, github, pull["branch"], "suggested.txt")
        github.fail_check(url, "tests", "1 failed")
        until(lambda: github.comments(url))
        published(user, 1)
        assert [word in brief(user, 1) for word in ("EARLY", "LATE", "1 failed")] == [True, False, True]
        head = github.pulls()[0]["head"]
        assert github.git("diff", "--name-only", "main", head).split() == ["suggested.txt", "work-1.txt"]

        polled(user)
        github.requests.clear()
        step = jobs(user)[1].step
        polled(user)
        assert {each.status for each in github.requests} - {None} == {304}
        assert jobs(user)[1].step == step

        merged = github.merge(url)
        github.close(first)
        published(user, 2)
        assert (jobs(user)[1].landed, jobs(user)[2].issue, jobs(user)[2].base) == (merged, second, merged)
        user("export", 2, "--format", "bundle", "--output", user.folder / "bundle")
        user("rm", 2, "--yes")
        assert (polled(user).waiting, list(jobs(user))) == (0, [1])
    assert (len(told(user, "pull_request")), len(told(user, "request")), told(user, "tracker")) == (2, 1, [])
    assert user.git("branch", "--show-current") == "unfinished"
    assert user("import", user.folder / "bundle")["queue"] is None


def test_a_strangers_edit_waits_and_a_withdrawn_issue_pauses(user, github):
    (user.repo / ".outlast.toml").write_text('[queues.bugs]\nlabel = "outlast"\nevery = 1\n')
    user("trust", "--yes")
    user.plain("a", f"{user.gate()}; {WORKER}")
    url = github.issue("Fix the total", by="visitor", association="NONE", label="outlast")
    github.edit(url, by="visitor", body="Add MANGO.")

    with serving(user, cwd=user.folder):
        until(lambda: jobs(user))
        request = user.request(1)
        assert "MANGO" in user.text("inbox", request["id"])
        assert "MANGO" not in user.text("brief", 1)
        user("answer", request["id"], "yes")

        github.unlabel(url, "outlast")
        assert "no longer has the label outlast" in until(
            lambda: jobs(user)[1].status == "paused" and jobs(user)[1].reason
        )
        user.open_gate()
        github.fail("POST .*/pulls", 502)  # it is tried again, with nobody there to approve that
        github.label(url, "outlast")
        published(user, 1)
        assert "MANGO" in brief(user, 1)

        (user.repo / ".outlast.toml").write_text('[queues.bugs]\nlabel = "other"\n')
        github.issue("Fix the tax", label="outlast")
        github.close(url)
        until(lambda: "outlast trust" in (views(user)[0].problem or ""))
        assert [job.reason for job in jobs(user).values()] == [f"{url} is closed."]


def test_an_issue_that_is_closed_between_two_polls_gets_no_pull_request(user, github):
    user.configure(queues={"bugs": QUEUE | {"every": 3600}})
    user.plain("a", f"{user.gate()}; {WORKER}")
    url = github.issue("Fix the total", label="outlast")
    with serving(user):
        until(lambda: jobs(user))
        github.close(url)
        user.open_gate()
        assert (user.ends(1)["reason"], github.pulls()) == (f"{url} is closed.", [])


def test_a_command_lists_the_issues_and_its_failure_is_told_once(user, github):
    listed = user.folder / "listed"
    reader = """echo "{\\"title\\": \\"Do $0\\", \\"body\\": null}"; test $0 != ENG-1"""
    user.configure(
        trackers={"eng": {"match": ["ENG-*"], "command": ["sh", "-c", reader]}},
        repos={str(user.repo): {"queues": {"eng": {"command": ["cat", str(listed)], "every": 0.2}}}},
    )
    for _ in range(2):
        with serving(user, cwd=user.folder):
            assert "its command exited with 1" in polled(user).problem
    assert len(told(user, "tracker")) == 1

    replace_text(listed, '["ENG-1", "ENG-2"]')
    with serving(user, cwd=user.folder):
        published(user, 1)
        assert (jobs(user)[1].title, "on ENG-1" in polled(user).problem) == ("Do ENG-2", True)
        replace_text(listed, "[]")
        assert "no longer lists ENG-2" in until(lambda: jobs(user)[1].reason)


def test_polls_keep_to_githubs_interval_and_its_rate_limit_across_a_restart(user, github):
    user.configure(queues={"bugs": QUEUE | {"every": 0.1}})
    github.headers = {"X-Poll-Interval": 1}
    with serving(user):
        before = until(lambda: views(user))[0].polled_at
        assert polled(user).polled_at - before >= 2
        github.fail("GET", "rate limit")
        until(lambda: views(user)[0].problem)
        github.requests.clear()
        until(lambda: told(user, "tracker"))
    with serving(user):
        assert "rate limit is reached" in polled(user).problem
    assert (github.requests, len(told(user, "tracker"))) == ([], 1)


# Each is a point in the supervisor, or a request whose answer is on its way.
KILLS = ["POST /graphql", "queue.read", "queue.taken", "attempt.started", "POST .*/pulls", "POST .*/comments"]
MORE_KILLS = ["journal.uncommitted", "journal.committed", "attempt.unconcluded", "GET .*/issues$"]


@pytest.mark.parametrize("points", sweep([KILLS], [[point] for point in KILLS + MORE_KILLS]))
def test_an_issue_has_one_job_and_one_pull_request_through_kills(user, github, points):
    killer, github.refuses_duplicates = Killer(user), False
    user.configure(queues={"bugs": QUEUE})
    url = github.issue("Fix the total", label="outlast")
    for point in points:
        if " " in point:
            github.during(point, user.crash)
        elif point.startswith("journal"):  # the transaction that makes the job, or the one just before it
            github.during("POST /graphql", lambda point=point: killer.arm(point))
        else:
            killer.arm(point)
        with serving(user) as serve:
            if " " not in point:
                until(killer.frozen)
                serve.kill()
                for path in killer.faults.iterdir():
                    path.unlink()
            until(lambda: serve.poll() is not None)
    with serving(user):
        published(user, 1)
        polled(user)
        assert (list(jobs(user)), len(github.pulls()), len(github.comments(url))) == ([1], 1, 1)
