"""An afternoon's jobs, written as events at fixed times, so that the screen draws the same anywhere."""

import asyncio
from dataclasses import replace

from outlast.supervisor.core import events as e
from outlast.supervisor.core import steps
from outlast.supervisor.core.checkpoint import Change, File, GitState
from outlast.supervisor.core.plan import Agent
from outlast.supervisor.core.workflow import Stage, Workflow
from outlast.supervisor.protocol.types import Process
from outlast.supervisor.store import schema
from outlast.supervisor.store.history import StoredEvent
from outlast.supervisor.store.journal import Journal, draft
from outlast.supervisor.system import blobs, pids

from ..support.plans import plan

NOW = 1_800_025_200.0  # 15:00 UTC
BEFORE = "def is_expired(token):\n    return token.expires < datetime.now()\n"
AFTER = "def is_expired(token):\n    return token.expires <= datetime.now(UTC)\n"
STAGES = [("implement", "agent"), ("review", "agent"), ("verify", "check"), ("sign-off", "gate")]
WORKFLOW = Workflow("reviewed", tuple(Stage(name, kind, "Reach the goal.") for name, kind in STAGES))
TODO = (
    ("Find the cause", "completed"),
    ("Compare in UTC", "completed"),
    ("Add a regression test", "in_progress"),
)
EXPLAINED = (
    "`is_expired` compares a **UTC** time with a local one. I will:\n\n1. compare in UTC\n2. add a test"
)


def stored(text):
    return File(0o100644, blobs.identify(text.encode(), "sha1"))


def starts(agent):
    started = e.AttemptStarted(task=e.Task("implement", "agent"), worker=Process(0, 0.0))
    return [
        e.AgentAssigned(agent=Agent(agent)),
        steps.control("attempt_start", f"{agent} starts implement", agent=agent),
        started,
    ]


def says(agent, text):
    return [e.StepOpened(kind="message", title=" ".join(text.split()), text=text, agent=agent)]


def opens(agent, tool, title, under=None):
    return e.StepOpened(
        kind="tool", title=title, status="running", agent=agent, call=title, tool=tool, under=under
    )


def calls(agent, tool, title, *during, status="ok", tokens=9_000, under=None):
    spent = e.UsageRecorded(input_tokens=tokens, output_tokens=tokens // 20, cost_usd=tokens / 1e5)
    return [opens(agent, tool, title, under), *during, e.StepClosed(call=title, status=status), spent]


def edits(agent):
    change = Change("auth/token.py", stored(BEFORE), stored(AFTER))
    return calls(agent, "edit", change.path, e.Checkpointed(changes=(change,)), tokens=21_000)


def ends(agent, failure=None, text=""):
    outcome = "failed" if failure else "passed"
    title = f"{agent} on implement: {outcome}" + (f" ({failure})" if failure else "")
    return [
        steps.control("attempt_end", title, text, agent=agent, ok=not failure),
        e.AttemptEnded(
            outcome=outcome,
            failure=failure,
            seconds=95,
            resets_at=NOW + 7200 if failure == "rate_limit" else None,
        ),
    ]


def finishes(agent, result):
    done = e.Progress("sign-off", result=3, checks="passed")
    return [*starts(agent), *edits(agent), *says(agent, result), *ends(agent), e.StageChanged(progress=done)]


PUSH = e.Request("call", "alembic upgrade head", "It reaches beyond the worktree.", id=1)
# Each job's goal, how long ago its last event was, and its events.
JOBS = [
    (
        "Rename Basket to Cart",
        18_000,
        [*finishes("first", "Renamed."), e.Landed(commit="5d41402a" * 5), e.Held(status="completed")],
    ),
    ("Limit the rate of /search", 2_400, [*finishes("second", "Ten a second."), e.Held(status="completed")]),
    (
        "Find out why CI is flaky",
        300,
        [
            *starts("first"),
            *calls("first", "shell", "pytest", status="failed"),
            *ends("first", "check_failed"),
            e.Held(status="blocked", reason="The checks failed three times."),
        ],
    ),
    ("Move orders to the new schema", 120, [*starts("second"), *edits("second"), *steps.ask(PUSH)]),
    ("Document the orders API", 4, [*starts("first"), opens("first", "read", "api/orders.py")]),
    (
        "Stop expired tokens from passing refresh",
        12,
        [
            *starts("first"),
            *says("first", "I will run the tests first."),
            *calls("first", "shell", "pytest tests/auth", status="failed", tokens=4_000),
            *ends("first", "rate_limit"),
            steps.control("fallback", "swap first → second: rate_limit", agent="second"),
            *starts("second"),
            *calls(
                "second",
                "task",
                "Find every caller",
                *calls("second", "search", "is_expired", under="Find every caller"),
            ),
            *says("second", EXPLAINED),
            *steps.note("decision", "Compare in UTC, as the tokens are issued.", "second", person=False),
            *edits("second"),
            e.TodoUpdated(todo=TODO),
            opens("second", "shell", "pytest tests/auth -x"),
        ],
    ),
]


def build(user, jobs=JOBS):
    """This process passes for the supervisor, so that the jobs read as they are stored."""
    user.env |= dict.fromkeys(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], f"{NOW:.0f} +0000")
    user.git("checkout", "--orphan", "fixed")
    user.commit({"auth/token.py": BEFORE})
    for name in ("first", "second"):
        user.plain(name, "true")
    schema.migrate(user.home.database)
    asyncio.run(_write(user, user.git("rev-parse", "HEAD"), jobs))
    user.home.announce(pids.myself())


async def _write(user, base, jobs):
    journal = Journal(user.home.database)
    writer = asyncio.create_task(journal.run())
    await journal.save_blob(stored(AFTER).blob, blobs.pack(AFTER.encode()))
    for job, (goal, ago, events) in enumerate(jobs, 1):
        place = replace(plan().place, repo=str(user.repo), base=base, uid=f"uid{job}")
        start = [
            steps.control("start", f"start: {goal}", goal),
            e.Checkpointed(git=GitState(base)),
            e.WorktreePrepared(),
        ]
        events = [*start, e.SetupChanged(done=True), *events]
        history = [StoredEvent(event, NOW - ago - 1.5 * left) for left, event in enumerate(reversed(events))]
        journal.write(
            *draft(job, replace(plan(goal=goal), workflow=WORKFLOW, place=place), reversed(history))
        )
    await journal.flush()
    writer.cancel()
    await asyncio.wait([writer])
