"""Decisions that involve other jobs: dependencies, the parts of a split job, and the landing queue."""

from dataclasses import replace

import pytest
from outlast.supervisor.core import (
    amendments,
    commands,
    dependencies,
    landing,
    landing_queue,
    parts,
    parts_plan,
    policy,
    swap,
)
from outlast.supervisor.core import events as e
from outlast.supervisor.core.change import JobChange
from outlast.supervisor.core.doubts import Doubt
from outlast.supervisor.core.fold import after
from outlast.supervisor.core.landing_queue import Behind
from outlast.supervisor.core.state import Part, PullTarget
from outlast.supervisor.protocol.commands import Land, QueueLandings, Rewind
from outlast.supervisor.protocol.types import Refusal

from .histories import NOW, PASSED, attempt, changed, gist, job_after

COMPLETED = [attempt(PASSED), attempt(PASSED)]
PAUSED, CANCELLED = e.Held(status="paused"), e.Held(status="cancelled")
LANDED = [*COMPLETED, e.Landed(commit="c" * 40)]
CHANGE = JobChange("0" * 40, tuple(changed("a")))


def job(number, *moves, **planned):
    return replace(job_after(*moves, **planned), id=number)


def in_line(place, *parents, onto=None, pr=None):
    return lambda job: landing.land(
        job, Land(job=1, onto=onto), "Message", "tree", landing.InLine(place, parents), pr
    )


def queued(*told, yes=False):
    return lambda job: landing_queue.enqueue(job, QueueLandings(jobs=(1,), yes=yes), 5, pr=False, told=told)


def entry(**fields):
    return lambda job: [e.QueueUpdated(entry=replace(job.queued, **fields))]


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ([], []),
        ([PAUSED], []),
        ([*COMPLETED, in_line(1), landing.turn_has_come], []),
        (COMPLETED, ["operation take"]),
        ([*COMPLETED, in_line(1)], ["operation take"]),
        (LANDED, ["operation take"]),
        ([CANCELLED], ["blocked: outlast cancel 1"]),
        ([e.Held(status="reverted")], ["blocked: outlast cancel 1"]),
        (None, ["blocked: outlast cancel 1"]),
    ],
)
def test_a_job_waits_for_all_of_its_parents(second, expected):
    others = {7: job(7, *COMPLETED), 8: None if second is None else job(8, *second)}
    assert gist(dependencies.when_ready(job_after(after=7, also_after=(8,)), others, {})) == expected


@pytest.mark.parametrize(
    ("parents", "planned", "has_setup", "stage", "resolving"),
    [
        ((8,), {}, False, "implement", None),
        ((8,), {}, True, "implement", "implement"),
        ((8, 9), {}, False, "implement", "implement"),
        ((8,), {"workflow": "planned"}, False, "implement", "plan"),
    ],
)
def test_who_resolves_a_conflict_between_parents(parents, planned, has_setup, stage, resolving):
    waiting = job_after(e.ParentFilesTaken(job=7, head="7" * 40), after=7, also_after=parents, **planned)
    taking = after(
        waiting, dependencies.when_ready(waiting, {each: job(each, *COMPLETED) for each in parents}, {})
    )
    sent = after(taking, dependencies.work_taken(taking, e.Checkpointed(), [], ["a"], has_setup=has_setup))
    assert (sent.stage.name, sent.progress.resolving, policy.next_action(sent, NOW)) == (
        stage,
        resolving,
        "attempt",
    )
    heard = after(sent, [e.FeedbackDelivered(step=sent.step)])
    done = after(heard, attempt(PASSED)(heard))
    assert (done.stage.name, done.waits_for) == (resolving or "verify", list(parents[:-1]))


def chain(length):
    return [Part(f"p{n}", "Title", (f"p{n - 1}",) if n else ()) for n in range(length)]


