"""Talking with a job, against a real supervisor."""

import asyncio
from contextlib import asynccontextmanager, nullcontext

import pytest
from outlast.ui.tui.talk.view import SEEN
from textual.events import Paste

from ..support import model as m
from ..support.user import report, shell
from .viewer import start, watching, write


def answers(user, job):
    return [(each["state"], each["answer"] or None) for each in user.show(job)["requests"]]


async def test_yes_under_a_finished_jobs_question_is_a_reply_or_nothing(user):
    user.scripted("a", shell("mv README TOLD"), {"say": "Shall I add tests?"}, report())
    user.scripted("b", report())
    job = user.ends(start(user, "a"))["id"]
    async with watching(user) as viewer:
        await viewer.sees("[Review]")
        await viewer.type("yes")  # in the list
        await viewer.sees("Swap job 1", "current")
        await viewer.press("enter")
        await viewer.sees("Ctrl+S sends this")
        await viewer.press("escape", "left")
        await viewer.sees("[Talk]", "Shall I add tests?", "This reopens the job.")
        await viewer.sees("  TOLD", within="Transcript")  # a rename is one file, and not "README and 1 more"
        assert not any(
            word in viewer.text(viewer.transcript) for word in ("starts implement", "passed", "brief")
        )
        viewer.burst(*"yes", "enter")
        await viewer.sees("you      yes")
        await viewer.until(lambda: len(user.prompts("a")) == 2)
        await viewer.status("to review")
        await viewer.sees("[Talk]")  # the view does not change under a reader
    assert ("yes" in user.prompts("a")[1], user.show(job)["agent"], user.prompts("b")) == (True, "a", [])


async def test_permissions_are_decided_in_place_and_never_unseen(user):
    user.configure(rules={"ask": ["touch *"]})
    calls = [shell(f"touch {name}") for name in ("one", "two", "three")]
    user.scripted("a", *calls, shell(user.gate()), shell("touch four"), report())
    job = start(user, "a")
    async with watching(user) as viewer:

        async def asked(command):
            await viewer.sees("a asks to run", f"│ {command}", "y approve", within="Transcript")
            await asyncio.sleep(SEEN)

        await asked("touch one")
        viewer.burst("y", "y")  # from the list
        await asked("touch two")
        await viewer.press("m", *"Not that", "enter")
        await asked("touch three")
        await viewer.press("escape", "n", "enter")
        await viewer.sees("until test", "approved", "Not that", within=viewer.transcript)
        assert viewer.text(viewer.transcript).count("you      rejected") == 2

        await viewer.type("yes")  # meant for the agent, and begun before it asks
        user.open_gate()
        await asked("touch four")
        await viewer.press("enter")
        await viewer.sees("A request waits.")
    assert answers(user, job) == [
        ("approved", None),
        ("rejected", "Not that"),
        ("rejected", None),
        ("pending", None),
    ]
    assert user.files(job) == {"one": ""}


async def test_a_question_that_arrives_in_view_leaves_the_keys_as_they_were(user):
    user.scripted("a", shell(user.gate()), {"tool": "ask", "args": {"question": "Which colour?"}}, report())
    job = start(user, "a")
    async with watching(user) as viewer:
        await viewer.sees("until test", within="Transcript")
        await viewer.press("enter")
        user.open_gate()
        await viewer.sees("a asks", "Which colour?", within="Transcript")
        viewer.burst("m", *"red", "enter")
        await viewer.sees("you      red", within="Transcript")
    assert answers(user, job) == [("answered", "red")]


async def test_outlasts_own_question_stays_its_own_once_answered(user):
    user.scripted("a", {"say": "All done!"}, {"end": True}, {"say": "Really."})
    assert user.request(start(user, "a"))["about"] == "no_result"
    async with watching(user) as viewer:
        await viewer.sees("Outlast asks", within="Transcript")
        user.scripted("a", shell(user.gate()))
        viewer.burst("m", *"Go on", "enter")
        await viewer.sees("Outlast  asked", "you      Go on", within="Transcript")


