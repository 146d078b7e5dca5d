"""How the main screens look. After a deliberate change: `pytest tests/tui/test_snapshots.py --snapshot-update`."""

import time

import pytest
from outlast.ui.tui.app import Outlast
from pytest_textual_snapshot import SVGImageExtension

from ..support import sealed
from ..support.user import User
from . import scene
from .viewer import Viewer

SVGImageExtension.file_extension = "svg"  # the plugin sets it under the name that syrupy had before version 5

BUSY = ["down", "down", "enter"]  # to the job with the longest trace
SCREENS = {
    "jobs": [],
    "trace": [*BUSY, "left", "up"],
    "talk": [*BUSY, "up", "up", "enter"],
    "permission": ["enter"],
    "inbox": ["i"],
    "swap": [*BUSY, "up", "up", "s"],
    "stats": ["S"],
    "help": ["?"],
    "new_job": ["n"],
    "light_rewind": ["T", *BUSY, "up", "up", "w", "b"],
}


@pytest.fixture(scope="module")
def afternoon(tmp_path_factory, programs):
    folder = tmp_path_factory.mktemp("scene")
    user = User(folder, sealed.environment(folder / "home", programs))
    scene.build(user)
    return user


@pytest.fixture(autouse=True)
def same_anywhere(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: scene.NOW)
        # It reads the clock by itself, and decides which costs are today's.
        patch.setattr(time, "localtime", lambda at=scene.NOW, real=time.localtime: real(at))
        patch.setenv("TZ", "UTC")
        patch.delenv("NO_COLOR", raising=False)
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize("size", [(80, 24), (140, 40)], ids=["80x24", "140x40"])
@pytest.mark.parametrize("name", SCREENS)
def test_screen(snap_compare, afternoon, name, size):
    (afternoon.home.state / "seen.json").unlink(missing_ok=True)  # what an earlier test has read
    app = Outlast(afternoon.client, str(afternoon.repo))

    async def arrange(pilot):
        viewer = Viewer(app, pilot)
        await viewer.sees("NEEDS YOU")
        for key in SCREENS[name]:
            await viewer.settled()
            await viewer.press(key)
        await viewer.settled()
        assert str(afternoon.folder.parent) not in viewer.text()

    assert snap_compare(app, terminal_size=size, run_before=arrange)
