"""What the screen makes of text, in tables."""

from types import SimpleNamespace

import pytest
from outlast.supervisor.protocol.commands import Answer, Approve, Reject, Resume, Tell
from outlast.supervisor.protocol.types import Refusal
from outlast.supervisor.system.secrets import Mask
from outlast.ui.present import colour, questions, wording
from outlast.ui.tui.actions import ACTIONS
from outlast.ui.tui.key_names import KEYS, with_keys
from outlast.ui.tui.prompt import matching
from outlast.ui.tui.talk import replies
from outlast.ui.tui.target import SelectedJob


@pytest.mark.parametrize(
    ("output", "shown"),
    [
        ("\x1b[32m.\x1b[0m", "\x1b[32m.\x1b[0m"),
        ("\x1b[01;31m\x1b[Khit\x1b[m\x1b[K", "\x1b[1;31mhit\x1b[0m"),  # grep
        ("\x1b[38;5;8mgrey\x1b(B\x1b[m", "\x1b[38;5;8mgrey\x1b[0m"),  # tput
        ("\x1b[8mhidden\x1b[5;31m", "hidden\x1b[31m"),
        ("10%\r50%\rdone\r\n", "done\r\n"),
        ("\x1b[2J\x1b[1A", r"\x1b[2J\x1b[1A"),
        ("\x1b]8;;http://a.invalid\x07link", r"\x1b]8;;http://a.invalid\x07link"),
        ("\x1b[>4;2m\x9b31m", r"\x1b[>4;2m\x9b31m"),
        ("\x1b\x1b[Kc", r"\x1bc"),
    ],
)
def test_colour_is_the_only_escape_that_is_kept(output, shown):
    assert colour.coloured(output) == shown


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        ("tests ....", "tests ...."),
        ("the key: correct ho", "the key: "),
        ("the key: \x1b[31mcorrect\x1b[0m ho", "the key: "),
        ("\x1b[31mcorrect\x1b[m horse!\n", "[masked $MY_TOKEN]\n"),
        ("ghp_abc", ""),
        (f"\x1b[32mghp_{'a' * 36}\x1b[0m\n", "[masked]\n"),
        ("ok \x1b[3", "ok "),
    ],
)
def test_live_output_never_holds_a_part_of_a_secret(printed, shown):
    assert Mask({"MY_TOKEN": "correct horse!"}).so_far(printed) == shown


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("The agent hears this on `outlast resume 3`.", "The agent hears this on r (resume)."),
        ("Run `outlast resume --all`.", "Press R (resume all)."),
        ("`outlast show 3` lists them.", "the Trace view lists them."),
        ("Run `outlast doctor`.", "Run `outlast doctor`."),
    ],
)
def test_advice_names_keys(message, shown):
    assert with_keys(message) == shown


def test_each_key_in_advice_is_an_action():
    assert set(KEYS.values()) <= {action.key for action in ACTIONS.values()}


def asking(about, *options, text="Which?"):
    kind = {"call": "permission", "gate": "gate"}.get(about, "question")
    return SimpleNamespace(id=7, kind=kind, about=about, options=options, text=text)


@pytest.mark.parametrize(
    ("status", "waiting", "typed", "command"),
    [
        ("executing", None, "yes", Tell(job=1, text="yes")),
        ("completed", None, "yes", Tell(job=1, text="yes")),
        ("paused", None, "Go on", Resume(job=1, message="Go on")),
        ("waiting_on_input", asking("call"), "Use a dry run", Reject(request=7, text="Use a dry run")),
        ("waiting_on_input", asking("call"), "yes, but dry", Reject(request=7, text="yes, but dry")),
        ("waiting_on_input", asking("call"), "Yes.", Approve(request=7)),
        ("waiting_on_input", asking("call"), "", Reject(request=7)),
        ("waiting_on_input", asking("gate"), "no", Reject(request=7)),
        ("waiting_on_input", asking("question", "Red", "Blue"), "2", Answer(request=7, text="Blue")),
        ("waiting_on_input", asking("question", "Red", "Blue"), "3", Answer(request=7, text="3")),
        ("waiting_on_input", asking("question", "2", "4"), "2", Answer(request=7, text="2")),
    ],
)
def test_what_a_reply_does(status, waiting, typed, command):
    job = SimpleNamespace(id=1, status=status, can={"resume"})
    assert replies.command(SelectedJob(job, request=waiting), typed) == command


def test_an_empty_reply_is_no_answer():
    with pytest.raises(Refusal, match="empty"):
        replies.command(SelectedJob(SimpleNamespace(id=1), request=asking("question")), " \n")


def test_an_options_meaning_moves_from_the_question_to_the_option():
    request = asking("question", "Red", "Blue", text="Red: or not?\nBlue: calm")
    assert questions.parts(request) == ("Red: or not?", [("Red", ""), ("Blue", "calm")])


@pytest.mark.parametrize(
    ("tool", "title", "files", "said"),
    [
        ("shell", "make", ["out/a.o"], "out/a.o"),
        ("shell", "make", ["a.o", "b.o", "c.o"], "a.o and 2 more"),
        ("edit", "a.py", ["a.py"], "1 file"),
    ],
)
def test_a_step_says_which_files_it_changed(tool, title, files, said):
    facts = {"kind": "tool", "status": "ok", "seconds": None, "shared": False, "undone": False}
    assert wording.outcome(SimpleNamespace(tool=tool, title=title, files=files, **facts)) == said


def test_a_files_own_name_counts_before_its_folders():
    assert matching(["token/a.py", "auth/Token.py", "b.py"], "tok") == ["auth/Token.py", "token/a.py"]
