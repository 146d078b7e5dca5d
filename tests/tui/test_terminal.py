"""The installed program in a real terminal."""

import json
import re
import shlex
import shutil
import subprocess

import pytest

from ..support import model as m
from ..support.user import PROGRAM, report, shell, until
from .viewer import is_pausing, start, write


class Terminal:
    """A tmux server of the test's own, with one shell."""

    def __init__(self, user):
        self.user = user
        self.tmux("new-session", "-d", "-x", "140", "-y", "40", "-c", user.repo, "sh")

    def tmux(self, *args):
        # A relative path, because a socket's whole path may be too long.
        command = [shutil.which("tmux"), "-u", "-f", "/dev/null", "-S", "tmux.sock", *args]
        options = {"cwd": self.user.folder, "env": self.user.env, "text": True}
        return subprocess.check_output(command, **options)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def open(self, *args):
        self.press(f"clear; {shlex.join([PROGRAM, *args])}; echo exit $?.", "Enter")

    def text(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def about(self, variable):
        return self.tmux("display-message", "-p", f"#{{{variable}}}").strip()

    def sees(self, *texts):
        try:
            until(lambda: all(map(self.text().__contains__, texts)), texts)
        except AssertionError as error:
            error.add_note(self.text())
            raise

    def loses(self, text):
        until(lambda: text not in self.text(), f"{text} to go")

    def comment(self, place, text, *, after):
        self.press(after, "c")
        self.sees(f"Comment on {place}")
        self.press(text, "Enter")
        self.loses("Comment on")
        self.sees(f": {text}")


@pytest.fixture
def terminal(user):
    if not shutil.which("tmux"):
        pytest.skip("tmux is not installed: install it to test the screen in a real terminal")
    terminal = Terminal(user)
    yield terminal
    terminal.tmux("kill-server")


def test_the_whole_story(user, terminal):
    user.scripted("a", write("kept.txt", "first\n"), shell(f"echo half > undone.txt; {user.gate('a')}"))
    user.scripted("b", shell(user.gate("b")), write("new.txt", "second\n"), report())
    user.configure(checks=["test -e new.txt"])
    terminal.open()
    terminal.press("1", "End")  # typed ahead, before there is a screen
    terminal.sees("No jobs yet.")
    terminal.press("n")
    terminal.sees("New job in repo", "not installed", "test -e new.txt")
    terminal.press("Do the", "C-j", "work", "Enter")
    terminal.sees("RUNNING", "echo half", " running ")
    until(lambda: terminal.about("pane_title") == "outlast: 1 running")

    terminal.loses("New job in repo")
    terminal.press("q")
    terminal.sees("Detached. 1 job goes on.", "exit 0.")
    assert "outlast" not in terminal.about("pane_title")
    terminal.open()
    terminal.sees("* executing", "echo half")

    until((user.worktree(1) / "undone.txt").exists)
    terminal.press("x")
    terminal.sees("Kill job 1")
    terminal.press("y")
    terminal.loses("Kill job 1")
    terminal.sees("= paused", "r resume")

    step = user.step(1, title="kept.txt")["step"]
    terminal.press("Left")
    terminal.sees("[Trace]", "+half")
    terminal.press("Home", *["Down"] * step)
    terminal.sees(f"s swap at {step}", "+first")
    terminal.press("s")
    terminal.sees(f"Swap job 1 at step {step}", "current")
    terminal.press("Tab", "Tab", "Keep it short", "C-s")
    terminal.sees("swap a → b", "running  ", "following")

    terminal.press("t")
    terminal.sees("Take over job 1")
    terminal.press("Right", "C-s")
    until(lambda: is_pausing(user, 1))
    user.open_gate("b")
    terminal.loses("[Trace]")
    terminal.press("echo mine > mine.txt; echo $((6 * 7)); sleep 600", "Enter")
    terminal.sees("42")
    until(lambda: terminal.about("pane_current_command") == "sleep")
    terminal.press("C-c")  # it ends the sleep, and neither the shell nor the screen
    terminal.press("exit 0", "Enter")
    terminal.sees("= paused", "Your edits to 1 file are step", "mine.txt changed")

    (user.folder / "b").unlink()
    terminal.press("r")
    terminal.sees("* executing", "running  ")
    user.crash()
    terminal.sees("! interrupted", "R resumes all")
    user.open_gate("b")
    terminal.press("r")
    terminal.sees("+ to review", "verify: passed")
    assert user.files(1) == {"kept.txt": "first\n", "new.txt": "second\n", "mine.txt": "mine\n"}
    assert user.show(1)["goal"] == "Do the\nwork"
    assert "Keep it short" in user.prompts("b")[0]


def test_no_color_draws_no_colour_and_a_quit_does_not_wait_for_a_command(user, terminal):
    user.scripted("a", shell(user.gate()))
    user.step(start(user, "a"), status="running")
    terminal.press("export NO_COLOR=1", "Enter")
    terminal.open()
    terminal.sees("* executing", "[Talk]", "▌")
    assert not re.search(r"\x1b\[(\d+;)*([34][0-8]|9\d|10\d)[;m]", terminal.text("-e"))
    terminal.press("p")
    terminal.sees("pause job 1…")
    until(lambda: is_pausing(user, 1))
    terminal.press("q")
    terminal.sees("No answer yet to 'pause job 1'", "exit 0.")
    user.open_gate()
    user.ends(1, "paused")


def test_the_demo_says_what_is_scripted_and_that_it_is_thrown_away(terminal):
    terminal.open("demo")
    terminal.sees("the agents are scripted", "Try x to kill", "python -m unittest")
    terminal.sees("Asks to run: git commit")
    terminal.press("i")
    terminal.sees("Wants to run", "git push origin HEAD")
    terminal.press("y")
    terminal.sees("approved")
    terminal.press("i")
    terminal.sees("3 to review")
    terminal.press("q")
    terminal.sees("The demo is thrown away", "exit 0.")


def test_takeover_opens_claude_codes_own_interface_on_the_jobs_conversation(user, model, terminal):
    model.play(
        "claude", m.say("The slice is off by one.") + m.mcp("report", verdict="halt", summary="Over to you.")
    )
    job = user.ends(start(user, "claude"), "blocked")["id"]
    trusted = {str(user.worktree(job)): {"hasTrustDialogAccepted": True}}
    settled = {"hasCompletedOnboarding": True, "projects": trusted}
    (user.folder / "home/.claude.json").write_text(json.dumps(settled))

    model.play("claude", m.say("I remember the slice."))
    terminal.open("takeover", str(job))
    terminal.sees("The slice is off by one.")
    terminal.press("What was it?")
    terminal.sees("What was it?")
    terminal.press("Enter")
    terminal.sees("I remember the slice.")
    (user.worktree(job) / "mine.txt").write_text("mine\n")
    terminal.press("/exit")
    terminal.sees("/exit")
    terminal.press("Enter")
    terminal.sees("Your edits to 1 file are step", "exit 0.")


def test_a_question_two_rounds_of_review_a_drop_and_a_landing_with_claude_code(user, model, terminal):
    def finish(summary):
        return m.mcp("report", verdict="pass", summary=summary, message="Add batches"), m.say("Done.")

    user.identify()
    prices = "".join(f"PRICE_{number} = {number}\n" for number in range(1, 31))
    user.commit({"prices.py": prices})
    options = [{"label": label, "description": f"{label}."} for label in ("Raise", "Its own batch")]
    question = {
        "question": "An item is too big?",
        "header": "Limit",
        "multiSelect": False,
        "options": options,
    }
    model.play(
        "claude",
        m.call(claude=("AskUserQuestion", {"questions": [question]})),
        m.write("batch.py", 'def batch(items):\n    print("DEBUG")\n    return [items]\n'),
        m.shell("sed -i 's/= 2$/= 200/; s/= 29$/= 290/' prices.py"),
        *finish("Added."),
    )
    job = start(user, "claude", "Add batches", checks=("python batch.py",))
    terminal.open()
    terminal.sees("claude asks", "An item is too big?")  # the step alone can be drawn before its request
    terminal.press("Enter")
    terminal.sees("[Talk]", "2 Its own batch")
    terminal.sees("Enter send")
    terminal.press("2", "Enter")
    until(lambda: user.show(job)["requests"][0]["answer"] == "Its own batch")
    user.ends(job)
    assert "Its own batch" in model.heard("claude", 1)

    terminal.sees("checks passed", "Enter send")
    terminal.press("Escape")
    terminal.loses("Enter send")
    terminal.press("d")
    terminal.sees("0 of 2 viewed", "▌   1 + def batch(items):")
    terminal.comment("batch.py:2", "Remove this", after="j")
    terminal.comment("batch.py:1-3", "Give it a docstring", after="kvjj")
    model.play("claude", m.shell("""sed -i 's/print.*/"Batches."/' batch.py"""), *finish("Mended."))
    terminal.press("S")
    terminal.sees("round 2", "[since my review]", '2 +     "Batches."', "└ you, sent: Remove this")
    assert "prices.py" not in terminal.text()
    heard = model.heard("claude")
    assert 'batch.py:2\n```\n    print("DEBUG")\n```\nRemove this' in heard
    assert "    return [items]\n```\nGive it a docstring" in heard

    terminal.comment("batch.py:2", "Say more", after="j")
    model.play("claude", m.shell("sed -i 's/Batches./One batch of all./' batch.py"), *finish("Said."))
    terminal.press("S")
    terminal.sees("round 3", "[since my review]", "One batch of all.", "└ you, sent: Say more")
    assert 'batch.py:2\n```\n    "Batches."\n```\nSay more' in model.heard("claude")

    terminal.press("d", "}", "]")
    terminal.sees("▌  29 - PRICE_29 = 29")
    terminal.press("X")
    terminal.sees("Line 29 of prices.py will be put back")
    terminal.press("y")
    terminal.sees("0 of 2 viewed · +4 -1")  # the hunk is dropped, and not just hidden by the dialog
    user.ends(job)
    terminal.sees("checks passed", "L land")

    terminal.press("L")
    terminal.sees("Land on main with this message", "PRICE_2 = 200")
    terminal.press("feat: ", "C-s")
    terminal.sees("Landed on main")
    assert user.git("log", "-1", "--format=%s") == "feat: Add batches"
    assert (user.repo / "prices.py").read_text() == prices.replace("= 2\n", "= 200\n")
    assert (
        user.repo / "batch.py"
    ).read_text() == 'def batch(items):\n    "One batch of all."\n    return [items]\n'
