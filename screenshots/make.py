"""Makes the pictures in this folder from a real run of the demo: `python screenshots/make.py [FOLDER]`."""

import asyncio
import os
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from outlast.ui import demo
from outlast.ui.tui.app import Outlast
from outlast.ui.tui.picker import AgentPicker
from textual.pilot import Pilot


async def until(pilot: Pilot[None], condition: Callable[[], object]) -> None:
    async with asyncio.timeout(120):
        while not condition():
            await pilot.pause(0.05)
    await pilot.pause()


def save(app: Outlast, path: Path) -> None:
    # Without the web font, the picture asks nothing of the network.
    svg = re.sub(r"@font-face \{.*?\}", "", app.export_screenshot(), flags=re.DOTALL)
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)  # some viewers drop leading spaces
    if tempfile.gettempdir() in svg:
        raise SystemExit(f"{path.name} would show a path of this machine.")
    path.write_text(svg, "utf-8")


async def photograph(app: Outlast, folder: Path) -> None:
    main, trace = app.main, app.main.trace
    async with app.run_test(size=(140, 40)) as pilot:
        await until(pilot, lambda: main.target and main.target.job["status"] == "completed")
        await until(pilot, lambda: main.target and main.target.job["step"] in trace.steps)
        *_, half_done, fix = [step.step for step in trace.steps.values() if step.files]

        await pilot.press(*["up"] * (trace.latest - fix))
        await until(pilot, lambda: main.detail.shown and main.detail.shown.step == fix)
        save(app, folder / "screen.svg")

        await pilot.press(*["up"] * (fix - half_done), "3", "s")
        await until(pilot, lambda: main.detail.shown and main.detail.shown[1:3] == (half_done, "Record"))
        await until(pilot, lambda: app.screen.query_one(AgentPicker).option_count)
        save(app, folder / "swap.svg")


if __name__ == "__main__":
    os.environ.pop("NO_COLOR", None)
    with demo.running(pace=0) as (client, repo, _):
        target = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent
        asyncio.run(photograph(Outlast(client, str(repo), demo=True), target))
