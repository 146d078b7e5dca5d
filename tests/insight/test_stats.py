"""Figures that were worked out by hand, over histories that the core itself has routed."""

import asyncio
import re
from dataclasses import replace

import pytest
from outlast.supervisor.core import (
    attempts,
    commands,
    creation,
    requests,
    routing,
    steps,
    swap,
)
from outlast.supervisor.core import events as e
from outlast.supervisor.core.checkpoint import GitState
from outlast.supervisor.core.plan import Agent, Limits
from outlast.supervisor.core.state import Operation, Progress
from outlast.supervisor.insight import outcomes, stats
from outlast.supervisor.protocol.types import Process
from outlast.supervisor.protocol.views import to_json
from outlast.supervisor.store import history, schema
from outlast.supervisor.store.journal import Journal, draft
from outlast.supervisor.store.reader import reading

from ..support.plans import plan
from ..support.user import shell, until

# What happens in each job, and how it counts for each agent. A word is an attempt's end, or a person's command.
STORIES = {
    "pass:2 pass": "first succeeded",
    "pass:1 check_failed pass:3 pass": "first succeeded",
    "pass pass revert": "first failed",
    "rate_limit pass:5 pass": "first excused, second succeeded",
    "pass check_failed pass check_failed pass check_failed": "first failed",
    "pass check_failed pass check_failed pass check_failed label": "first excused",
    "auth auth": "first excused, second excused",
    "stop": "first unfinished",
    "stop swap pass pass": "first excused, second succeeded",
    "pass check_failed stop swap pass pass": "first failed, second succeeded",
    "pass pass swap-back pass pass tell pass pass": "first failed, second succeeded",
    "pass check_failed limited pass pass": "first excused, second succeeded",
    "stop cancel": "first failed",
}
GATED = {
    "pass pass pass approve": "first succeeded",
    "pass context_full pass pass approve revert": "first failed",
    "pass review_failed pass pass pass reject pass pass pass tell pass pass pass approve": "first succeeded",
    "pass pass pass": "first unfinished",
}
STATES = {"approve": "approved", "reject": "rejected"}
SECOND = Agent("second")


def command_events(job, word):
    if word in ("approve", "reject"):
        return requests.decide(
            job, job.requests[0], requests.OwnerAnswer(STATES[word], "tester"), asker_waits=False
        )
    if word.startswith("swap"):
        operation = Operation("swap", "tester", 0 if word == "swap-back" else job.step - 1, SECOND)
        start = replace(job, progress=Progress("implement"))
        return [
            *swap.finish(replace(job, operation=operation), swap.Restored(start, e.Checkpointed())),
            e.Released(),
        ]
    return {
        "revert": lambda: [e.Landed(commit="1" * 40), e.Held(status="reverted")],
        "label": lambda: [e.FailureLabelled(attempt=job.attempts, origin="spec")],
        "tell": lambda: [*commands.give_feedback(job, "More.", "tester"), e.FeedbackDelivered(step=10**6)],
        "cancel": lambda: commands.cancel(job),
        "limited": lambda: attempts.skip_if_limited(job, Limits(1, 1), 99, 0),
    }.get(word, list)()


def play(journal, job, story):
    for word, _, cost in (each.partition(":") for each in story.split()):
        if events := command_events(job, word):
            job = journal.append(job, events)
        else:
            spent = e.UsageRecorded(input_tokens=1, output_tokens=1, cost_usd=float(cost) if cost else None)
            job = journal.append(
                job, [*attempts.start(job, Process(1, 1.0)), spent, e.FeedbackDelivered(step=job.step)]
            )
            job = journal.append(job, [e.StepOpened(kind="tool", title="edit", agent=job.running_agent)])
            outcome = {"pass": "passed", "stop": "stopped"}.get(word, "failed")
            ended = e.AttemptEnded(outcome=outcome, failure=word if outcome == "failed" else None, seconds=10)
            job = journal.append(job, attempts.conclude(job, ended, 0))
        if not job.hold and not job.requests:
            job = journal.append(job, routing.due(job, 0))


