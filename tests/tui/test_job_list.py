"""The job list: what it says, the key to the next job, what is unread, and marks."""

import asyncio

from ..support.user import report, shell
from . import scene
from .viewer import start, watching

NARROW = (90, 30)  # the list has the screen to itself


async def test_the_counts_agree_tab_goes_round_and_what_was_read_is_remembered(user):
    await asyncio.to_thread(scene.build, user)
    async with watching(user, NARROW) as viewer:
        await viewer.sees(
            "2 need you", "NEEDS YOU 2", "inbox (2)", "read api/orders.py", "pytest tests/auth -x"
        )
        await viewer.sees("2 • Limit the rate", "3 • Find out", "6 • Stop expired", "5 Document", "1 Rename")
        await viewer.press("i")
        await viewer.sees("job 4 Move orders", "job 3 Find out", within=".list")
        await viewer.press("down", "enter")
        await viewer.back()
        for following in (2, 4, 3):
            await viewer.press("tab")
            await viewer.until(lambda following=following: viewer.main.selected == following)
            await viewer.settled()
    async with watching(user, NARROW) as viewer:
        await viewer.sees("2 Limit the rate", "3 Find out", "6 • Stop expired")
    user.home.identity.unlink()  # this process only passed for the supervisor


async def test_marked_jobs_are_killed_resumed_and_landed_together(user):
    user.identify()
    user.scripted("a", shell(f"touch file$OUTLAST_JOB; {user.gate()}"), report())
    jobs = [start(user, "a", f"Task {n}") for n in range(3)]
    async with watching(user, NARROW) as viewer:
        await viewer.sees("RUNNING 3")
        await viewer.press("space", "space", "x")
        await viewer.sees("Kill 2 jobs", "2 Task 1", "3 Task 2")
        await viewer.press("y")
        await viewer.back()
        await viewer.sees("PAUSED 2", "RUNNING 1")
        assert "NEEDS YOU" not in viewer.text() and not viewer.main.job_list.marked

        await viewer.press("home", "space", "space", "space", "r")
        await viewer.back()
        await viewer.sees("RUNNING 3")
        await viewer.press("home", "space", "space", "L")
        await viewer.sees("Land 2 jobs")
        await viewer.press("y")
        await viewer.back()
        user.open_gate()
        await viewer.sees("DONE 2", "TO REVIEW 1")
    assert [bool(user.show(job)["landed"]) for job in jobs] == [False, True, True]


async def test_bisect_offers_the_failed_check_shows_the_guilty_diff_and_drops_it(user):
    user.scripted("a", shell("echo guilty > bad"), shell("touch good"), report())
    check = {"run": "test ! -e bad", "on_fail": "work", "max_rounds": 1}
    user.workflow(("work", "agent", {}), ("test", "check", check))
    job = start(user, "a")
    user.ends(job, "blocked")
    async with watching(user) as viewer:
        await viewer.sees("NEEDS YOU 1")
        await viewer.press("B")
        await viewer.sees("test ! -e bad", within="Input")
        await viewer.press("enter")
        await viewer.sees("+guilty", "X drop it")
        await viewer.press("X")
        await viewer.sees("Drop step", "+guilty")
        await viewer.press("y")
        await viewer.sees("TO REVIEW 1")
    assert user.files(job) == {"good": ""}
