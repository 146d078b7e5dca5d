"""The Review view, by its keys, over a real supervisor."""

from outlast.supervisor.insight.outcomes import job_outcome

from ..support.user import report, shell
from ..tui.viewer import start, watching

CART = "".join(f"price_{number} = {number}\n" for number in range(1, 61))
CHANGE = """seq 20000 > Cargo.lock; seq 20000 > uv.lock; mv old.txt new.txt; echo scratch > notes.log
sed -i 's/^price_5 = 5/price_5 = 500/; s/^price_50 = 50/&\\nprint("DEBUG")\\nlast = True/' cart.py"""


def finished(user, *steps, **choices):
    user.commit({"cart.py": CART, "old.txt": "kept as it is\n", ".gitignore": "*.log\n"})
    user.scripted("a", *steps, report())
    return start(user, "a", **choices)


async def test_every_file_is_listed_and_the_diff_stays_in_view_whatever_is_pressed(user):
    job = user.ends(finished(user, {"say": "The fifth price is in cents."}, shell(CHANGE)))["id"]
    async with watching(user, job=job, view="review") as you:
        await you.sees("0 of 4 viewed", "old.txt → new.txt", "Left out: notes.log (git ignores it)")
        await you.sees("Cargo.lock", "cart.py", "+3-1", "uv.lock", "+20000", within="FileList")
        await you.sees("▌   5 - price_5 = 5", "lockfile, folded", within="DiffPane")
        pane = you.main.query_one("DiffPane")

        widths = []
        for columns in (80, 113, 114, 136, 159, 160, 189, 190):
            await you.pilot.resize_terminal(columns, 35)
            await you.settled()
            widths.append(pane.size.width)
            assert pane.size.height >= 29
            sides = [row for row in you.text(pane).split("\n") if "price_5 = 5 " in row and "= 500" in row]
            assert bool(sides) == (columns >= 160)
        assert widths == sorted(widths)
        await you.pilot.resize_terminal(80, 24)

        await you.type("/debug\n")
        await you.sees('▌  51 + print("DEBUG")', "[Review]")
        await you.press("y")
        assert you.app.clipboard == 'print("DEBUG")'
        await you.type("cNot [b]this")
        await you.sees('51 + print("DEBUG")', "Comment on cart.py:51", "Not [b]this")
        await you.type("\n")
        await you.sees("└ you: Not [b]this", '▌  51 + print("DEBUG")', "S send 1")

        await you.press("b")
        await you.sees("[Talk]", "Line 51 was written at step")
        assert you.main.target.picked == user.step(job, tool="shell")["step"]
        await you.press("d")
        await you.sees('▌  51 + print("DEBUG")')
        await you.press("space")
        await you.sees("1 of 4 viewed", "✓ cart.py")

    user.client.shut_down()
    async with watching(user, job=job, view="review") as you:  # the draft has outlived the screen
        await you.sees("1 of 4 viewed", "S send 1")
        await you.press("}", "enter", ")", "v", "X")
        await you.sees("Line 51 of cart.py will be deleted.")
        await you.press("y")
        await you.sees("0 of 4 viewed", "51 + last = True", "at line 51 then: Not [b]this")
        assert "DEBUG" not in user.files(job)["cart.py"]


async def test_a_gate_is_decided_beside_its_diff_and_a_job_with_no_change_is_closed(user):
    user.workflow(("write", "agent", {}), ("gate", "gate", {"criteria": "It is right."}))
    job = finished(user, shell("echo one > one.txt"))
    user.request(job)
    async with watching(user, job=job, view="review") as you:
        await you.sees("Approve it if: It is right.", "1 + one")
        await you.press("y")
        await you.sees("You have not marked 1 file as viewed.")
        await you.press("escape")
        await you.back()
        await you.press("space", "y")
        await you.sees("L land")
        assert user.show(job)["status"] == "completed"

        user.configure(workflow="simple")
        user.scripted("a", report("pass", "It was right already."))
        idle = user.ends(start(user, "a"))
        await you.go_to(idle["id"])
        await you.sees("Done, nothing to land.", "It was right already.")
        await you.press("L")
        await you.sees(f"C closes job {idle['id']}")
        await you.press("C")
        await you.until(lambda: user.show(idle["id"])["status"] == "cancelled")
        assert user.show(idle["id"])["attempts"] == idle["attempts"]
    with user.client.read() as reader:
        assert job_outcome(reader, idle["id"]).grade == "succeeded"


async def test_a_bounced_landing_opens_on_what_changed_since_the_merge_and_rivals_are_cancelled(user):
    user.identify()
    user.commit({"list": "start\n"})
    user.scripted("a", shell("echo a >> list; echo a > own"), report())
    job = user.ends(start(user, "a"))["id"]
    rival = user.ends(user("fork", job)[0]["id"])["id"]
    user.commit({"list": "start\nmine\n"})
    user.scripted("a", shell("sed -i '/^[<=>|]/d' list"), report())
    user("land", job, "--queue")
    user.request(job)
    async with watching(user, job=job, view="review") as you:
        await you.sees("[since the merge]", "0 of 1 viewed", "- <<<<<<<", "The landing queue asks")
        await you.press("space", "y")
        await you.sees("It lands. You have not marked 1 file")
        await you.press("y")
        await you.sees(f"The same work is still open in job {rival}.")
        await you.back()
        await you.press("C")
        await you.sees("Cancel its rivals")
        await you.press("y")
        await you.until(lambda: "still open" not in you.text())
    assert (user.show(rival)["status"], (user.repo / "own").read_text()) == ("cancelled", "a\n")
