"""`ls` and `inbox`: the groups, the graph, the plain words, and the names of requests."""

from dataclasses import fields
from types import SimpleNamespace

import pytest
from outlast.supervisor.client import request_names
from outlast.supervisor.core import attempts, landing, sync
from outlast.supervisor.protocol.commands import Land
from outlast.supervisor.protocol.types import Refusal
from outlast.supervisor.protocol.views import JobView
from outlast.supervisor.store import change_sizes
from outlast.ui.present import groups, states

from ..core.histories import PASSED, attempt, job_after
from ..core.histories import start as start_attempt
from ..support.user import note, report, shell, until
from ..tui.viewer import start

GATE = SimpleNamespace(id=4, kind="gate", text="Is it right?")
BLANK = dict.fromkeys(each.name for each in fields(JobView)) | dict.fromkeys(
    ("after", "parts", "stale", "overlaps", "waits_for"), ()
)


def view(number=1, status="waiting", **facts):
    return JobView(**BLANK | {"id": number, "status": status, "agent": "claude"} | facts)


@pytest.mark.parametrize(
    ("job", "group", "words", "command"),
    [
        (view(status="waiting_on_input", request=GATE), "NEEDS YOU", "gate", "outlast inbox r4"),
        (view(status="executing", request=GATE), "NEEDS YOU", "executing", "outlast inbox r4"),
        (view(status="blocked", fix="outlast tell 1 TEXT"), "NEEDS YOU", "blocked", "outlast tell 1 TEXT"),
        (view(status="interrupted"), "NEEDS YOU", "interrupted", "outlast resume 1"),
        (view(status="paused"), "PAUSED", "paused", ""),
        (view(status="paused", request=GATE), "PAUSED", "paused", "outlast inbox r4"),
        (view(wake_at=9e9, at_limit=True), "RUNNING", "limit till", "outlast swap 1 AGENT"),
        (view(wake_at=9e9), "RUNNING", "waits till", ""),
        (view(waits_for=(2, 3, 4, 5, 6)), "RUNNING", "waits for 2,3,4 +2", ""),
        (view(in_line=True, queue_place=2), "RUNNING", "lands, place 2", ""),
        (view(status="completed", files=2), "TO REVIEW", "to review", ""),
        (view(status="completed", files=None), "TO REVIEW", "to review", ""),
        (view(status="completed", files=2, stale=(2,)), "TO REVIEW", "to review", "outlast sync 1"),
        (view(status="completed", files=2, bounced=True), "TO REVIEW", "bounced", "outlast land 1"),
        (view(status="completed", files=0), "TO REVIEW", "no change", ""),
        (view(status="completed", files=0, read_only=True), "TO REVIEW", "answered", ""),
        (view(status="completed", files=2, pr_url="u"), "TO REVIEW", "pull request", ""),
        (view(status="completed", files=2, part_of=7), "DONE", "done", ""),
        (view(status="completed", landed="c"), "DONE", "landed", ""),
        (view(status="reverted"), "DONE", "reverted", ""),
    ],
)
def test_who_must_act_and_what_the_state_is_called(job, group, words, command):
    assert (groups.group(job), states.next_command(job)) == (group, command)
    assert states.state(job).words.startswith(words)


def test_a_reviewer_that_asks_for_changes_has_not_failed():
    job = job_after(attempt(PASSED), start_attempt, workflow="reviewed")
    ended = attempts.judge(job, attempts.Turn("fail", "A bug."), attempts.StageChanges()).ended
    assert attempts.end(job, ended)[0].title == "first on review: asks for changes. first found: A bug."


def test_a_job_has_bounced_from_a_landing_that_is_given_up_until_the_next_begins():
    def land(job):
        return landing.land(job, Land(job=1), "A message", "tree", landing.InLine(1))

    def refuse(job):
        return landing.refuse(job, "Why")

    done = [attempt(PASSED), attempt(PASSED)]
    histories = [[], [lambda job: sync.begin(job, None), refuse], [land, refuse], [land, refuse, land]]
    assert [job_after(*done, *moves).bounced for moves in histories] == [False, False, True, False]


def drawn(*jobs):
    return {
        name: [
            " ".join([f"{each.branch}{each.job.id}", *states.links(each.job, each.under)]) for each in listed
        ]
        for name, listed in groups.arrange(jobs).items()
    }


