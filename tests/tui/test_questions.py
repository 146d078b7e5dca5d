"""Questions to the traces, asked on the screen."""

import json

from outlast.supervisor.protocol.commands import Fork

from ..support.user import note, report, shell
from .viewer import start, watching, write

GOOD, BAD = "base\nadd\n", "base\nadd\nbroken\n"


async def test_search_blame_bisect_and_export(user):
    user.commit({"a.txt": "base\n"})
    reason = [{"say": "A shortcut will do."}, note("decision", "Skip the walrus.")]
    user.scripted("a", write("a.txt", GOOD), *reason, write("a.txt", BAD), write("b.txt", "1\n"), report())
    user.plain("b", "touch c.txt")
    job = user.ends(start(user, "a"))["id"]  # or the screen might open on it, as the only one that still runs
    start(user, "b", "Another goal")
    async with watching(user) as viewer:
        await viewer.sees("2 to review")
        noted, broke = user.steps(job, kind="note")[0]["step"], user.step(job, title="a.txt")["step"]
        await viewer.press("F", *'" job:x')
        await viewer.sees("job: takes a job's number")
        await viewer.press("ctrl+u")
        viewer.burst(*"kind:decision walr", "enter")
        await viewer.back()
        await viewer.sees("1 Do the work", "[Trace]")
        assert viewer.trace.cursor == noted

        await viewer.press("end", "b")
        await viewer.sees("Blame a file of job 1")
        await viewer.press("enter")
        await viewer.sees("Blame a.txt", "Line 2 was written at step")
        await viewer.press("n")
        await viewer.sees(
            f"Line 3 was written at step {broke}, by a", "A shortcut will do.", "Skip the walrus."
        )
        await viewer.press("enter")
        await viewer.sees("+broken", within=viewer.detail)
        assert viewer.trace.cursor == broke

        await viewer.press("end", "B")
        viewer.burst(*f"{user.gate()}; ! grep broken a.txt", "enter")
        await viewer.sees("░  Trying step")
        await viewer.until(user.processes)
        await viewer.press("escape")
        await viewer.until(lambda: not user.processes(), "the bisect to stop")
        await viewer.press("B")
        viewer.burst(*"! grep broken a.txt", "enter")
        await viewer.sees(f"and fails at step {broke}.", f"s retry from step {broke - 1}")
        await viewer.press("s")
        await viewer.sees(f"Swap job 1 at step {broke - 1}", "current · 1 of 1 succeeded")

        await viewer.press("escape", "E", "right", "ctrl+s")
        await viewer.back()
        assert json.loads((user.repo / "outlast-1.jsonl").read_text().splitlines()[0])["id"] == job
        await viewer.press("E", "tab", *"a.txt", "enter")
        await viewer.until(lambda: any("File exists" in each.message for each in viewer.app._notifications))
    assert (user.repo / "a.txt").read_text() == "base\n"


async def test_compare_lands_the_best_and_a_label_moves_the_statistics(user):
    user.identify()
    user.configure(limits={"retries": 0})
    user.scripted("a", shell("seq 3 > a.txt"), report())
    user.scripted("b", shell("seq 5 > a.txt"), report())
    user.scripted("c", {"die": True})
    job = user.ends(start(user, "a", task_class="chore"))["id"]
    user.client.send(Fork(job=job, at=0, agents=("b", "c")))
    async with watching(user) as viewer:
        await viewer.sees("! blocked", "2 to review")
        await viewer.press("S")
        await viewer.sees("3 jobs", "████████████  2 of 2", "chore · b", "crash (")
        await viewer.press("right")
        await viewer.sees("By agent, with")
        await viewer.press("escape", "home", "o", "right", "ctrl+s")
        await viewer.back()
        await viewer.press("S")
        await viewer.sees("████████░░░░  2 of 3", "crash (reasoning)")

        await viewer.press("escape", "=")
        await viewer.sees("+3 -0", "+5 -0", "from step 0 of job 1")
        await viewer.press("up")
        await viewer.sees("The whole change: 1 file, +5 -0")
        await viewer.press("L")
        await viewer.sees("Land job 2")
        await viewer.press("enter")
        await viewer.sees("+ landed")
        await viewer.back()
    assert (user.repo / "a.txt").read_text().split() == list("12345")
