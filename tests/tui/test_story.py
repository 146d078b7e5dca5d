"""Each thing that the screen does to a job, against a real supervisor."""

import re

from ..support.user import note, report, shell
from .viewer import is_pausing, start, watching, write


async def test_a_new_job_shows_each_call_live_with_its_diff_and_outlives_the_screen(user):
    user.scripted("idle")
    user.scripted("a", write("a.txt", "one\n"), shell(f"echo two >> a.txt; {user.gate()}"), report())
    async with watching(user) as viewer:
        await viewer.press("n")
        await viewer.sees("New job in repo", "claude  not installed")
        await viewer.type("Add\nit")
        await viewer.press("tab", "down", "tab")
        await viewer.type("ls\n")
        await viewer.sees("RUNNING", "[implement] → verify", "running  ", "+one")
        await viewer.until(lambda: re.search(r"running  [1-9]", viewer.text()), "the clock")
        await viewer.press("q")
        await viewer.until(lambda: viewer.app.return_code == 0)
    assert user.show(1)["status"] == "executing"
    user.open_gate()
    shown = user.ends(1)
    assert (shown["goal"], shown["agent"], shown["checks"]) == ("Add\nit", "a", "passed")


async def test_kill_in_a_call_asks_first_and_resume_carries_on(user):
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
        await viewer.press("y")
        await viewer.back()
        assert not user.processes()
        await viewer.sees("NEEDS YOU", "= paused", "Killed.", "interrupted", "+half")
        await viewer.press("x")
        await viewer.sees("Job 1 is paused, so nothing runs.")
        user.open_gate()
        await viewer.press("r")
        await viewer.sees("TO REVIEW", "+ completed")


async def test_a_swap_at_an_earlier_step_starts_on_its_files_and_dims_the_rest(user):
    user.scripted("a", write("kept.txt", "1\n"), write("undone.txt", "2\n"), shell(user.gate()))
    user.scripted("b", write("new.txt", "3\n"), report())
    job = start(user, "a")
    async with watching(user, (140, 60)) as viewer:
        await viewer.sees("until test")
        step = user.step(job, title="kept.txt")
        assert viewer.colour("kept.txt") == viewer.colour("undone.txt")
        await viewer.pick(step)
        await viewer.sees(f"s swap at {step['step']}")
        await viewer.press("s")
        await viewer.sees(f"Swap job 1 at step {step['step']}", "go back to step", "has the job now")
        await viewer.press("tab", "m", "1", "tab", *"Redo", "ctrl+s")
        await viewer.back()
        await viewer.sees("+ completed", "swap a → b", "following")
        await viewer.press("home")
        await viewer.sees("undone.txt", within=viewer.main.trace)
        assert viewer.colour("kept.txt") != viewer.colour("undone.txt")
    assert user.files(job) == {"kept.txt": "1\n", "new.txt": "3\n"}
    assert "Redo" in user.prompts("b")[0]
    assert user.show(job)["model"] == "m1"


async def test_a_swap_while_following_asks_for_no_rewind(user):
    user.scripted("a", shell(user.gate("1")), write("late.txt", "1\n"), shell(user.gate("2")))
    user.scripted("b", write("new.txt", "2\n"), report())
    job = start(user, "a")
    async with watching(user) as viewer:
        await viewer.sees("until test")
        await viewer.press("s")
        await viewer.sees("The files stay as they are.", "has the job now")
        user.open_gate("1")
        await viewer.until(lambda: user.steps(job, title="late.txt", status="ok"))
        await viewer.press("enter")
        await viewer.sees("+ completed")
    assert user.files(job) == {"late.txt": "1\n", "new.txt": "2\n"}
    assert not any(step["parent"] for step in user.steps(job))


