"""The New job form refuses what `outlast run` refuses."""

from outlast.ui.tui.dialogs.fields import Choice, Field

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
