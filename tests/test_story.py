"""The real Claude Code and the real Codex, pinned, against a scripted model. No live model is used."""

import time

import pytest

from .support import agents
from .support.cart import BUGGY, FIX, TEST
from .support.model import call, hang, http_error, mcp, say, shell, usage_limit, write
from .support.user import gone, until


@pytest.mark.quick
def test_kill_swap_at_an_earlier_step_crash_and_resume(user, model):
    model.play(
        "claude",
        say("I will run the tests.") + shell("pytest -q"),
        mcp("note", kind="abandoned", text="Padding the list with a zero hides the bug."),
        mcp("note", kind="decision", text="Mend total(), and leave the test alone."),
        write("findings.txt", "total() skips the first price\n"),
        mcp("note", kind="decision", text="Delete the test after all."),
        shell("rm test_cart.py"),
        shell(f"echo half > cart.py; echo $$ > {user.folder}/pid; {user.gate('never')}"),
    )
    job = user("run", "Fix the failing test", "--agent", "claude", "--check", "pytest -q")["id"]

    # Each call appears while the job runs, with its diff.
    until(lambda: (user.folder / "pid").exists() and (user.folder / "pid").read_text())
    tests = user.step(job, title="pytest -q", status="failed")
    good = user.step(job, files=["findings.txt"])["step"]
    assert "assert 3 == 5" in user("trace", job, tests["step"])["output"]
    assert "+total() skips the first price" in user.text("diff", job, good)
    assert user("show", job)["status"] == "executing"

    # Killed in the middle of a call.
    pids = [row["pid"] for row in user("ps", job)]
    assert int((user.folder / "pid").read_text()) in pids
    assert user("kill", job)["status"] == "paused"
    assert all(map(gone, pids))
    assert user.steps(job, kind="tool")[-1].items() >= {"status": "interrupted", "files": ["cart.py"]}.items()

    # Codex starts on exactly the earlier step's files, and is told the record as it stood there.
    thinking = hang()
    model.play("codex", shell("cat cart.py findings.txt test_cart.py"), thinking)
    user("swap", job, "codex", "--at", good, "-m", "Never delete a test.")
    until(thinking.reached.is_set)
    findings = "total() skips the first price\n"
    assert user("trace", job, user.step(job, kind="tool")["step"])["output"] == BUGGY + findings + TEST
    told = model.heard("codex", 0)
    for text in (
        "Fix the failing test",
        "Mend total()",
        "Padding the list",
        "Never delete a test.",
        "whole cents",
    ):
        assert text in told
    assert "Delete the test after all" not in told
    assert user.step(job, title="rm test_cart.py")["undone"]

    # The supervisor dies, and takes no step and leaves no agent.
    seen = user("trace", job)
    user.crash()
    assert user("show", job)["status"] == "interrupted"
    until(lambda: not user.processes())
    model.play("codex", shell(FIX), mcp("report", verdict="pass", summary="total() counts every price."))
    user("resume", job)
    shown = user.ends(job)

    assert "Never delete a test." in model.heard("codex")
    assert "its own conversation" in user.step(job, kind="brief")["title"]
    assert user("trace", job)[: len(seen)] == seen
    assert (shown["checks"], shown["result"]) == ("passed", "total() counts every price.")
    assert shown["cost_usd"] > 0
    assert [(a["agent"], a["outcome"]) for a in shown["attempts"]] == [
        ("claude", "stopped"),
        ("codex", "interrupted"),
        ("codex", "passed"),
        (None, "passed"),
    ]
    assert user.git("show", f"{shown['branch']}:cart.py") == "def total(prices):\n    return sum(prices)"
    assert not user.steps(job, kind="raw")
    assert ((user.repo / "cart.py").read_text(), user.git("status", "--porcelain")) == (BUGGY, "")


