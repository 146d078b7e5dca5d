"""Hostile text, large jobs, small terminals, and things that go wrong."""

import asyncio
import sqlite3
import threading
from contextlib import closing

from outlast.supervisor.client import new_job
from outlast.supervisor.client.client import Client
from outlast.supervisor.protocol.commands import Rewind
from outlast.supervisor.protocol.types import STATUSES
from outlast.supervisor.system.home import Home
from outlast.ui.tui import theme, wake
from outlast.ui.tui.actions import ACTIONS
from outlast.ui.tui.bars import FOR_JOB
from outlast.ui.tui.main_screen import KEYS
from outlast.ui.tui.pages import step as pages
from outlast.ui.tui.row_pane import RowPane
from textual import events

from ..support.user import note, report, shell, until
from .viewer import start, watching, write

HOSTILE = "[/x] [b \x1b[2J\x1b]52;c;aGk=\x07"
SPELLED = r"[/x] [b \x1b[2J\x1b]52;c;aGk=\x07"


async def test_agent_text_is_literal_everywhere(user):
    steps = [{"say": f"said {HOSTILE}"}, shell(f"printf '%s%s' out 'put {HOSTILE}'"), note("done", HOSTILE)]
    steps += [{"todo": [[HOSTILE, "pending"]]}, write(f"name {HOSTILE}", f"content {HOSTILE}\n")]
    steps += [{"say": "[link](http://a.invalid) <b>tag</b> &#x202e;"}]
    steps += [{"tool": "ask", "args": {"question": f"asked {HOSTILE}"}}]
    user.scripted("a", *steps, report(summary=f"result {HOSTILE}"))
    user.agent("[/x] [b", adapter="acp", command=[HOSTILE])
    job = start(user, "a", f"goal {HOSTILE}", task_class=HOSTILE)
    async with watching(user, (160, 60)) as viewer:

        async def shows(*texts, within=None):
            await viewer.sees(*texts, within=within)
            assert not {"\x1b", "\x07", "\u202e"} & set(viewer.text())
            assert not any(part.style.link for strip in viewer.strips() for part in strip if part.style)

        await shows(f"Asks: asked {SPELLED}", f"1 goal {SPELLED}", f"│ asked {SPELLED}")
        await viewer.press("enter", "escape", "/", *"output", "enter", "escape")
        texts = (f"{part} {SPELLED}" for part in ("goal", "said", "│ output", "name"))
        await shows(*texts, r"link (http://a.invalid) <b>tag</b> \u202e", within=viewer.transcript)
        await viewer.press("i")
        await shows(f"asked {SPELLED}", f"+content {SPELLED}", within=viewer.app.screen.shown)
        await viewer.press("m", "y", "ctrl+s")
        await viewer.back(to="Inbox")
        await viewer.press("escape")

        await viewer.open("trace")
        await shows(
            "+ to review", *(f"{part} {SPELLED}" for part in ("goal", "said", "put", "name", "result"))
        )
        await shows(f"+content {SPELLED}", "name [/x] [b", within=viewer.detail)
        await viewer.press("5")
        await shows(f"[ ] {SPELLED}", within=viewer.detail)
        await viewer.press("3")
        await shows(f"[ ] {SPELLED}", f"  {SPELLED}", within=viewer.detail)
        await viewer.press("4")
        await shows("goal [/x] [b", within=viewer.detail)  # the brief drops escape codes
        await viewer.pick(user.step(job, tool="shell"))
        await viewer.press("2")
        await shows(f"output {SPELLED}", within=viewer.detail)
        for keys, text in {
            ("w",): f"deleted   name {SPELLED}",
            ("s",): f"{SPELLED[:20]}",
            ("a",): f"goal {SPELLED}",
            ("-",): f"done: {SPELLED}",
            ("F", *"said"): f"said {SPELLED}",
            (":", *"goal"): f"goal {SPELLED}",
            ("S",): SPELLED[:20],
            ("=",): f"result {SPELLED}",
            ("end", "b", "enter"): f"content {SPELLED}",
        }.items():
            await viewer.press(*keys)
            await viewer.settled()
            await shows(text, within="#frame")
            await viewer.press("escape")
        user.home.config.write_text('"[/x] [b \\u001b[2J" = 1')
        await viewer.press("n")
        await viewer.until(lambda: viewer.app.screen.query("Toast"))
        assert r"[/x] [b \x1b[2J" in viewer.app.screen.query_one("Toast").render().plain


