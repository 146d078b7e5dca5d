"""The installed program in a real terminal."""

import shlex
import shutil
import subprocess

import pytest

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

    def sees(self, *texts):
        try:
            until(lambda: all(map(self.tmux("capture-pane", "-p").__contains__, texts)), texts)
        except AssertionError as error:
            error.add_note(self.tmux("capture-pane", "-p"))
            raise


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
    terminal.open()
    terminal.sees("No jobs yet.")
    terminal.press("n")
    terminal.sees("New job in repo", "not installed")
    terminal.press("Do the", "Enter", "work", "Tab", "Tab", "test -e new.txt", "Enter")
    terminal.sees("RUNNING", "echo half", "running  ")

    terminal.press("q")
    terminal.sees("Detached. 1 job goes on.", "exit 0.")
    terminal.open()
    terminal.sees("* executing", "echo half")

    until((user.worktree(1) / "undone.txt").exists)
    terminal.press("x")
    terminal.sees("Kill job 1")
    terminal.press("y")
    terminal.sees("= paused", "+half", "r resume")

    step = user.step(1, title="kept.txt")["step"]
    terminal.press("Enter", "Home", *["Down"] * step)
    terminal.sees(f"s swap at {step}", "+first")
    terminal.press("s")
    terminal.sees(f"Swap job 1 at step {step}", "has the job now")
    terminal.press("Tab", "Tab", "Keep it short", "C-s")
    terminal.sees("swap a → b", "running  ", "following")

    user.crash()
    terminal.sees("! interrupted", "NEEDS YOU")
    user.open_gate("b")
    terminal.press("r")
    terminal.sees("+ completed", "verify: passed")
    assert user.files(1) == {"kept.txt": "first\n", "new.txt": "second\n"}
    assert user.show(1)["goal"] == "Do the\nwork"
    assert "Keep it short" in user.prompts("b")[0]


def test_a_quit_does_not_wait_for_a_command_in_flight(user, terminal):
    user.scripted("a", shell(user.gate()))
    user.step(start(user, "a"), status="running")
    terminal.open()
    terminal.sees("* executing")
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
    terminal.press("q")
    terminal.sees("The demo is thrown away", "exit 0.")
