"""Each thing that the screen does to a job, against a real supervisor."""

import re
import time
from contextlib import nullcontext
from pathlib import Path

from ..support import model as m
from ..support.agents import converse
from ..support.user import note, report, shell
from .viewer import is_pausing, start, watching, write


async def test_a_new_job_is_watched_live_and_outlives_the_screen(user):
    user.configure(checks=["test -e a.txt"])
    user.scripted("idle")
    todo = {"todo": [["Look", "completed"], ["Tidy up", "in_progress"]]}
    calls = [todo, write("a.txt", "one\n"), shell(f"echo two > growing.txt; {user.gate()}")]
    user.scripted("a", *calls, {"say": "Half a thought, and"}, {"sleep": 600}, report())
    async with watching(user) as viewer:
        await viewer.press("n")
        await viewer.sees("New job in repo", "idle", "test -e a.txt")
        assert "Workflow" not in viewer.text()
        await viewer.press(*"Add", "ctrl+j", *"it", "escape", "n")  # it keeps what was typed
        await viewer.sees("Add", "idle")
        await viewer.press("tab", "down", "ctrl+o")
        await viewer.sees("○\u00a0reviewed", "As configured: test -e a.txt", "idle")
        await viewer.press("tab", "tab", *"ls", "tab", "tab", *"Speed", "ctrl+s")
        await viewer.back()
        await viewer.sees("RUNNING", "implement 1/2", "edit a.txt", "+1 -0", "sandbox bwrap")
        await viewer.until(lambda: re.search(r"running [1-9]", viewer.text()), "the clock")

        await viewer.open("trace")
        await viewer.press("5")
        await viewer.sees(
            "MEMORY", "└ sh -c echo two", " MB ", "growing.txt", "[>] Tidy up", within=viewer.detail
        )
        user.open_gate()
        await viewer.sees("writing  Half a thought", within=viewer.trace)
        await viewer.open("talk")
        await viewer.sees("writing…", "Half a thought", within=viewer.transcript)
        viewer.burst("q")  # `press` would wait on a screen that is closing
        await viewer.until(lambda: viewer.app.return_code == 0)
    shown = user.show(1)
    assert (shown["status"], shown["agent"]) == ("executing", "a")
    assert (shown["spec"]["goal"], shown["spec"]["why"]) == ("Add\nit", "Speed")


async def test_kill_asks_first_and_a_crash_has_one_key_to_resume(user):
    user.scripted("a", shell(f"echo half > a.txt; {user.gate()}"), report())
    job = start(user, "a")
    async with watching(user) as viewer:
        await viewer.until(lambda: (user.worktree(job) / "a.txt").exists())
        await viewer.status("executing")
        await viewer.press("r")
        await viewer.sees("Job 1 is already executing.")
        await viewer.press("x")
        await viewer.sees("Kill job 1", "Do the work")
        await viewer.press("enter")  # on Cancel
        await viewer.back()
        assert user.show(job)["status"] == "executing"

        await viewer.click("x kill")
        await viewer.sees("Kill job 1")
        await viewer.press("y")
        await viewer.back()
        assert not user.processes()
        await viewer.sees("= paused", "Killed.", "interrupted", "a.txt  +1 -0")
        await viewer.press("x")
        await viewer.sees("Job 1 is paused, so nothing runs.")
        await viewer.press("r")
        await viewer.back()
        await viewer.sees("running ", within=viewer.transcript)
        assert not viewer.bells

        user.crash()
        await viewer.sees("The supervisor is down. 1 job interrupted: 1 Do the work", "! interrupted")
        assert user.client.supervisor() is None
        assert (len(viewer.bells), viewer.app.title) == (1, "! outlast: 1 needs you")
        await viewer.press("R")
        await viewer.sees("Resumed 1 job.")
        user.open_gate()
        await viewer.sees("TO REVIEW", "+ to review")
        assert "R resumes all" not in viewer.text()