def test_a_split_job_is_drawn_with_its_parts_but_for_one_that_needs_me():
    assert drawn(
        view(1, parts=(2, 3, 4, 5)),
        view(2, "completed", part_of=1),
        view(3, "executing", part_of=1, after=(2,)),
        view(4, "blocked", part_of=1, after=(2,)),
        view(5, part_of=1, after=(3, 4)),
        view(6, "executing"),
    ) == {"NEEDS YOU": ["4 after 2 part of 1"], "RUNNING": ["6", "1", "└ 2", "  └ 3", "    └ 5 after 3,4"]}


def test_a_long_chain_is_neither_too_deep_nor_too_wide():
    rows = drawn(view(1), *(view(n, after=(n - 1,)) for n in range(2, 3001)))["RUNNING"]
    assert (len(rows), rows[-1]) == (3000, "    └ 3000 after 2999")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("r1", 1),
        (" R2", 2),
        ("1", "r1 .job 2's gate. or r2 .job 1's gate."),
        ("3", 3),  # both readings are the same request
        ("4", 4),
        ("7", 4),  # that job's only one
        ("8", "r5 .* or r6"),
        ("9", 9),  # which the supervisor will say is settled, or unknown
        ("four", "names no request"),
        ("r" + "9" * 40, "names no request"),
    ],
)
def test_a_bare_number_works_only_where_it_has_one_reading(typed, meant):
    waiting = [SimpleNamespace(id=n, job=job, kind="gate") for n, job in enumerate([2, 1, 3, 7, 8, 8], 1)]
    snapshot = SimpleNamespace(pending_requests=lambda: waiting)
    if isinstance(meant, int):
        assert request_names.resolve(snapshot, typed) == meant
    else:
        with pytest.raises(Refusal, match=meant):
            request_names.resolve(snapshot, typed)


def test_the_morning_report(user):
    user.identify()
    user.scripted("guesser", shell("seq 5 > README"), note("assumption", "UTC"), shell("git push"), report())
    user.scripted("idle", report())
    user.scripted("limited", {"error": "429 You have hit your usage limit."})
    user.scripted("busy", shell("seq 3 > new"), shell(user.gate()))
    user.scripted("asker", shell("git push origin v1"))
    guesser = start(user, "guesser", "Guess", unattended=True)
    idle, limited, busy, asker = (
        start(user, name, name.title()) for name in ("idle", "limited", "busy", "asker")
    )
    user.ends(guesser), user.ends(idle)
    request = user.request(asker)["id"]
    until(lambda: user.show(limited)["status"] == "waiting")

    def sizes():
        with user.client.snapshot() as snapshot:
            return [(job.added, job.removed) for job in snapshot.jobs()]

    assert sizes()[:2] == [(5, 1), (0, 0)]  # as soon as they have stopped
    until(lambda: sizes()[busy - 1] == (3, 0), "a working job's size")
    user.step(busy, kind="tool", status="running")

    text = " ".join(user.text("ls").split())
    wanted = [
        *("NEEDS YOU 1 5 permission repo asker", f"git push origin v1 · `outlast inbox {request}`"),
        *("RUNNING 1 · 1 waiting 4 executing repo busy +3 -0", "until test -e"),
        *("3 limit till", "`outlast swap 3 AGENT`"),
        *("TO REVIEW 2 2 no change", "1 to review repo guesser +5 -1", "guessed once · refused once"),
    ]
    assert sorted(wanted, key=text.index) == wanted
    inbox = user.text("inbox")
    assert all(each in inbox for each in (f"{request} permission", "Asker", "Guess")) and "Busy" not in inbox
    assert [(each["id"], each["job"]) for each in user("inbox")] == [("r2", asker)]
    assert user("inbox", asker)["id"] == "r2"

    user("kill", asker)
    assert "NEEDS YOU" not in user.text("ls")
    user("rewind", guesser, 1)
    assert sizes()[0] == (0, 0) and "guessed" not in user.text("ls")
    assert [job["id"] for job in user("ls", "--repo", "--status", "paused")] == [guesser, asker]
    (other := user.folder / "other").mkdir()
    user.git("init", cwd=other)
    assert user("ls", "--repo", cwd=other) == []
    with user.client.read() as reader:
        assert change_sizes.outdated(reader) == []