async def test_the_tabs_travel_in_time_and_a_rewind_lists_its_files(user):
    todo = {"todo": [["Tidy up", "in_progress"]]}
    first = [shell("echo 1 > a.txt; echo $((6 * 7))"), note("decision", "Use tabs."), todo]
    user.scripted("a", *first, shell("echo 2 > a.txt; touch b.txt; rm README"), report())
    job = start(user, "a")
    async with watching(user) as viewer:
        await viewer.sees("+ completed", "changed no file. The last change was step")
        await viewer.press("w")
        await viewer.sees("Pick an earlier step")
        await viewer.click("3 Record")
        await viewer.sees("Use tabs.", "[>] Tidy up", within=viewer.main.detail)
        step = user.steps(job, kind="tool")[0]
        await viewer.pick(step)
        await viewer.sees("No notes or to-do list", within=viewer.main.detail)
        await viewer.press("left")
        await viewer.sees("6 * 7", " 42", within=viewer.main.detail)
        await viewer.press("4")
        await viewer.sees("Do the work", within=viewer.main.detail)

        await viewer.press("w")
        await viewer.sees("3 files will change", "restored  README", "changed   a.txt", "deleted   b.txt")
        assert viewer.app.focused.id == "cancel"
        await viewer.press("right", "enter")
        await viewer.sees("= paused", f"rewind to step {step['step']}")
    assert user.files(job) == {"a.txt": "1\n"}


async def test_pause_tell_and_fork(user):
    user.scripted("a", shell(user.gate("1")), write("a.txt", "1\n"), shell(user.gate("2")), report())
    job = start(user, "a")
    async with watching(user) as viewer:
        await viewer.sees("until test")
        await viewer.press("p")
        await viewer.sees("pause job 1…")
        await viewer.until(lambda: is_pausing(user, job))
        user.open_gate("1")
        await viewer.status("= paused")
        assert user.steps(job, kind="tool")[0]["status"] == "ok"

        await viewer.press("m", *"Hi", "ctrl+s")
        await viewer.back()
        await viewer.sees("feedback: Hi")

        await viewer.press("f")
        await viewer.sees("Fork job 1", "has the job now")
        await viewer.press("enter")
        await viewer.sees("Job 2", "fork of job 1", "1 for you · 1 running")
        await viewer.until(lambda: len(user.prompts("a")) > 1)
    assert "Hi" in user.prompts("a")[-1]


async def test_a_dead_supervisor_reads_as_interrupted_and_r_resumes(user):
    user.scripted("a", shell(user.gate()), write("a.txt", "1\n"), report())
    start(user, "a")
    async with watching(user) as viewer:
        await viewer.sees("running  ")
        user.crash()
        await viewer.sees("NEEDS YOU", "! interrupted", "The supervisor is not running.")
        await viewer.sees("interrupted", within=viewer.main.trace)
        assert user.client.supervisor() is None
        user.open_gate()
        await viewer.press("r")
        await viewer.sees("+ completed")


async def test_the_cursor_stays_on_its_job_and_its_step_while_things_move(user):
    for name in "ab":
        user.scripted(name, shell(user.gate(name)), write("a.txt", "1\n"), report())
    start(user, "a", "First goal"), start(user, "b", "Second goal")
    async with watching(user) as viewer:
        await viewer.sees("2 running")
        await viewer.click("2 Second goal")
        await viewer.sees("Job 2", "until test")
        await viewer.press("enter", "k", "k", "j")
        pinned = viewer.main.trace.cursor
        assert viewer.place("2 Second goal")[1] < viewer.place("1 First goal")[1]
        user.open_gate("b")
        await viewer.sees("TO REVIEW", "▌2 Second goal", "Job 2", "passed", "End follows")
        assert viewer.place("1 First goal")[1] < viewer.place("2 Second goal")[1]
        assert viewer.main.trace.cursor == pinned
        await viewer.press("end")
        await viewer.sees("following", f"step {user.show(2)['step']} ")
        await viewer.press("escape", "up")
        await viewer.sees("▌1 First goal", "Job 1")
