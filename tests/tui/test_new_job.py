"""Starting jobs from the screen."""

from outlast.ui.tui.dialogs.fields import Choice, Field

from ..support.user import report
from .viewer import start, watching


async def test_after_another_job_uncommitted_files_are_refused_and_not_dropped(user):
    user.plain("a", "touch a.txt")
    first = start(user, "a")
    (user.repo / "draft").touch()
    refusal = user.refused("run", "Go on", "--after", first, "--dirty", code=2)
    assert "--after says where the job starts" in refusal

    async with watching(user) as viewer:
        await viewer.press("n")
        await viewer.sees("New job", "not installed")
        await viewer.press("ctrl+o")
        await viewer.sees("Workflow", "not installed")
        form = viewer.app.screen
        form.query_one("#goal", Field).restore("Go on")
        form.query_one("#after", Field).restore(str(first))
        uncommitted = form.query_one("#dirty Choice", Choice)
        uncommitted.action_move(1)
        await viewer.press("ctrl+s")
        await viewer.sees("After job says where the job starts.")
        assert [job["id"] for job in user("ls")] == [first]

        uncommitted.action_move(1)
        await viewer.press("ctrl+s")
        await viewer.back()
        assert [job["title"] for job in user("ls")] == ["Do the work", "Go on"]


async def test_enter_starts_a_race_and_a_list_makes_a_job_of_each_item(user):
    for name in "ab":
        user.plain(name, "true")
    (user.repo / "todo.md").write_text("- One\n- Two\n")
    async with watching(user) as viewer:
        await viewer.press("n", *"Race")
        await viewer.sees("not installed")
        await viewer.press("tab", "space", "down", "space", "shift+tab", "enter")
        await viewer.back()
        await viewer.press("escape", "escape", "n")
        await viewer.sees("What should the agent do?")
        await viewer.press("ctrl+o")
        await viewer.sees("Workflow", "not installed")
        viewer.app.screen.query_one("#each", Field).restore("todo.md")
        await viewer.press("ctrl+s")
        await viewer.back()
    assert [(job["title"], job["agent"]) for job in user("ls")] == [
        ("Race", "a"),
        ("Race", "b"),
        ("One", "a"),
        ("Two", "a"),
    ]


async def test_a_split_jobs_parts_are_read_and_edited_at_its_gate(user):
    part = {"tool": "propose", "args": {"key": "api", "title": "The API", "task": "Write api.py"}}
    user.scripted("a", part, report())
    job = start(user, "a", workflow="split")
    async with watching(user) as viewer:
        await viewer.sees("Write api.py", "e edit the parts", within="Transcript")
        await viewer.press("e")
        await viewer.sees("Write api.py", within="#plan")
        box = viewer.app.focused
        box.text = box.text.replace("api.py", "routes.py")
        await viewer.press("ctrl+s")
        await viewer.back()
        await viewer.sees("Write routes.py", "e edit the parts", within="Transcript")
        await viewer.press(":", *"queue to", "enter")
        await viewer.sees("Land 1 job")
        await viewer.press("y")
        await viewer.back()
    assert user.show(job)["queue_place"] == 1
