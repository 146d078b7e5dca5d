"""The jobs are listed in another process while the screen is imported."""

import subprocess
import sys

from .viewer import start

# In a process of its own, as the screen is: the tests' has threads.
ASIDE = """
import sys, time
from outlast.supervisor.client.client import Client
from outlast.ui.tui import opening
opening.PATIENCE = 120
{}
board = opening.read_board_aside(Client.find())()
print(board and [job.title for job in board.jobs.values()])
"""
STALLED = "opening.PATIENCE, opening.read_board = 0, lambda *_: time.sleep(3600)"


def test_the_first_board_is_read_aside_unless_that_is_slow_or_fails(user):
    def read(setting=""):
        command = [sys.executable, "-c", ASIDE.format(setting)]
        done = subprocess.run(
            command, cwd=user.repo, env=user.env, capture_output=True, text=True, check=True
        )
        return (done.stdout + done.stderr).strip()

    user.scripted("quiet", {"say": "Done."})
    start(user, "quiet", "Mend the gate")
    user("shutdown")
    assert read() == "['Mend the gate']"
    assert read(STALLED) == "None"

    aside = user.home.database.rename(user.folder / "database")
    user.home.database.write_text("This is no database." * 100)
    assert read() == "None"
    aside.replace(user.home.database)
