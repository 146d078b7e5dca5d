"""Makes the pictures in this folder from the jobs in story.py: `python -m screenshots.make [FOLDER]`.

It runs the pinned Claude Code and Codex as the tests do, so `make agents` comes first.
"""

import asyncio
import sys
import tempfile
from pathlib import Path

from tests.support import agents, sealed
from tests.support.model import Model
from tests.support.user import User
from tests.tui.viewer import Viewer, watching

from . import story

SIZE = (132, 36)


async def save(you: Viewer, path: Path, *texts: str) -> None:
    """Once these texts are in view, and syntax colour has had its time."""
    await you.sees(*texts)
    you.app.clear_notifications()
    await you.pilot.pause(2)
    svg = you.app.export_screenshot(title="outlast", simplify=True)
    if tempfile.gettempdir() in svg:
        raise SystemExit(f"{path.name} would show a path of this machine:\n{you.text()}")
    path.write_text(svg, "utf-8")


async def photograph(user: User, folder: Path, finished: int, asking: int, pushing: int) -> None:
    async with watching(user, SIZE, job=asking, view="talk") as you:
        await you.sees("Who pays")
        await you.press("escape")
        you.main.turn_to(asking, user.step(asking, tool="shell")["step"], view="talk")
        await you.settled()
        await you.press("space", "end")
        await save(you, folder / "talk.svg", "1 failed", "The customer")

        you.main.turn_to(finished, view="review")
        await you.sees("0 of 6 viewed")
        await you.press("space")
        await you.type("/print(\n")
        await you.press("escape")
        await you.type("cLeft over from debugging.\n")
        await you.type("/- self.discount\n")
        await you.press("escape")
        await you.type("cDoes shipping count the discount? It should.\n")
        await you.press(*"j" * 8, ")", ")")
        await save(you, folder / "review.svg", "S send 2")

        you.main.turn_to(finished, user.steps(finished, tool="edit")[3]["step"], view="trace")
        await save(you, folder / "trace.svg", "def discount")
        await you.press("s")
        await save(you, folder / "swap.svg", "Swap job", "Add coupon codes")
        await you.press("escape")

        you.main.turn_to(pushing, view="trace")
        await you.settled()
        await you.press("T", "i")
        await save(you, folder / "inbox.svg", "Wants to run", "1.4.0")


def main(folder: Path) -> None:
    sealed.leave_network()
    with tempfile.TemporaryDirectory() as name, Model() as model:
        scratch = Path(name)
        (programs := scratch / "programs").mkdir()
        user = User(scratch, sealed.environment(scratch / "home", sealed.link_programs(programs)))
        user.repo = user.repo.rename(scratch / "shop")
        user.env |= {"USER": "you", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        for agent, (command, env) in {
            "claude": agents.claude(model, user.env["HOME"], subscription=True),
            "codex": agents.codex(model, user.env["HOME"]),
        }.items():
            (programs / agent).symlink_to(command[0])
            user.env |= env
        user.commit(story.FILES)
        user.configure(checks=[story.CHECK])
        try:
            jobs = [
                each(user, model) for each in (story.finished, story.asking, story.pushing, story.running)
            ]
            asyncio.run(photograph(user, folder, *jobs[:3]))
        finally:
            user.leave()


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