async def test_a_swap_keeps_the_files_while_following_and_goes_back_from_a_picked_step(user):
    user.scripted(
        "a", write("kept.txt", "1\n"), shell(user.gate("1")), write("late.txt", "2\n"), shell(user.gate("2"))
    )
    user.scripted("b", write("new.txt", "3\n"), report())
    job = start(user, "a")
    async with watching(user, (140, 70)) as viewer:
        await viewer.sees("until test")
        await viewer.press("s")
        await viewer.sees("The files stay as they are.", "current", "## Goal")
        user.open_gate("1")
        await viewer.until(lambda: user.steps(job, title="late.txt", status="ok"))
        await viewer.press("ctrl+s")
        await viewer.back()
        await viewer.open("trace")
        await viewer.sees("+ to review", "══ swap a → b", "── b starts implement")
        assert user.files(job) == {"kept.txt": "1\n", "late.txt": "2\n", "new.txt": "3\n"}
        assert viewer.colour("kept.txt", viewer.trace) == viewer.colour("late.txt", viewer.trace)

        step = user.step(job, title="kept.txt")
        await viewer.pick(step)
        await viewer.press("s")
        await viewer.sees(f"Swap job 1 at step {step['step']}", "go back to step", "current")
        await viewer.press("down", "tab", "m", "1", "tab", *"Redo", "ctrl+s")
        await viewer.back()
        await viewer.sees("+ to review", "swap b → b", "following")
        await viewer.press("home")
        await viewer.sees("late.txt", within=viewer.trace)
        assert viewer.colour("kept.txt", viewer.trace) != viewer.colour("late.txt", viewer.trace)
    assert user.files(job) == {"kept.txt": "1\n", "new.txt": "3\n"}
    assert "Redo" in user.prompts("b")[-1]
    assert user.show(job)["model"] == "m1"


async def test_the_cursor_travels_in_time_and_a_rewind_says_what_changes_and_what_stays(user):
    user.configure(rules={"allow": ["echo sent"]})
    effect = {"tool": "effect", "args": {"key": "hello", "command": "echo sent"}}
    first = [shell("echo 1 > a.txt; echo $((6 * 7))"), note("decision", "Use tabs."), shell("echo 2 > a.txt")]
    user.scripted("a", *first, effect, shell("touch b.txt; rm README"), report())
    job = start(user, "a")
    async with watching(user, (140, 50)) as viewer:
        await viewer.open("trace")
        trace, detail = viewer.trace, viewer.detail
        await viewer.sees("+ to review", "The whole change: 3 files, +1 -1")
        await viewer.press("w")
        await viewer.sees("Pick a step")
        await viewer.click("3 Record")
        await viewer.sees("Use tabs.", "done      echo sent", within=detail)
        one, two, last = [step for step in user.steps(job) if step["files"]]
        await viewer.pick(one)
        await viewer.sees("No notes at step", within=detail)
        await viewer.press("2")
        await viewer.sees("6 * 7", " 42", within=detail)
        await viewer.press("4")
        await viewer.sees("## Goal", within=detail)

        await viewer.press("c")
        await viewer.sees("3 steps that changed files")
        assert "Use tabs" not in viewer.text(trace)
        await viewer.press("space", "end", "up")
        await viewer.sees(
            f"From step {one['step']} to step {last['step']}: 3 files", "-1", "+2", within=detail
        )
        await viewer.press("escape", "/", *"README", "enter")
        await viewer.sees("1 step with README that changed files")
        await viewer.press("escape", "/", *"42", "enter")  # only its output holds that
        await viewer.sees("with 42", "6 * 7", within=trace)
        await viewer.press("escape")

        await viewer.pick(two)
        await viewer.press("w")
        await viewer.sees("2 files will change", "restored  README", "deleted   b.txt")
        await viewer.press("b")
        await viewer.sees("3 files will change", "changed   a.txt", "1 effect outside the worktree will stay")
        assert viewer.app.focused.id == "close"
        await viewer.press("right", "enter")
        await viewer.back()
        await viewer.sees("= paused", f"rewind to step {two['step'] - 1}")
        assert user.files(job) == {"a.txt": "1\n"}

        await viewer.press("u")
        await viewer.sees("restored  b.txt")
        await viewer.press("y")
        await viewer.back()
        assert user.files(job) == {"a.txt": "2\n", "b.txt": ""}

        user.scripted("a", write("c.txt", "3\n"), report())
        await viewer.press("home", "r")
        await viewer.sees("Resume job 1 at step 0")
        await viewer.press("ctrl+s")
        await viewer.sees("+ to review")
    assert user.files(job) == {"c.txt": "3\n"}