async def test_claude_codes_question_has_numbered_choices_and_is_shown_once(user, model):
    options = [{"label": "Raise", "description": "Fail loudly"}, {"label": "Drop it", "description": "Go on"}]
    question = {"question": "What then?", "header": "Limit", "options": options, "multiSelect": False}
    ask = m.call(claude=("AskUserQuestion", {"questions": [question]}))
    model.play("claude", ask, m.mcp("report", verdict="pass", summary="Dropped."))
    job = start(user, "claude")
    async with watching(user) as viewer:
        await viewer.sees("claude asks", "1 Raise  Fail loudly", "2 Drop it  Go on")
        assert viewer.text(viewer.transcript).count("What then?") == 1
        await viewer.press("enter", "2", "enter")
        await viewer.sees("claude   asked: What then?", "you      Drop it", "Dropped.")
        assert viewer.text(viewer.transcript).count("What then?") == 1
        assert "AskUserQuestion" not in viewer.text(viewer.transcript)
    assert answers(user, job) == [("answered", "Drop it")]


async def test_output_is_live_in_colour_and_masked(user):
    user.env["MY_TOKEN"] = "correct-horse-42"
    prints = r"printf '\033[31m%s\033[0m \033[2J %s\n' {} $MY_TOKEN; {}"
    user.configure(setup=prints.format("SET$((1+1))", user.gate("setup")))
    user.scripted(
        "a", shell(prints.format("CALL$((1+1))", user.gate("call"))), write("a.txt", "1\n"), report()
    )
    job = start(user, "a", checks=(prints.format("CHECK$((1+1))", user.gate("check")),))
    async with watching(user) as viewer:
        for word, gate in (("SET2", "setup"), ("CALL2", "call"), ("CHECK2", "check")):
            await viewer.sees(rf"│ {word} \x1b[2J [masked $MY_TOKEN]", within="Transcript")
            red, green, _ = viewer.colour(word, viewer.transcript).get_truecolor()
            assert red > 1.5 * green
            assert "correct-horse" not in user.home.live(job).read_text()
            if gate == "check":
                await viewer.open("trace")
                await viewer.sees(rf"{word} \x1b[2J [masked", within=viewer.detail)
            user.open_gate(gate)
        await viewer.status("to review")
    step = user.step(job, tool="shell")["step"]
    assert "\x1b[31mCALL2\x1b[0m \\x1b[2J" in user.typing("", "trace", job, step)[1]
    assert "\nCALL2 \\x1b[2J" in user.text("trace", job, step)


@asynccontextmanager
async def drafting_before_a_new_secret(user, text):
    """Type the text into the reply box, and only then give the checkout a .env. Gives the viewer and the draft."""
    user.scripted("a", shell(user.gate()), report())
    job = start(user, "a")
    draft = user.home.drafts / f"job-{job}.md"
    async with watching(user) as viewer:
        await viewer.sees("until test")
        await viewer.press("m", *text)
        await viewer.until(lambda: draft.exists() and draft.read_text() == text)
        (user.repo / ".env").write_text("SHOP_KEY=Hb3Nw8Ks5Yc1\n")
        yield viewer, draft


async def test_a_secret_that_is_pasted_from_a_new_env_file_is_masked_in_the_draft(user):
    async with drafting_before_a_new_secret(user, "Use ") as (viewer, draft):
        viewer.app.post_message(Paste("Hb3Nw8Ks5Yc1"))
        await viewer.until(lambda: draft.read_text() != "Use ")
    assert draft.read_text() == "Use [masked $SHOP_KEY]"


async def test_such_a_secret_is_masked_when_it_replaces_a_longer_selection(user):
    async with drafting_before_a_new_secret(user, "The key goes here") as (viewer, draft):
        await viewer.press("shift+home")
        viewer.app.post_message(Paste("Hb3Nw8Ks5Yc1"))
        await viewer.until(lambda: draft.read_text() != "The key goes here")
    assert draft.read_text() == "[masked $SHOP_KEY]"


