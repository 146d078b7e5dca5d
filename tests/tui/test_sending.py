"""What the screen shows while the supervisor has yet to answer."""

import psutil

from ..support.user import report
from .viewer import start, watching, write


async def test_comments_on_their_way_are_not_offered_again(user):
    user.scripted("a", write("a.txt", "1\n"), report())
    job = user.ends(start(user, "a"))["id"]
    supervisor = psutil.Process(user.client.supervisor().pid)
    async with watching(user, job=job, view="review") as viewer:
        await viewer.sees("0 of 1 viewed")
        viewer.burst("c", *"Make it two", "enter")
        await viewer.sees("S send 1")
        await viewer.back()
        supervisor.suspend()
        try:
            await viewer.press("S")
            await viewer.until(lambda: "S send 1" not in viewer.text())
            assert "Make it two" not in viewer.text()
        finally:
            supervisor.resume()
        await viewer.sees("you, sent: Make it two")
        assert viewer.text().count("Make it two") == 1