START = [
    steps.control("start", "start"),
    e.Checkpointed(git=GitState("0" * 40)),
    e.WorktreePrepared(),
    e.SetupChanged(done=True),
]


async def store(path):
    schema.migrate(path)
    journal = Journal(path)
    writer = asyncio.create_task(journal.run())
    for number, story in enumerate(STORIES | GATED, 1):
        task_class, workflow = ("bugfix", "simple") if story in STORIES else ("feature", "reviewed")
        planned = replace(plan(["check"], workflow=workflow), task_class=task_class, ledger=story)
        play(journal, journal.append(journal.write(*draft(number, planned, [])), START), story)
    await journal.flush()
    with reading(path) as reader:
        past = list(history.entries(reader, 10))
    source = history.fold(10, None, past)
    fork = journal.write(*draft(99, replace(source.plan, task_class="fork"), past[1:]))
    play(
        journal,
        journal.append(fork, [*creation.fork(source, Agent("third", "big"), "local", None, ""), *START[-2:]]),
        "pass:7 pass",
    )
    await journal.flush()
    writer.cancel()


@pytest.mark.parametrize(
    ("count", "n", "low", "high"),
    [(7, 9, 0.4526, 0.9368), (0, 10, 0, 0.2775), (1, 1, 0.2065, 1), (81, 263, 0.2553, 0.3662)],
)
def test_wilsons_interval(count, n, low, high):
    assert to_json(stats.rate(count, n)) == {
        "count": count,
        "n": n,
        "rate": round(count / n, 4),
        "low": low,
        "high": high,
    }


@pytest.mark.parametrize(
    ("story", "rival", "grade"),
    [
        ("stop cancel", "pass pass", "excused"),
        ("pass pass cancel", "pass pass", "succeeded"),
        ("pass check_failed pass check_failed pass check_failed cancel", "pass pass", "failed"),
        ("stop cancel", "stop cancel", "failed"),
    ],
)
def test_to_lose_to_a_fork_or_a_racer_is_no_failure(tmp_path, story, rival, grade):
    async def race(path):
        schema.migrate(path)
        journal = Journal(path)
        writer = asyncio.create_task(journal.run())
        for number, each in enumerate((story, rival), 1):
            planned = replace(plan(["check"], workflow="simple"), ledger="shared")
            play(journal, journal.append(journal.write(*draft(number, planned, [])), START), each)
        await journal.flush()
        writer.cancel()

    asyncio.run(race(path := tmp_path / "outlast.db"))
    with reading(path) as reader:
        assert outcomes.job_outcome(reader, 1).grade == grade


