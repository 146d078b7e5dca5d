"""Types each command of docs/walkthrough.md, and compares what it prints with the page."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

from ..support.user import note, replace_text, shell, until

PAGE = Path(__file__).parents[2] / "docs/walkthrough.md"

CART = "def total(prices, percent_off=0):\n    return sum(prices) * (100 - percent_off) // 100\n"
TEST = """\
import unittest

from cart import total


class CartTest(unittest.TestCase):
    def test_rounding(self):
        self.assertEqual(total([999], 5), 949)
        self.assertEqual(total([995], 15), 846)
"""
ROUNDED = "def total(prices, percent_off=0):\n    return (sum(prices) * (100 - percent_off) + 50) // 100\n"
NOISY = ROUNDED.replace("    return", '    print("prices:", prices)\n    return')
SHIPPING = "def shipping(total):\n    return 0 if total >= 5000 else 495\n"


def done(summary, message):
    return {"tool": "report", "args": {"verdict": "pass", "summary": summary, "message": message}}


FIXED = done("Totals round to the nearest cent.", "Round totals to the nearest cent")
# An agent works only between two commands, so what a command prints does not depend on who is quicker.
WAIT_FOR_THE_READER = 'until test -e "$HOME/go"; do sleep 0.1; done'

# What each agent does in each job, from the first command that begins with the key.
SCRIPTS = {
    "outlast init": {
        "claude-1": [
            shell("make test"),
            {"say": "The total is a cent short, because // rounds down."},
            note("decision", "Add 50 before dividing, to stay in whole cents."),
            {"error": "You have reached your usage limit."},
        ],
        "codex-1": [{"expect": "Add 50 before dividing"}, {"write": "cart.py", "content": NOISY}, FIXED],
        "codex-2": [
            {"tool": "ask", "args": {"question": "From what total is shipping free?"}},
            shell(WAIT_FOR_THE_READER),
            {"write": "shipping.py", "content": SHIPPING},
            done("Shipping is 495 cents, and free from $50.", "Charge for shipping below $50"),
        ],
        "codex-3": [
            {"expect": "free from $50"},
            shell("echo 'Shipping is free from $50.' >> README"),
            done("The README gives the rule.", "Document shipping"),
        ],
    },
    "outlast tell": {
        "codex-1": [{"expect": "Left over from debugging"}, {"write": "cart.py", "content": ROUNDED}, FIXED]
    },
}

# What differs from one run to the next: ids of commits, durations, the clock and the size of a brief.
VARYING = re.compile(r"\b[0-9a-f]{8}\b|\b(\d[\d.]*[smh] ?)+\b|(?<=till ).*?\d:\d\d|[\d,]+ bytes")


def transcript():
    """Each command on the page, with the output below it."""
    blocks = "".join(re.findall(r"(?ms)^```console\n(.*?)^```$", PAGE.read_text()))
    return re.findall(r"(?ms)^\$ ([^\n]*)\n(.*?)(?=^\$ |\Z)", blocks)


def comparable(text):
    return [VARYING.sub("…", " ".join(line.split())) for line in text.splitlines()]


def all_have_stopped(user):
    with user.client.snapshot() as now:
        jobs = now.jobs()
    asking = {job.id for job in jobs if job.status == "waiting_on_input"}
    measured = {job.id for job in jobs if job.status == "completed" and job.added}
    return all(job.id in asking | measured or job.at_limit or asking & set(job.after) for job in jobs)


def test_the_walkthrough_prints_what_the_page_shows(user):
    user.identify()
    user.commit({"cart.py": CART, "test_cart.py": TEST, "Makefile": "test:\n\tpython -m unittest\n"})
    user.repo = user.repo.rename(user.folder / "shop")
    for name in ("claude", "codex"):
        play = f"{sys.executable} -m outlast.adapters.scripted {user.folder}/{name}-$OUTLAST_JOB.json"
        user.agent(name, adapter="acp", command=["sh", "-c", f"{WAIT_FOR_THE_READER}; exec {play}"])
    go = Path(user.env["HOME"]) / "go"

    for command, shown in transcript():
        words = shlex.split(command)
        for name, steps in SCRIPTS.get(" ".join(words[:2]), {}).items():
            replace_text(user.folder / f"{name}.json", json.dumps(steps))
        go.unlink(missing_ok=True)
        printed = subprocess.check_output(
            words, cwd=user.repo, env=user.env, input="", stderr=subprocess.STDOUT, text=True
        )
        assert comparable(printed.replace(str(user.folder), "~")) == comparable(shown), command
        go.touch()
        until(lambda: all_have_stopped(user), f"the jobs to stop after `{command}`")

    assert (user.repo / "cart.py").read_text() == ROUNDED
    assert (user.repo / "shipping.py").read_text() == SHIPPING