async def test_pause_notes_amend_and_fork(user):
    said = {"say": "A **bold** plan for `List<T>` and Map<K>"}
    for name in "ab":
        user.scripted(
            name, said, shell(user.gate("1")), write("a.txt", "1\n"), shell(user.gate("2")), report()
        )
    job = start(user, "a")
    async with watching(user) as viewer:
        await viewer.sees("until test")
        await viewer.press("p")
        await viewer.sees("pause job 1…")
        await viewer.until(lambda: is_pausing(user, job))
        user.open_gate("1")
        await viewer.status("= paused")
        assert user.steps(job, kind="tool")[0]["status"] == "ok"

        await viewer.press("m")
        await viewer.sees("A bold plan for List<T> and Map<K>", within=viewer.transcript)
        await viewer.sees("The job goes on, and the agent hears this.")
        user("tell", job, "quit\nx?")
        await viewer.sees("you      quit", "x?", within=viewer.transcript)

        await viewer.press("escape", "+", *"Cents", "tab", "right", "ctrl+s")
        await viewer.back()
        await viewer.sees("assumption: Cents")
        await viewer.press("-", *"cents", "enter")
        await viewer.sees("Retract the note at step", "assumption: Cents")
        await viewer.press("y")
        await viewer.back()
        assert [each["text"] for each in user.show(job)["notes"]] == ["quit\nx?"]

        await viewer.press("a")
        await viewer.sees("Do the work", within="#spec")
        await viewer.press("end", *" well", "tab", *"bo", "enter")
        await viewer.back()
        assert [user.show(job)[name] for name in ("goal", "owner")] == ["Do the work well", "bo"]

        await viewer.press("f")
        await viewer.sees("Fork job 1", "current")
        await viewer.press("space", "down", "space", "ctrl+s")
        await viewer.sees("2 running")
        assert any("fork of job 1" in step["title"] for step in user.steps(2))  # it soon scrolls away
        await viewer.until(lambda: user.prompts("b"))
    assert "quit\nx?" in user.prompts("b")[0]
    assert "Cents" not in user.prompts("b")[0]


async def test_the_inbox_shows_the_exact_thing_and_takes_each_kind_of_answer(user):
    stages = [
        {"name": "implement", "kind": "agent"},
        {"name": "sign-off", "kind": "gate", "criteria": "It reads well."},
    ]
    user.configure(rules={"ask": ["touch *"]}, workflows={"gated": {"stages": stages}})
    asks = [{"tool": "ask", "args": {"question": question}} for question in ("Which colour?", "Which size?")]
    user.scripted(
        "a", shell("touch no.txt"), shell("touch yes.txt"), *asks, write("a.txt", "one\n"), report()
    )
    async with watching(user) as viewer:
        await viewer.press("i")
        await viewer.sees("Nothing waits for you.")
        await viewer.press("escape")
        job = start(user, "a", workflow="gated")
        await viewer.sees("Asks to run: touch no.txt", "i inbox")
        assert viewer.bells
        await viewer.press("i")
        await viewer.sees("Wants to run", "touch no.txt", "y approve")
        await viewer.press("n", *"Not that", "ctrl+s")

        await viewer.back(to="Inbox")
        await viewer.sees("rejected", "touch yes.txt", within=viewer.app.screen.listed)
        await viewer.sees("the next request")
        await viewer.press("y")  # the cursor is still on the settled one
        await viewer.back(to="Inbox")
        assert user.show(job)["requests"][1]["state"] == "pending"
        await viewer.press("down")
        await viewer.sees("touch yes.txt", within=viewer.app.screen.shown)
        await viewer.press("Y")

        await viewer.sees("Which colour?", within=viewer.app.screen.listed)
        await viewer.back(to="Inbox")
        await viewer.press("down")
        await viewer.sees("Asks", "Which colour?", within=viewer.app.screen.shown)
        await viewer.sees("m answer")
        await viewer.press("m", *"Red", "ctrl+s")
        await viewer.back(to="Inbox")
        await viewer.press("escape")
        await viewer.sees("Asks: Which size?")
        await viewer.press("m", *"Big", "enter")  # Talk's box answers too

        await viewer.sees("waits for your approval")
        await viewer.press("escape", "i")
        await viewer.sees("Approve if", "It reads well.", "+one")
        await viewer.press("y")
        await viewer.sees("approved")
        await viewer.press("escape")
        await viewer.status("+ to review")
    assert user.files(job) == {"yes.txt": "", "a.txt": "one\n"}
    assert [(each["state"], each["answer"] or None) for each in user.show(job)["requests"]] == [
        ("rejected", "Not that"),
        ("approved", None),
        ("answered", "Red"),
        ("answered", "Big"),
        ("approved", None),
    ]
    assert user.show(job)["requests"][1]["scope"] == "job"


async def test_one_key_allows_a_refused_path(user):
    user.configure(setup="mkdir -p ~/.tool && touch ~/.tool/ready")
    user.plain("a", "touch work")
    async with watching(user) as viewer:
        start(user, "a")
        await viewer.sees("Asks to write to ~/.tool", "i inbox")
        await viewer.press("i")
        await viewer.sees("y for the job", "A for the repo")
        await viewer.press("y")
        await viewer.sees("approved")
        await viewer.press("escape")
        await viewer.status("+ to review")
    assert (Path(user.env["HOME"]) / ".tool/ready").exists()