@pytest.mark.parametrize(
    ("plan", "problem"),
    [
        (chain(6), None),
        ([], "no part"),
        (chain(7), "a chain of 7"),
        ([Part(f"p{n}", "Title") for n in range(13)], "13 parts"),
        (chain(2)[1:], "p0, which is none of p1"),
        (chain(1) * 2, "Two parts have the key p0"),
        ([Part("a", "A", ("a",))], "a → a"),
        ([Part("a", "A", ("b",)), Part("b", "B", ("a",))], "wait for each other"),
    ],
)
def test_what_makes_a_plan_unusable(plan, problem):
    found = parts_plan.problem(plan)
    assert problem in found if problem else found is None


@pytest.mark.parametrize(
    "task", ["Do it.", "after: lunch", "One\n# Part x: no part\nagent: none", "# Steps\n\n- a"]
)
def test_a_plan_that_is_not_edited_keeps_its_parts(task):
    tasks = {Part("a", "A: first", (), "codex"): task, Part("b", "B", ("a",)): task}
    read = parts_plan.parse(parts_plan.as_text(tasks))
    assert list(read) == list(tasks)
    assert [each.split() for each in read.values()] == [task.split()] * 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Hello\n# Part a: A\nDo.", "belongs to no part"),
        ("# Part a: A\n", "task of the part a is empty"),
        ("# Part a:\nDo.", "title of the part a is empty"),
        ("# Part a/b: A\nDo.", "must be up to 40 letters"),
        ("# Part a: A\nDo.\n# Part A: A\nDo.", "Two parts"),
    ],
)
def test_an_edited_plan_that_is_refused(text, cause):
    with pytest.raises(Refusal, match=cause):
        parts_plan.parse(text)


@pytest.mark.parametrize(
    ("earlier", "change", "part", "expected"),
    [
        ([], PAUSED, [], ["paused"]),
        ([], PAUSED, COMPLETED, []),
        ([], CANCELLED, [PAUSED], ["cancelled"]),
        ([], CANCELLED, COMPLETED, []),
        ([e.Held(status="completed")], CANCELLED, COMPLETED, []),
        ([e.Held(status="completed")], CANCELLED, LANDED, []),
        ([PAUSED], e.Released(), [PAUSED], ["Released"]),
        ([CANCELLED], e.Released(), [CANCELLED], ["Released"]),
        ([PAUSED], e.Released(), [CANCELLED], []),
        ([e.Held(status="blocked")], e.Released(), [CANCELLED], []),
        ([], e.Landed(commit="c" * 40), COMPLETED, []),  # it was never joined
    ],
)
def test_a_part_follows_the_whole(earlier, change, part, expected):
    planned = job_after(lambda _: parts_plan.propose(Part("a", "A"), "Do.", None), workflow="split")
    at_parts = replace(planned, progress=replace(planned.progress, stage="parts"), parts={planned.step: 2})
    before = after(at_parts, earlier)
    assert gist(parts.follow(before, after(before, [change]), job(2, *part, part_of=1))) == expected
    assert parts.follow(before, after(before, [change]), job(2, *part, part_of=9)) == []


PULL = PullTarget({}, "t" * 40, None)


@pytest.mark.parametrize(
    ("others", "behind"),
    [
        ([], None),
        ([[in_line(9)]], None),
        ([[in_line(1)], [in_line(4)], [in_line(9)]], 3),
        ([[in_line(9), landing.turn_has_come]], 2),
        ([[in_line(1, 77)]], None),
        ([[in_line(1, 3)], [e.Landed(commit="c" * 40)]], 2),
        ([[queued(), entry(place=1)]], 2),
        ([[in_line(1, onto="release")]], None),
        ([[in_line(1, pr=PULL)]], None),
        ([[in_line(1), e.Held(status="interrupted")]], None),
    ],
)
def test_whose_turn_it_is(others, behind):
    waiting = job(1, *COMPLETED, in_line(5))
    moving = [waiting, *(job(number, *COMPLETED, *moves) for number, moves in enumerate(others, 2))]
    decided = landing_queue.turn(waiting, {}, moving)
    assert decided == Behind([behind]) if behind else gist(decided) == ["landing", "operation sync"]