@pytest.mark.parametrize("ending", ["pause", "quit"])
async def test_such_a_secret_is_masked_when_it_is_typed_key_by_key(user, ending, monkeypatch):
    if ending == "quit":
        monkeypatch.setattr("outlast.ui.tui.prompt.PAUSE", 3600)
    async with drafting_before_a_new_secret(user, "Use ") as (viewer, draft):
        await viewer.press(*"Hb3Nw8Ks5Yc1")
        if ending == "pause":
            await viewer.until(lambda: draft.read_text() == "Use [masked $SHOP_KEY]")
    assert draft.read_text() == "Use [masked $SHOP_KEY]"


async def test_the_box_has_a_draft_files_an_editor_a_history_and_interrupts(user):
    user.commit({"src/token.py": ""})
    user.env["EDITOR"] = "printf '\\r\\nfrom the editor\\r\\n' >>"
    user.scripted("a", shell(user.gate()), report())
    job = start(user, "a")
    async with watching(user) as viewer:
        await viewer.sees("until test")
        await viewer.press("m", *"See @tok")
        await viewer.sees("▌src/token.py")
        await viewer.press("tab", "ctrl+j", *"quit x?", "escape")  # each letter is a key of the main screen
        viewer.burst("q")
        await viewer.until(lambda: viewer.app.return_code == 0)

    async with watching(user) as viewer:
        viewer.app.suspend = nullcontext  # there is no terminal to hand over
        await viewer.sees("See src/token.py", "quit x?", "m to reply")
        await viewer.press("m", "ctrl+g")
        await viewer.sees("from the editor")
        await viewer.press("ctrl+x")
        await viewer.sees("interrupted", "you      See src/token.py", within=viewer.transcript)
        await viewer.until(lambda: len(user.prompts("a")) == 2)
        await viewer.back()
        message = "See src/token.py \nquit x?\nfrom the editor"
        assert (viewer.talk.box.text, list(user.home.drafts.iterdir())) == ("", [])
        assert [note["text"] for note in user.show(job)["notes"]] == [message]
        assert "from the editor" in user.prompts("a")[1]

        await viewer.press(*"Draft", "up")
        await viewer.until(lambda: viewer.talk.box.text == message)
        await viewer.press("down")
        assert viewer.talk.box.text == "Draft"


async def test_an_agents_last_output_is_in_view_when_it_dies(user):
    user.configure(limits={"retries": 0})
    user.agent(
        "a", adapter="acp", command=["sh", "-c", "echo FATAL: heap $((6 * 7)); echo core >&2; exit 134"]
    )
    start(user, "a")
    async with watching(user) as viewer:
        await viewer.sees(
            "│ FATAL: heap 42", "code 134): core", "r (resume) tries again", within="Transcript"
        )


async def test_a_row_is_a_step_that_opens_is_copied_and_is_rewound_to(user):
    user.scripted("a", write("a.txt", "one\n"), shell("echo $((6 * 7)); echo 2 > b.txt"), shell(user.gate()))
    job = start(user, "a")
    async with watching(user) as viewer:
        await viewer.sees("until test", "b.txt  +1 -0")
        await viewer.press("enter", "up", "up", "enter")
        await viewer.sees("│ 42", "+2", within=viewer.transcript)
        for key, copied in (("y", "echo $((6 * 7)); echo 2 > b.txt"), ("Y", "42")):
            await viewer.press(key)
            await viewer.until(lambda copied=copied: viewer.app.clipboard == copied)
        await viewer.press("up")
        step = user.step(job, title="a.txt")["step"]
        await viewer.sees(f"s swap at {step}")
        await viewer.press("w")
        await viewer.sees("deleted   b.txt")
        await viewer.press("y")
        await viewer.sees(f"rewind to step {step}", "undone", within="Transcript")
    assert user.files(job) == {"a.txt": "one\n"}