async def test_take_over_edit_sync_land_revert_cancel_and_delete(user):
    user.identify()
    user.plain("a", "echo one > a.txt")
    program = user.folder / "typist"
    program.write_text('#!/bin/sh\necho mine > "${1:+edited.}by-hand.txt"\n')
    program.chmod(0o755)
    user.env |= {"SHELL": str(program), "EDITOR": str(program)}
    other, job = start(user, "a", "Other goal"), start(user, "a", "Main goal")
    async with watching(user) as viewer:
        viewer.app.suspend = nullcontext  # there is no terminal to hand over; test_terminal.py has one
        await viewer.sees("2 to review")
        await viewer.press("/", *"main", "enter")
        await viewer.sees("2 Main goal", within="JobHeader")
        assert "Other goal" not in viewer.text()

        await viewer.open("trace")
        await viewer.press("t", "ctrl+s")
        await viewer.sees("The agent a has no `interactive`")
        await viewer.press("right", "ctrl+s")
        await viewer.sees("Your edits to 1 file are step", "by-hand.txt changed")
        await viewer.press("e")
        await viewer.sees("edited.by-hand.txt changed")

        user.commit({"moved.txt": "1\n"})
        await viewer.press("U", "enter")
        await viewer.back()
        assert "moved.txt" in user.files(job)
        await viewer.press("L")
        await viewer.sees("Land on main", "+3 -0")
        viewer.app.focused.text = "Mine"
        await viewer.press("ctrl+s")
        await viewer.sees("+ landed", "Landed on main")
        await viewer.back()
        assert (user.git("log", "-1", "--format=%s"), (user.repo / "by-hand.txt").exists()) == ("Mine", True)
        await viewer.press("V", "y")
        await viewer.sees("< reverted")
        await viewer.back()
        assert not (user.repo / "by-hand.txt").exists()

        await viewer.press(":", *"other goal", "enter")
        await viewer.sees("1 Other goal", within="JobHeader")
        await viewer.press("ctrl+p", *"cancel", "enter")
        await viewer.sees("Cancel job 1")
        await viewer.press("y")
        await viewer.sees("x cancelled")
        await viewer.back()
        await viewer.press(":", *"gc", "enter")
        await viewer.sees("Removes the worktrees")
        await viewer.press("y")
        await viewer.back()
        assert not user.worktree(other).exists()
        await viewer.press("D", "y")
        await viewer.sees("Delete job 1 anyway?", "unlanded work in 1 file")
        await viewer.press("y")
        await viewer.sees("2 Main goal", within="JobHeader")
    assert [each["id"] for each in user("ls")] == [job]


async def test_the_cursor_stays_on_its_job_and_its_step_while_things_move(user):
    for name in "ab":
        user.scripted(name, shell(user.gate(name)), write("a.txt", "1\n"), report())
    start(user, "a", "First goal"), start(user, "b", "Second goal")
    async with watching(user) as viewer:
        await viewer.sees("2 running")
        await viewer.click("2 Second goal")
        await viewer.sees("until test")
        await viewer.open("trace")
        await viewer.press("k", "k", "j")
        pinned = viewer.trace.cursor
        user.open_gate("b")
        await viewer.sees("2 Second goal", "passed", "End follows")
        assert viewer.trace.cursor == pinned
        await viewer.press("end")
        await viewer.sees("following", f"step {user.show(2)['step']} ")
        await viewer.press("escape", "m", *"Draft", "escape", "escape")
        listed = viewer.main.job_list
        assert viewer.place("First goal", listed)[1] < viewer.place("Second goal", listed)[1]
        viewer.burst("k", "x")  # keys act in the order typed
        await viewer.sees("Kill job 1")
        await viewer.press("escape")
        assert viewer.talk.box.text == ""
        await viewer.press("j")
        await viewer.sees("Draft")


async def test_a_real_agents_conversation_is_adopted_and_shows_its_tokens_and_cost(user, model, monkeypatch):
    today = time.localtime()
    monkeypatch.setattr(time, "localtime", lambda *_: today)  # so that midnight does not take the cost away
    model.play("claude", m.say("The slice is off by one."))
    converse("claude", model, user.env, user.repo, "Fix the failing test")
    model.play("claude", m.write("a.txt", "one\n"), m.mcp("report", verdict="pass", summary="Mended."))
    async with watching(user) as viewer:
        await viewer.press(":", *"adopt", "enter")
        await viewer.sees("Adopt a conversation", "Fix the failing test", "claude  installed")
        await viewer.press("ctrl+s")
        await viewer.back()
        await viewer.sees("1 Fix the failing test", "+ to review", "$0.0", " today")
        await viewer.open("trace")
        await viewer.press("5")
        await viewer.sees(f"{user.show(1)['input_tokens']:,} tokens in", "█", within=viewer.detail)