async def test_a_large_diff_and_output_are_cut_and_copied_whole(user):
    user.scripted("a", shell("seq 300000 | tee big.txt; printf '%0200000d' 0 > wide.txt"), report())
    job = start(user, "a")
    async with watching(user) as viewer:
        await viewer.status("to review")
        step = user.step(job, tool="shell")
        await viewer.pick(step)
        await viewer.sees("big.txt", "Folded: +300,000 -0.", "wide.txt", within=viewer.detail)
        await viewer.press("2")
        await viewer.until(lambda: any("y copies the whole." in str(row.text) for row in viewer.detail.rows))
        await viewer.press("y")
        await viewer.until(lambda: len(viewer.app.clipboard) > 900_000)
        await viewer.press("enter", "end")
        await viewer.sees("300000", within=viewer.detail)


async def test_only_the_pages_in_view_of_100000_steps_are_read(user, tmp_path):
    user.plain("a", "touch a.txt")
    user.ends(start(user, "a"))
    home = Home.at(tmp_path / "long")
    home.make()
    with user.client.read() as reader, closing(sqlite3.connect(home.database)) as db:
        reader.db.backup(db)
        sql = "INSERT INTO steps (job, step, kind, title, status, at, text) VALUES (1, ?, 'message', ?, 'ok', 0, '')"
        db.executemany(sql, ((n, f"number {n}.") for n in range(reader.latest(1) + 1, 100_001)))
        db.execute("UPDATE jobs SET step = 100000")
        db.commit()
    async with watching(user, client=Client(home, user.env)) as viewer:
        await viewer.open("trace")
        trace = viewer.trace
        await viewer.sees("number 100000.", "following")
        trace.post_message(events.MouseScrollUp(trace, 1, 1, 0, 0, 0, False, False, False))
        await viewer.sees("End follows")
        await viewer.press("home")
        await viewer.sees("start: Do the work")
        trace.scroll_to(y=50_000, animate=False)
        await viewer.sees("number 50000.")
        assert len(trace.steps) < 500
        await viewer.press("/", *"9999.", "enter")
        await viewer.sees("10 steps with 9999.", "number 49999.")
        await viewer.press("home", "down", "escape")
        await viewer.sees("▌ 19999", "number 19998.")
        await viewer.press("end")
        await viewer.sees("number 100000.", "following")


async def test_80x24_shows_one_pane_at_a_time_and_20x5_a_notice(user):
    user.scripted("a", write("a.txt", "one\n"), report())
    start(user, "a")
    async with watching(user, (80, 24)) as viewer:
        await viewer.sees("TO REVIEW", "? help  q detach")
        assert "Steps" not in viewer.text()
        await viewer.press("enter", "right")
        await viewer.sees("Steps", "passed", "following")
        assert "TO REVIEW" not in viewer.text()
        await viewer.press("enter")
        await viewer.sees("+one")
        for key, last in [("n", "Ctrl+O"), ("s", "## Goal")]:
            await viewer.press(key)
            await viewer.sees("not installed", last)
            await viewer.press("escape")

        await viewer.pilot.resize_terminal(20, 5)
        await viewer.sees("Too small")
        await viewer.press("n", "escape", "?", "escape", "s", "escape")
        await viewer.pilot.resize_terminal(80, 24)
        await viewer.sees("+one")
        await viewer.press("up")
        await viewer.sees("End follows")
        await viewer.press("4")
        await viewer.sees("## Goal")
        await viewer.pilot.resize_terminal(220, 50)
        await viewer.sees("Steps", "## Goal")
        await viewer.press("enter", "z")
        await viewer.until(lambda: "Steps" not in viewer.text())


