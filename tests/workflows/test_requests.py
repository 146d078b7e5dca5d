"""Permissions and questions: held, left for days, refused, and never the agent's own to settle."""

import json

import pytest

from ..support.user import PROGRAM, report, shell, until


@pytest.fixture
def deploy(user):
    """A command that the rules ask about, and a count of its runs."""
    log = user.folder / "deployed"
    user.configure(rules={"ask": ["deploy*"]})
    script = user.folder / "programs/deploy"
    script.parent.mkdir()
    script.write_text(f'#!/bin/sh\necho "$*" >> {log}\n')
    script.chmod(0o755)
    user.env["PATH"] += f":{script.parent}"
    return lambda: log.read_text().splitlines() if log.exists() else []


def test_a_call_is_held_until_it_is_approved_or_rejected(user, deploy):
    events = user.folder / "events"
    user.configure(notify=f"cat >> {events}")
    calls = [
        shell("echo x > work"),
        shell("deploy a"),
        shell("deploy b"),
        shell("deploy c"),
        shell("deploy c"),
    ]
    user.scripted("a", *calls, {"end": True}, {"expect": "Not on a Friday"}, report())
    job = user.run("a", "--owner", "on-call")
    first = user.request(job)
    assert [(each["id"], each["job"], each["kind"], each["text"]) for each in user("inbox")] == [
        ("r1", job, "permission", "deploy a")
    ]
    assert deploy() == []
    shown = user.text("inbox", first["id"])
    assert all(
        part in shown for part in ("deploy a", "deploy*", "1 file changed", "+x", "outlast approve r1")
    )
    user("approve", first["id"])

    second = user.request(job)
    assert "Earlier: `deploy a` done at step" in second["why"]
    user("reject", second["id"], "-m", "Not on a Friday.")
    user("approve", user.request(job)["id"], "--for", "job")
    done = user.ends(job)
    assert deploy() == ["a", "c", "c"]
    assert [(each["key"], each["state"]) for each in done["effects"]] == [
        ("deploy a", "done"),
        ("deploy c", "done"),
    ]
    assert len(done["attempts"]) == 1

    until(lambda: events.read_text().count("\n") == 4)
    told = sorted(map(json.loads, events.read_text().splitlines()), key=lambda event: event["step"])
    assert [event["event"] for event in told] == ["request"] * 3 + ["completed"]
    assert {
        "job": job,
        "owner": "on-call",
        "cause": "permission: deploy a",
        "next": "outlast inbox r1",
    }.items() <= told[0].items()

    rewound = user.attempt("rewind", job, 2)
    assert "cannot take this back: `deploy a`" in rewound.stderr
    assert "`deploy a` done at step" in user("brief", job)["text"]


@pytest.mark.parametrize("stop", ["hold", "crash", "shutdown"])
def test_a_request_waits_with_no_process_and_its_call_then_passes_once(user, deploy, stop):
    user.configure(limits={"hold": 0.1 if stop == "hold" else "1h"})
    user.scripted("a", shell("deploy a"))
    job = user.run("a")
    asked = user.request(job)
    {"hold": lambda: None, "crash": user.crash, "shutdown": lambda: user("shutdown")}[stop]()
    until(lambda: not user.processes() and not user.client.supervisor(), "everything to exit")
    assert user("show", job)["status"] == "waiting_on_input"
    assert [each["id"] for each in user("inbox")] == [asked["id"]]

    user.scripted("a", {"expect": "This call is approved"}, shell("deploy a"), shell("deploy a"))
    user("approve", asked["id"])
    again = user.request(job)
    assert again["id"] != asked["id"]
    assert deploy() == ["a"]
    user("cancel", job)
    assert user("inbox") == []


def test_an_approval_for_the_repository_and_an_unattended_job(user, deploy):
    user.scripted("a", shell("deploy a"), report())
    first = user.run("a")
    user("approve", user.request(first)["id"], "--for", "repo")
    user.ends(first)
    user("rm", first)

    user.scripted(
        "a", shell("deploy a"), shell("deploy b"), {"tool": "ask", "args": {"question": "Why?"}}, report()
    )
    user.configure(unattended=True)
    done = user.ends(user.run("a"))
    user.configure(unattended=False)
    assert deploy() == ["a", "a"]
    assert [(each["id"], each["text"], each["state"]) for each in done["requests"]] == [
        ("r2", "deploy b", "rejected"),
        ("r3", "Why?", "rejected"),
    ]

    user.home.approvals.write_text("")
    assert user.request(user.run("a"))["text"] == "deploy a"