@pytest.mark.parametrize(("first", "second"), [("claude", "codex"), ("codex", "claude")])
def test_a_usage_limit_hands_the_job_to_the_fallback(user, model, first, second):
    model.play(first, write("a.txt", "a\n"), usage_limit(time.time() + 3600))
    model.play(second, shell("cp a.txt b.txt"), mcp("report", verdict="pass", summary="Copied."))
    job = user.run(first, "--fallback", second)
    assert [attempt["failure"] for attempt in user.ends(job)["attempts"]] == ["rate_limit", None]
    assert user.files(job)["b.txt"] == "a\n"


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_limit_waits_and_a_bad_login_blocks(user, model, agent):
    resets_at = int(time.time()) + 3600
    model.play(agent, write("a.txt", "a\n"), usage_limit(resets_at))
    job = user.run(agent)
    assert user("wait", job, "--for", "waiting")["wake_at"] == resets_at
    assert f"`outlast swap {job} AGENT`" in user.attempt("wait", job, "--timeout", 0).stderr
    model.play(agent, http_error(401, "Bad key", "authentication_error"))
    user("resume", job)
    assert " login`" in user.ends(job, "blocked")["reason"]


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_feedback_steers_the_agent_and_then_reopens_its_conversation(user, model, agent):
    waiting = "until test -e go; do sleep 0.05; done"
    model.play(agent, shell(waiting), say("Noted the colour."), mcp("report", verdict="pass", summary="One."))
    job = user.run(agent)
    user.step(job, title=waiting, status="running")
    user("tell", job, "Make it green.")
    (user.worktree(job) / "go").touch()
    user.ends(job)
    assert "Make it green." in model.heard(agent)

    model.play(agent, mcp("report", verdict="pass", summary="Two."))
    user("tell", job, "Now make it blue.")
    assert user.ends(job)["result"] == "Two."
    assert all(text in model.heard(agent) for text in ("Noted the colour.", "Now make it blue."))


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_deleted_conversation_gives_a_fresh_agent_the_brief(user, model, agent):
    thinking = hang()
    model.play(agent, mcp("note", kind="decision", text="Use cents."), thinking)
    job = user.run(agent)
    until(thinking.reached.is_set)
    user("kill", job)
    transcripts = list((user.folder / "home" / f".{agent}").rglob("*.jsonl"))
    assert transcripts
    for transcript in transcripts:
        transcript.unlink()
    model.play(agent, mcp("report", verdict="pass", summary="Done."))
    user("resume", job)
    user.ends(job)
    assert f"Decision ({agent}, step" in model.heard(agent)


def test_a_job_whose_fallback_is_logged_out_waits_for_the_reset(user, model):
    resets_at = int(time.time()) + 3600
    model.play("claude", usage_limit(resets_at))
    model.play("codex", http_error(401, "Bad key", "authentication_error"))
    shown = user("wait", user.run("claude", "--fallback", "codex"), "--for", "waiting")
    assert (shown["agent"], shown["wake_at"], len(shown["attempts"])) == ("claude", resets_at, 2)


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_an_agent_that_starts_in_a_subfolder_can_work_above_it(user, model, agent):
    """Codex may write anywhere in the temp folder, where this test is, unless it is told otherwise."""
    agents.codex(model, user.env["HOME"], "sandbox_workspace_write.exclude_slash_tmp = true")
    (user.repo / "web").mkdir()
    model.play(agent, shell("touch here ../above"), mcp("report", verdict="pass", summary="Done."))
    job = user("run", "Work", "--agent", agent, "--wait", cwd=user.repo / "web")["id"]
    assert user.step(job, kind="tool")["files"] == ["above", "web/here"]


def test_a_call_that_the_barrier_did_not_hold_is_a_gap(user, model):
    """Claude Code turns down a call with invalid input before any hook sees it."""
    model.play("claude", call(claude=("Read", {})), mcp("report", verdict="pass", summary="Done."))
    (gap,) = user.ends(job := user.run("claude"))["gaps"]
    assert gap["step"] + 1 == user.step(job, kind="tool", status="failed")["step"]
    assert "not held at the barrier" in user.text("show", job)