async def test_it_opens_with_no_state_folder_and_a_refusal_keeps_what_was_typed(user, tmp_path):
    home = Home(tmp_path / "new", user.home.config)
    client = Client(home, user.env)
    user.plain("a", "touch a.txt")
    async with watching(user, client=client) as viewer:
        await viewer.sees("No jobs yet. n starts one.")
        await viewer.press("?")
        await viewer.sees("Detach; the jobs go on")
        await viewer.press("escape", "tab", "up", "end", "2", "x")
        await viewer.sees("No job is selected.")
        await viewer.press("n")
        await viewer.sees("not installed")
        await viewer.press("ctrl+s")
        await viewer.sees("The goal is empty.")
        user.git("checkout", "--orphan", "empty")
        await viewer.press(*"Go", "ctrl+s")
        await viewer.until(lambda: any("no commit yet" in each.message for each in viewer.app._notifications))
        assert viewer.app.screen.query_one("PromptBox").text == "Go"
        await viewer.press("escape")
        assert [path.name for path in home.state.iterdir()] == ["drafts"]

        user.git("checkout", "main")
        try:
            new_job.start(client, user.repo, new_job.JobOptions(goal="From elsewhere", agent="a"))
            await viewer.sees("1 From elsewhere", "+ to review")
        finally:
            client.shut_down()


async def test_keys_do_not_wait_for_a_query_and_a_stale_answer_is_dropped(user):
    class Slow(Client):
        free = threading.Event()

        def snapshot(self):
            self.free.wait()
            return super().snapshot()

    user.scripted("a", write("a.txt", "one\n"), report())
    job = start(user, "a")
    Slow.free.set()
    async with watching(user, client=Slow(user.home, user.env)) as viewer:
        await viewer.open("trace")
        await viewer.sees("+ to review", "passed", f"step {user.ends(job)['step']} ")
        await viewer.settled()
        Slow.free.clear()
        shown, detail = [], viewer.detail
        detail.present = lambda page, rows: shown.append(page)
        await viewer.press("up", "up", "home", "2")
        await viewer.sees("w rewind to 0")
        Slow.free.set()
        await viewer.until(lambda: shown)
        assert shown[0] == (pages.output, (job, 0, ""))


async def test_a_write_wakes_the_screen_and_a_read_does_not(user, monkeypatch):
    user.plain("a", "touch a.txt")
    job = start(user, "a")
    until(lambda: user.show(job)["status"] == "completed")
    user.client.shut_down()
    monkeypatch.setattr(wake, "SOON", 3600)  # so that only the watcher can cause a read
    seen = []
    fresh = asyncio.create_task(
        wake.keep_fresh(user.client, lambda: seen.append(user.show(job)), lambda: None)
    )
    for _ in range(20):
        await asyncio.sleep(0.05)
        user.show(job)
    assert len(seen) == 1
    await asyncio.to_thread(user.client.send, Rewind(job=job, at=0))
    await asyncio.to_thread(until, lambda: len(seen) > 1)
    fresh.cancel()
    await asyncio.wait([fresh])


def test_every_status_is_drawn_and_no_two_actions_share_a_key():
    assert all(status.replace("_", " ") in theme.status(status).plain for status in STATUSES)
    keys = [key for binding in RowPane.BINDINGS for key in binding.key.split(",")]
    keys += [key for action in ACTIONS.values() for key in action.keys]
    keys += [key for key, action in KEYS.items() if not action.startswith("act(")]
    assert len(keys) == len(set(keys))
    assert {name for names in FOR_JOB.values() for name in names} <= set(ACTIONS)