def test_a_question_is_answered_at_once_or_in_the_next_attempt(user):
    user.plain("a", "outlast ask Which colour? > colour; outlast ask And why? > why")
    job = user.run("a")
    asked = user.request(job)
    assert (asked["kind"], asked["text"]) == ("question", "Which colour?")
    assert "approved once" in user.refused("approve", asked["id"], "--for", "job")
    user("answer", asked["id"], "[b]Blue")
    second = user.request(job)
    assert user("kill", job)["status"] == "paused"
    user.plain(
        "a", 'grep -o "And why.*" "$OUTLAST_BRIEF" > why; grep -c "answer.*Blue" "$OUTLAST_BRIEF" >> why'
    )
    assert user("tell", job, "It is calm.")["requests"][-1] | {"answered_step": None} == second | {
        "state": "answered",
        "author": user.show(job)["owner"],
        "answer": "It is calm.",
        "scope": "once",
    }
    user("resume", job)
    user.ends(job)
    assert user.files(job) == {"colour": "[b]Blue\n", "why": 'And why?" The answer: It is calm.\n1\n'}


# Asks each question over one connection, so that they arrive in order, and prints the replies.
ASK_IN_ORDER = """\
import json, os, sys
from outlast.supervisor.system import sockets
link = sockets.connect(os.environ["OUTLAST_SOCKET"]).makefile("rw")
for question in sys.argv[1:]:
    call = {"name": "ask", "arguments": {"question": question}}
    print(json.dumps({"id": question, "method": "tools/call", "params": call}), file=link, flush=True)
for _ in sys.argv[1:]:
    reply = json.loads(link.readline())
    print(reply["id"], reply["result"]["content"][0]["text"])
"""


def test_an_asker_that_gave_up_and_asks_again_is_not_listed_twice(user):
    first = f"outlast ask Well? & {user.gate()}; kill $!; wait"
    (user.folder / "ask.py").write_text(ASK_IN_ORDER)
    user.plain("a", f"{first}; python {user.folder}/ask.py Well? Sure? | sort > answers")
    job = user.run("a")
    user.request(job)
    user.open_gate()
    until(lambda: len(user.show(job)["requests"]) > 1)
    user("answer", "r2", "Quite")
    user("answer", "r1", "Yes")
    assert [each["text"] for each in user.ends(job)["requests"]] == ["Well?", "Sure?"]
    assert user.files(job) == {"answers": "Sure? Quite\nWell? Yes\n"}


@pytest.mark.parametrize("checks", [(), ("--check", "true")])
def test_an_answer_that_comes_after_the_agent_has_finished_reaches_it(user, checks):
    asking = f"outlast ask Which? & {user.gate()}; touch work"
    user.plain("a", f'grep -o Blue "$OUTLAST_BRIEF" > /dev/null && echo Blue > work || {{ {asking}; }}')
    job = user.run("a", *checks)
    user.request(job)
    user.open_gate()
    until(lambda: user.show(job)["attempts"][0]["outcome"] == "passed")
    user("answer", user.request(job)["id"], "Blue")
    user.ends(job)
    assert user.files(job) == {"work": "Blue\n"}


@pytest.mark.parametrize(("mode", "where"), [("auto", "a job"), ("off", "job 1")])
def test_an_agent_cannot_answer_its_own_request(user, mode, where):
    """The sandbox masks the supervisor's socket. Without it, the supervisor sees who is calling."""
    user.configure(sandbox={"mode": mode})
    bare = f"env -i OUTLAST_HOME={user.home.state} setsid {PROGRAM}"
    user.plain(
        "a",
        f"outlast ask May I? > answer & {user.gate()}; "
        f"{{ outlast approve 1; {bare} answer 1 yes; {bare} tell 1 yes; {bare} amend 1 --owner me; }} 2> errors; "
        f"touch {user.folder}/tried; wait",
    )
    job = user.run("a")
    user.request(job)
    user.open_gate()
    until((user.folder / "tried").exists)
    assert user.files(job)["errors"].count(f"is for people, and this comes from inside {where}") == 4
    user("reject", 1, "-m", "Never.")
    user.ends(job)
    assert user.files(job)["answer"] == "No. Never.\n"


def test_a_swap_withdraws_what_the_last_agent_asked(user, deploy):
    user.scripted("a", shell("deploy a"))
    user.plain("b", "touch work")
    job = user.run("a")
    asked = user.request(job)
    user("swap", job, "b")
    user.ends(job)
    assert "was withdrawn already" in user.refused("approve", asked["id"])
    assert "no request r7" in user.refused("approve", 7)
    assert deploy() == []