@pytest.mark.parametrize(
    ("own", "parent", "expected"),
    [
        ([queued()], [queued()], Behind([7])),
        ([], [queued()], ["OperationRefused", "completed"]),
        ([], [*COMPLETED, queued(), in_line(9, 3)], ["OperationRefused", "completed"]),
        ([], [*LANDED, e.TargetBranchSet(onto="release")], ["OperationRefused", "completed"]),
        ([], [*COMPLETED, in_line(9)], Behind([7])),
        ([], LANDED, ["landing"]),
        ([], COMPLETED, ["OperationRefused", "completed"]),
        ([queued()], COMPLETED, ["no landing", "completed"]),
    ],
)
def test_a_landing_waits_for_its_parent(own, parent, expected):
    decided = landing_queue.turn(job(1, *COMPLETED, *own, in_line(5, 7)), {7: job(7, *parent)}, [])
    assert (decided if isinstance(decided, Behind) else gist(decided)) == expected


ASKS = ["ask landing"]


@pytest.mark.parametrize(
    ("history", "change", "found", "expected"),
    [
        ([queued()], CHANGE, [], []),
        ([queued()], JobChange("0" * 40), [], ["QueueUpdated"]),
        ([queued(), entry(merged_at=3)], CHANGE, [], ASKS),
        ([queued(yes=True), entry(merged_at=3)], CHANGE, [], []),
        ([queued(yes=True), entry(tries=5)], CHANGE, [], ASKS),
        ([queued(Doubt("a"))], CHANGE, [Doubt("a")], []),
        ([queued(Doubt("a"), yes=True)], CHANGE, [Doubt("a"), Doubt("b")], ["DoubtsTold", *ASKS]),
    ],
)
def test_what_holds_a_queued_job_back(history, change, found, expected):
    finished = job_after(*COMPLETED, *history)
    assert policy.next_action(finished, NOW) == "join_line"
    assert gist(landing_queue.hold_back(finished, change, found)) == expected


def test_a_queued_job_whose_work_the_branch_has_already_asks_nobody():
    merging = job_after(
        *COMPLETED, queued(), in_line(5), landing.turn_has_come, e.OperationSet(operation=None)
    )
    merged = after(merging, landing.tree_merged(merging, "tree", JobChange("1" * 40)))
    left = after(merged, landing_queue.hold_back(merged, JobChange("1" * 40), []))
    assert (left.status, left.queued, left.requests) == ("completed", None, ())


def test_a_job_that_is_killed_in_line_is_as_it_was():
    waiting = job_after(*COMPLETED, queued(), in_line(5))
    stopped = after(waiting, commands.stop(waiting, gently=False))
    assert (waiting.status, stopped.status, stopped.queued) == ("waiting", "completed", None)


def test_parents_land_first_and_the_rest_as_given():
    jobs = [job(4, after=2, also_after=(3,)), job(9), job(3, after=1), job(2), job(8)]
    assert [each.id for each in landing_queue.parents_first(jobs)] == [9, 3, 2, 4, 8]


def test_a_command_does_not_wait_for_a_job_whose_parent_has_bounced():
    child = job(3, *COMPLETED, queued(), in_line(5, 1))
    assert landing_queue.still_landing([child, job(1, *COMPLETED, queued())])
    assert landing_queue.still_landing([child, job(1, *LANDED)])
    assert not landing_queue.still_landing([child, job(1, queued())])


def test_a_rewind_brings_back_no_pass_of_checks_that_have_been_replaced():
    then = job_after(*COMPLETED)
    amended = after(then, amendments.change_checks(then, job_after(checks=("other",)).plan.workflow, "ann"))
    rewinding = after(amended, swap.rewind(amended, Rewind(job=1, at=then.step), "ann"))
    rewound = after(rewinding, swap.finish(rewinding, swap.Restored(then, e.Checkpointed())))
    assert (then.progress.checks, rewound.progress.checks) == ("passed", "none")
