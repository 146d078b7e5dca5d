"""Moving among the three views, on jobs that are only stored."""

import sqlite3
from contextlib import closing

import pytest
from outlast.supervisor.client import drafts, review_draft
from outlast.supervisor.core import events as e
from outlast.supervisor.core.plan import Agent
from outlast.ui.tui.main_screen import KEYS
from outlast.ui.tui.panes import view_class
from outlast.ui.tui.view import VIEWS

from ..support import sealed
from ..support.user import User
from . import scene
from .viewer import watching

LONG = 100_000  # steps of job 5
ADD = "INSERT INTO steps (job, step, kind, title, status, at, text) VALUES (5, ?, 'message', ?, 'ok', 0, '')"


@pytest.fixture(scope="module")
def stored(tmp_path_factory, programs):
    folder = tmp_path_factory.mktemp("views")
    user = User(folder, sealed.environment(folder / "home", programs))
    waits = e.RetriesUpdated(
        retries=0, wake_at=scene.NOW + 7200, reason="rate_limit: first is at its usage limit"
    )
    hit = e.UsageLimitHit(agent=Agent("first"), until=scene.NOW + 7200)
    limited = [*scene.starts("first"), *scene.ends("first", "rate_limit"), hit, waits]
    scene.build(user, [*scene.JOBS, ("At its limit", 1, limited), *[scene.JOBS[0]] * 5])
    with closing(sqlite3.connect(user.home.database)) as db:
        db.executemany(ADD, ((n, f"number {n}.") for n in range(3, LONG + 1)))
        db.execute("UPDATE jobs SET step = ? WHERE job = 5", (LONG,))
        db.commit()
    return user


async def test_a_job_opens_on_the_view_that_fits_and_each_keeps_its_place(stored):
    async with watching(stored) as viewer:
        await viewer.go_to(2)  # and not job 12
        await viewer.sees("2 Limit the rate", "[Review]", within="JobHeader")
        await viewer.go_to(6)
        await viewer.sees("[Talk]", "pytest tests/auth -x")
        await viewer.press("up", "up", "enter")
        await viewer.sees("▌    11 ▾ edit", "datetime.now(UTC)")
        await viewer.press("left")
        await viewer.sees("[Trace]", "following")
        await viewer.press("home", "escape", "down", "up")
        await viewer.sees("[Trace]", "▌  0")
        await viewer.press("right")
        await viewer.sees("[Talk]", "▌    11 ▾ edit", "datetime.now(UTC)", "s swap at 11")
        await viewer.go_to(7)
        await viewer.sees("usage limit", "(until ", "s (swap)", within="Transcript")


async def test_a_wider_terminal_never_gives_a_diff_fewer_columns(stored):
    async with watching(stored, (80, 35), job=6, view="trace") as viewer:
        await viewer.sees("datetime.now(UTC)")
        for width in (99, 100, 126, 189, 190):
            await viewer.pilot.resize_terminal(width, 35)
            await viewer.until(lambda width=width: viewer.detail.size.width == width)
            assert viewer.detail.size.height >= 16
        await viewer.open("talk")
        for width in (100, 125, 126, 190):
            await viewer.pilot.resize_terminal(width, 35)
            await viewer.settled()
            assert (viewer.transcript.size.width >= 100, viewer.main.job_list.display) == (True, width > 125)


async def test_a_transcript_has_no_limit_and_only_the_steps_near_the_view_are_read(stored):
    async with watching(stored, job=5) as viewer:
        await viewer.sees(f"number {LONG}.")
        for _ in range(8):
            await viewer.press("pageup")
            await viewer.settled()
        assert viewer.talk.picked < LONG - 100
        await viewer.sees(f"▌         number {viewer.talk.picked}.")
        before = viewer.text(viewer.transcript)
        with closing(sqlite3.connect(stored.home.database)) as db:  # a new step moves nothing
            db.execute(
                ADD,
                (LONG + 1, "New."),
            )
            db.execute("UPDATE jobs SET step = step + 1 WHERE job = 5")
            db.commit()
        await viewer.until(lambda: viewer.main.target.job.step == LONG + 1)
        await viewer.settled()
        assert viewer.text(viewer.transcript) == before

        await viewer.press("home")
        await viewer.sees("▌you      Document the orders API")
        await viewer.press("end", "/")
        viewer.burst(*"R 9999", "enter")
        await viewer.sees("▌         number 99999.")
        await viewer.press("n")
        await viewer.sees("▌         number 99998.")
        await viewer.press("escape", "/")
        viewer.burst(*"49999.", "enter")
        await viewer.sees("▌         number 49999.")
        assert len(viewer.transcript.blocks) < 200
        await viewer.press("end")
        await viewer.sees("New.")


async def test_in_trace_search_space_and_copy_act_on_what_is_shown(stored):
    async with watching(stored, (100, 18), job=6, view="trace") as viewer:
        await viewer.sees("pytest tests/auth -x")
        await viewer.press("/", *"caller", "enter")
        await viewer.sees("▌  7")
        await viewer.press("escape", "end", "4", "enter")
        await viewer.settled()
        await viewer.press("space")
        assert (viewer.detail.scroll_y > 0, viewer.trace.mark, viewer.detail.tab) == (True, None, "Brief")
        await viewer.press("home", "/", *"as the tokens", "enter")
        await viewer.sees("as the tokens", within=viewer.detail)
        assert (viewer.app.focused, viewer.trace.step_filter.active) == (viewer.detail, False)
        await viewer.press("y")
        assert "Stop expired tokens" in viewer.app.clipboard


def test_drafts_go_with_their_job(user):
    user.plain("a", "touch a")
    user.ends(user.run("a"))
    for job in (1, 10):
        drafts.save(user.client, drafts.of_job(job), "Half a thought")
        review_draft.save(
            user.client, job, str(user.repo), review_draft.ReviewDraft(message="Half a message")
        )
    user("rm", 1, "--yes")
    assert sorted(path.stem for path in user.home.drafts.iterdir()) == ["job-10", "job-10.review"]


async def test_the_mouse_copies_what_it_selects(stored):
    async with watching(stored, job=6) as viewer:
        await viewer.sees("I will run the tests first.")
        x, y = viewer.place("run the tests")
        await viewer.pilot.mouse_down(offset=(x, y))
        await viewer.pilot.hover(offset=(x + 12, y))
        await viewer.pilot.mouse_up(offset=(x + 12, y))
        await viewer.until(lambda: viewer.app.clipboard)
        assert viewer.app.clipboard == "run the tests"


async def test_a_toast_leaves_the_box_in_view_and_help_has_every_key(stored):
    async with watching(stored, (80, 24), job=6) as viewer:
        await viewer.sees("Enter to reply")
        await viewer.press("r")
        await viewer.sees("already executing")
        assert not viewer.app.screen.query_one("Toast").region.overlaps(viewer.talk.prompt.region)
        await viewer.press("?")
        await viewer.until(lambda: getattr(viewer.app.screen, "pager", None) and viewer.app.screen.pager.rows)
        listed = set(" ".join(str(row.text) for row in viewer.app.screen.pager.rows).casefold().split())
    names = {"left": "←", "right": "→", "escape": "esc", "colon": ":", "slash": "/", "question_mark": "?"}
    names |= {"plus": "+", "minus": "-", "equals_sign": "="}
    assert {names.get(key, key).casefold() for key in KEYS} <= listed
    assert {
        key.shown.casefold().split()[0] for name in VIEWS for key in view_class(name).KEYS if key.shown
    } <= listed