def test_what_counts_as_what(tmp_path):
    def of(figure):
        return figure["count"], figure["n"]

    asyncio.run(store(path := tmp_path / "outlast.db"))
    with reading(path) as reader:
        for number, (story, wanted) in enumerate((STORIES | GATED).items(), 1):
            assert (
                ", ".join(f"{t.agent} {t.grade}" for t in outcomes.job_outcome(reader, number).agents)
                == wanted
            ), story
        assert stats.record(reader, "bugfix", "first") == "bugfix on first: 2 of 7 succeeded (8-64%)"
        assert (
            stats.record(reader, None, "third", "big") == "all jobs on third big: 1 of 1 succeeded (21-100%)"
        )
        assert stats.record(reader, "bugfix", "third") == "bugfix on third: no record yet"
        everything, bugfix, fork = (
            to_json(stats.stats(reader, task_class=name)) for name in (None, "bugfix", "fork")
        )
        (by_agent,) = to_json(stats.stats(reader, agent="FIRST", by=["agent"]).groups)
        assert (by_agent["agent"], of(by_agent["success"])) == ("first", (4, 10))
        assert not by_agent.keys() & {"class", "model"}

    first, second = bugfix["groups"]
    assert (of(first["first_pass"]), first["excused"], first["unfinished"]) == ((1, 7), 5, 1)
    assert (first["cost_usd"], first["cost_n"]) == ((2 + 4) / 2, 2)
    assert first["seconds"] == pytest.approx((10 + 20 + 10 + 30 + 20 + 10 + 10) / 7)
    assert first["interventions"] == pytest.approx(2 / 7)
    assert (of(second["success"]), of(second["first_pass"]), second["interventions"]) == (
        (5, 5),
        (4, 5),
        1 / 5,
    )
    assert (of(bugfix["total"]["success"]), bugfix["total"]["cost_usd"], bugfix["total"]["cost_n"]) == (
        (7, 10),
        11,
        3,
    )
    assert {each["swap"]: of(each["success"]) for each in bugfix["swaps"]} == {
        "none": (2, 5),
        "person": (3, 3),
        "fallback": (2, 2),
    }
    assert {(f["agent"], f["stage"], f["kind"], f["origin"]): f["count"] for f in bugfix["failures"]} == {
        ("first", "verify", "check_failed", "reasoning"): 8,
        ("first", "verify", "check_failed", "spec"): 1,
        ("first", "implement", "rate_limit", "provider"): 1,
        ("first", "implement", "auth", "provider"): 1,
        ("second", "implement", "auth", "provider"): 1,
    }
    (gate,) = everything["gates"]
    assert (gate["stage"], of(gate["changed"]), gate["reverted"]) == ("gate", (2, 5), 1)
    feature = next(group for group in everything["groups"] if group["class"] == "feature")
    assert (of(feature["first_pass"]), feature["interventions"]) == ((1, 3), pytest.approx((1 + 1 + 3) / 3))
    assert [(g["agent"], g["cost_usd"], of(g["first_pass"])) for g in fork["groups"]] == [
        ("third", 7, (1, 1))
    ]
    assert (fork["failures"], of(fork["swaps"][0]["success"])) == ([], (1, 1))


def test_a_race_of_forks_is_compared_and_counted(user):
    assert "No job has run yet" in user.text("stats")
    user.scripted("a", shell("seq 3 > shared"), shell("seq 5 > slow"), shell(user.gate()))
    user.plain("b", "touch ok; echo Done by b.")
    user.plain("c", "exit 3")
    user.configure(limits={"retries": 0})
    job = user.run("a", "--class", "bug\x1b[2J", "--check", "test -e ok")
    until(lambda: user.steps(job, title=user.gate()))
    at = user.step(job, title="seq 3 > shared")["step"]
    user("fork", job, "--at", at, "--agent", "b", "--agent", "c")
    user.ends(2)
    user.ends(3, "blocked")

    rows = user("compare", 2)
    assert [
        (r["id"], r["agent"], r["checks"], len(r["files"]), r["added"], r["since"], r["cost_usd"])
        for r in rows
    ] == [
        (1, "a", "none", 2, 8, at, None),
        (2, "b", "passed", 2, 3, at, None),
        (3, "c", "none", 1, 3, at, None),
    ]
    assert (rows[0]["steps"], rows[1]["forked_from"]) == (2, {"job": 1, "step": at})
    assert all(row["seconds"] > 0 for row in rows)
    assert "2: Done by b." in user.text("compare", 2, 3)
    assert "no job 9" in user.refused("compare", 2, 9)

    assert "1 succeeded, 0 failed, 1 excused, 1 unfinished" in user.text("stats")
    assert user("label", 3, "reasoning")["attempts"][-1]["origin"] == "reasoning"
    shown = user.text("stats")
    assert ("1 succeeded, 1 failed, 1 unfinished" in shown, "█" in shown, "\x1b" in shown) == (
        True,
        True,
        False,
    )
    assert "no failure" in user.refused("label", 2, "spec")

    for command in ("search seq", "blame 2 shared:1", "compare 2", "stats", "export 2 --format markdown"):
        imports = user.attempt(*command.split(), env=user.env | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
        assert "insight." in imports and "outlast: " not in imports
        assert not re.search(r"\| +(pydantic|asyncio|outlast.adapters)$", imports, re.MULTILINE), command
