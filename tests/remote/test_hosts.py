"""A pool of two hosts, each a real sshd."""

import json
from contextlib import closing

import pytest
from outlast.supervisor.store import verify

from ..support.user import report, shell, until
from .devbox import Farm


@pytest.fixture
def farm(user):
    with closing(Farm(user)) as farm:
        user.configure(workers={"farm": farm.settings()})
        yield farm


def test_jobs_fill_the_slots_and_no_local_one_and_the_next_says_why_it_waits(user, farm):
    user.identify()
    user.configure(max_parallel=1, setup=f"echo $WHERE >> {user.folder}/set-ups")
    user.scripted("a", shell(f"echo $WHERE > where; {user.gate('go-$OUTLAST_JOB')}"), report())
    user.plain("here", "touch done")
    jobs = [user.run("a", "--on", "farm", "--check", "test $(cat where) = ${WHERE:-box1}") for _ in range(3)]
    reason = until(lambda: user.show(jobs[2])["reason"])
    assert (user.show(jobs[2])["status"], reason) == (
        "waiting",
        "It waits for room on farm: every slot is taken.",
    )
    user.ends(user.run("here"))

    rows = until(lambda: [row for row in user("ps", jobs[1]) if "go-$OUTLAST_JOB" in row["command"]])
    assert rows[0]["on"] == "farm/box2"
    assert "outlast worker on farm/box2" in user.text("ps")
    assert "box2 outlast worker" in user("ps", jobs[1])[0]["command"]
    user.open_gate(f"go-{jobs[1]}")
    user.open_gate(f"go-{jobs[2]}")
    user.ends(jobs[2])
    user.open_gate(f"go-{jobs[0]}")
    user.ends(jobs[0])
    assert [user.files(job)["where"] for job in jobs] == ["box1\n", "box2\n", "box2\n"]
    assert sorted((user.folder / "set-ups").read_text().split()) == ["box1", "box2", "box2"]
    user("land", jobs[0])
    assert farm.box1.worktrees() == []


def test_a_host_that_is_down_is_passed_over_and_with_none_left_the_job_waits(user, farm):
    user.plain("a", "echo $WHERE > where")
    farm.box1.wire.cut()
    user.ends(job := user.run("a", "--on", "farm"))
    assert user.files(job) == {"where": "box2\n"}
    assert [step for step in user.steps(job) if step["title"].startswith("farm/box1 gave no worker")]

    farm.box2.wire.cut()
    job = user.run("a", "--on", "farm")
    until(lambda: all(f"farm/box{n} gave no worker" in (user.show(job)["reason"] or "") for n in (1, 2)))
    assert user("kill", job)["status"] == "paused"
    user("resume", job)
    farm.box1.wire.up = True
    user.ends(job)
    assert user.files(job) == {"where": "box1\n"}


def test_an_agent_there_can_recall_show_and_trace(user, farm):
    asks = [
        "recall zebra",
        "show $OUTLAST_JOB --json",
        "trace",
        "trace $OUTLAST_JOB 9999",
        "show 99",
        "trace -f",
    ]
    script = "".join(f"outlast {words} > {number} 2>&1; " for number, words in enumerate(asks))
    user.plain("a", f"outlast note decision A zebra; {script} true")
    user.ends(job := user.run("a", "--on", "farm"))
    said = user.files(job)
    assert "A zebra" in said["0"]
    assert json.loads(said["1"])["notes"][0]["text"] == "A zebra"
    assert "the files are on farm/box1" in said["2"]
    assert "no step 9999" in said["3"]
    assert f"only job {job} can be read" in said["4"]
    assert "take only a step" in said["5"]


def test_a_job_pins_the_objects_that_an_earlier_job_has_already_brought_from_its_host(user, farm):
    user.scripted("a", shell("echo same > staged; git add staged"), report())
    for _ in range(2):
        user.ends(user.run("a", "--on", "farm"))
    with user.client.read() as reader:
        assert verify.problems(reader) == []
