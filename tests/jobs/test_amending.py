"""`amend --check` and `--fallback`, and the two lines that commands print."""

from outlast.supervisor.core import amendments, attempts, policy
from outlast.supervisor.core.fold import after
from outlast.supervisor.core.plan import Agent, Limits

from ..core.histories import NOW, attempt, failed, job_after


def test_a_job_takes_its_new_checks_and_lands_in_two_lines(user):
    user.identify()
    user.plain("a", "echo one >> list; outlast report pass Done.")
    started = user.text("run", "Add a list", "--agent", "a").splitlines()
    assert (started[0], len(started)) == ("Started job 1: Add a list", 2)
    assert user.ends(1)["checks"] == "none"

    user("amend", 1, "--check", "test -e never")
    assert "check_failed" in user.ends(1, "blocked")["reason"]
    assert "must pass: test -e never" in user.text("brief", 1)
    user("amend", 1, "--check", "test -e list", "--fallback", "a")
    shown = user.ends(1)
    assert (shown["checks"], shown["attempts"][-2]["stage"]) == ("passed", "verify")
    assert "must pass: test -e never" not in user.text("brief", 1)
    assert "nobody" in user.refused("amend", 1, "--fallback", "nobody")

    assert user.text("land", 1).splitlines() == [
        "Landed job 1: Add a list",
        f"It is on main as {user.git('rev-parse', 'main')[:8]}. `outlast revert 1` takes it back.",
    ]


def test_a_new_fallback_takes_over_from_an_agent_at_its_limit():
    waiting = job_after(attempt(failed("rate_limit", resets_at=NOW + 500)), fallback=())
    job = after(waiting, amendments.change_fallback(waiting, [Agent("third")], "ann"))
    assert [policy.next_action(each, NOW) for each in (waiting, job)] == ["sleep", "attempt"]
    assert after(job, attempts.skip_if_limited(job, Limits(1, 1), NOW + 500, NOW)).agent.name == "third"
