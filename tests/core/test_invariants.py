"""Random commands, outcomes and crashes against the pure core. A small loop stands where the runner does."""

import random
from contextlib import suppress
from dataclasses import replace

from hypothesis import example, given, settings
from hypothesis import strategies as st
from outlast.supervisor.core import (
    attempts,
    commands,
    failures,
    landing,
    landing_queue,
    policy,
    recording,
    requests,
    routing,
    steps,
    swap,
    sync,
)
from outlast.supervisor.core import events as e
from outlast.supervisor.core.change import JobChange
from outlast.supervisor.core.checkpoint import Change, File, GitState
from outlast.supervisor.core.fold import apply, begin
from outlast.supervisor.core.plan import Agent, Source
from outlast.supervisor.core.state import Request
from outlast.supervisor.protocol.commands import Land, QueueLandings, Resume, Rewind, Swap
from outlast.supervisor.protocol.types import ENDED, LOCAL, MOVING, Process, Refusal
from outlast.supervisor.store.history import STATE

from ..support.plans import plan
from .histories import changed

FAILURES = sorted(
    set(failures.REMEDIES)
    - {"check_failed", "review_failed", "effect_failed", "timeout", "rejected", "changed"}
)
EVERY_KIND = {
    "stages": [
        {"name": "write", "kind": "agent"},
        {"name": "lint", "kind": "check", "run": "lint", "on_fail": "write"},
        {"name": "test", "kind": "check", "on_fail": "write"},
        {"name": "gate", "kind": "gate"},
        {"name": "night", "kind": "wait", "time": "8h"},
        {"name": "ci", "kind": "wait", "run": "ci"},
        {"name": "announce", "kind": "effect", "run": "announce"},
    ]
}


class World:
    def __init__(self, checks, workflow="simple"):
        self.plan = plan(checks, workflow=workflow)
        self.job = begin(1, self.plan)
        self.history = []
        self.at_step = {}  # the state just before the next step opened
        self.now = 0.0
        self.running = False  # whether the attempt has a process
        self.stopped_by_person = False
        self.pending_feedback = False
        self.verified = False
        self.passed_gate = False
        self.append([steps.control("start", "start")])

    def append(self, events):
        for event in events:
            before, self.job = self.job, apply(self.job, event)
            assert self.job.step == before.step + isinstance(event, e.StepOpened)
            assert not (isinstance(event, e.AttemptStarted) and before.attempt), "two attempts at once"
            self.history.append(event)
            self.at_step[self.job.step] = self.job

    def person(self, command, *args, **options):
        if self.job.operation_due and command is not commands.stop:
            return  # the supervisor makes such a command wait
        with suppress(Refusal):
            events = command(self.job, *args, **options)
            self.append(events)
            self.pending_feedback |= any(
                isinstance(event, e.NoteAdded) and event.kind == "feedback" for event in events
            )
            self.stopped_by_person = self.job.hold == "paused" and not self.job.queued

    def stop(self, n):
        self.person(commands.stop, gently=bool(n % 2))

    def tell(self, _):
        if not self.job.landed:
            self.person(commands.give_feedback, "More.", "tester")

    def finish(self, n):
        match n % 8:
            case 0:
                self.person(commands.cancel)
            case 1 | 2:
                self.person(sync.begin, None)
            case 3:
                self.person(landing.revert)
            case 4 | 5 if not self.job.landed and self.job.hold != "cancelled":
                self.person(
                    landing_queue.enqueue, QueueLandings(jobs=(1,), yes=n % 3 == 0), 1, pr=False, told=[]
                )
            case _:
                self.person(landing.land, Land(job=1), "A message", "tree", landing.InLine(1))

    def resume(self, _):
        self.person(commands.resume, None, "tester")

    def change_course(self, n):
        to = None if n % 3 == 0 else n % (self.job.step + 1)
        agent = Agent("other") if n % 5 < 2 else None
        on = [None, None, None, "far", "other", LOCAL, None][n % 7]
        worker = on or self.job.worker
        if agent:
            self.person(swap.swap, Swap(job=1, agent=agent.name, at=to), agent, worker, "tester")
        elif to is not None and n % 2 == 0:
            self.person(swap.rewind, Rewind(job=1, at=to), "tester")
        else:
            self.person(swap.resume, Resume(job=1, at=to, fresh=True), worker, "tester")

    def ask_owner(self, n):
        if self.running and self.job.running_agent and len(self.job.requests) < 2:
            request = Request("call" if n % 2 else "question", "x", "", key=f"call {n % 3}")
            self.append(requests.on_request(self.job, request, attended=range(10**6)).events)

    def edit_task(self, n):
        if self.job.hold not in ENDED and not self.job.landing:
            source = replace(self.job, plan=replace(self.plan, source=Source("task.md", "")))
            self.append(requests.task_seen(source, "Another goal", str(n)))

    def decide(self, n):
        if self.job.requests and not self.job.operation_due:
            request = self.job.requests[n % len(self.job.requests)]
            decision = requests.OwnerAnswer("approved" if n % 4 < 3 else "rejected", "tester")
            self.passed_gate |= request.about == "gate" and decision.approved
            self.person(requests.decide, request, decision, asker_waits=self.running)

    def crash(self, _):
        self.running = False
        if self.job.status in MOVING or self.job.attempt:
            self.append(policy.interrupt(self.job))
        # Its landing was about to begin, at once or after a sync that is seen through.
        rest = self.job.operation and self.job.operation.rest
        asked = self.job.queued and (rest.status if rest else self.job.hold) == "completed"
        self.settle()
        assert asked or self.job.status not in MOVING, "a job moves again after a crash, unasked"

    def lose_worker(self, _):
        self.running = False

    def cannot_open(self, _):
        if not self.running and policy.next_action(self.job, self.now):
            self.append(policy.give_up(self.job, "No repository"))
            self.stopped_by_person = False

    def cannot_reach(self, _):
        if (
            not self.running
            and policy.next_action(self.job, self.now) == "attempt"
            and self.job.next_worker != LOCAL
        ):
            self.append(policy.unreachable(self.job, "No route", self.now))

    def enter(self, where):
        if self.job.files_on != where or where in self.job.stale_worktrees:
            self.append([e.WorktreeEntered(worker=where), steps.notice("the files have moved")])

    def call(self, n):
        if self.running:
            found = e.Checkpointed(changes=(Change("a", None, File(0o100644, f"{n:040}")),))
            opened = e.StepOpened(kind="tool", title="x", status="running", call=f"call {n % 3}")
            self.append(
                recording.admit(
                    self.job, [found, opened if n % 2 else e.StepClosed(call=opened.call, status="ok")]
                )
            )

    def end(self, n):
        if not self.running:
            return
        kind = self.job.task.kind
        causes = {
            "check": ["check_failed", "changed"],
            "setup": ["setup"],
            "land": ["setup", "rejected", "changed"],
            "wait": ["timeout"],
            "effect": ["effect_failed", "crash"],
        }.get(kind, FAILURES + ["review_failed"] * 9 * self.job.stage.reviews)
        ended = e.AttemptEnded(outcome="failed", failure=causes[n % len(causes)])
        if n % 3:
            outcome = "stopped" if policy.must_stop(self.job) and n % 2 else "passed"
            ended = e.AttemptEnded(outcome=outcome, commit="c" * 40 if kind == "land" else None, tree="tree")
        self.running = False
        self.verified = (
            ended.outcome == "passed" and self.job.task.name == self.plan.workflow.final_checks[-1].name
            if kind == "check"
            else self.verified
        )
        was_landing = self.job.landing
        self.append(attempts.conclude(self.job, ended, self.now))
        if self.job.status == "completed" and not was_landing:
            assert ended.outcome == "passed"
            assert self.job.progress.result, "completed, and no agent has finished"
            self.assert_finished()
            assert self.passed_gate or "gate" not in [stage.kind for stage in self.plan.workflow.stages]

    def assert_finished(self):
        assert not self.pending_feedback, "finished with feedback that no agent was given"
        assert self.verified or not self.plan.workflow.final_checks, "finished without its checks"

    def act(self, n=0):
        job = self.job
        match action := None if self.running else policy.next_action(job, self.now):
            case "recover":
                self.append(attempts.recover(job, self.now, cut_off=job.files_on != LOCAL and n % 2))
            case "return":
                self.enter(LOCAL)
            case "prepare":
                self.append([e.Checkpointed(git=GitState("0" * 40)), e.WorktreePrepared()])
            case "swap" | "rewind" | "restart":
                then = job.operation.to is not None and self.at_step[job.operation.to]
                self.append(swap.finish(job, swap.Restored(then, e.Checkpointed()) if then else None))
                assert job.operation.agent or not then or self.job.progress == then.progress
                assert self.job.conversation is None
                assert self.job.hold in (None, "paused", "interrupted", "cancelled")
                self.verified = then.progress.checks == "passed" if then else self.verified
                self.passed_gate |= bool(then) and then.stage.kind in ("wait", "effect")
            case "sync":
                self.verified &= n % 3 == 0
                self.append(
                    sync.merged(job, "t" * 40 if n % 3 else None, ["a"] * (n % 3 == 2), e.Checkpointed())
                )
            case "join_line":
                held_back = landing_queue.hold_back(job, JobChange("0" * 40, tuple(changed("a"))), [])
                begun = landing.land(job, Land(job=1), "A message", "tree", landing.InLine(1))
                self.append(held_back or landing_queue.tried(job, []) + begun)
            case "await_turn":
                self.append(landing_queue.turn(job, {}, []))
            case "revert":
                self.append(landing.committed(job, "r" * 40))
            case "advance":
                self.append(landing.fast_forwarded(job, arrived=n % 4 < 3))
            case "clear":
                self.append([e.TornDown(), e.OperationSet(operation=None)])
            case "route":
                self.append(routing.due(job, self.now))
            case "undo":
                self.append([e.OperationSet(operation=None)])
            case "sleep":
                self.now = job.wake_at
            case "attempt":
                self.start()
        return action

    def start(self):
        self.enter(self.job.next_worker)
        job = self.job
        assert job.task.kind == "setup" or job.set_up_on == job.files_on, "it works where there was no set-up"
        assert job.files_on == LOCAL or not job.landing
        assert not self.stopped_by_person, "a job that a person stopped has started"
        assert not job.landed, "a landed job has started"
        assert not job.requests, "it has gone on while a request waits"
        if job.task.kind == "land":
            self.assert_finished()
        self.append(attempts.start(job, Process(1, 1.0)))
        self.running = True
        if job.running_agent:
            self.append([e.FeedbackDelivered(step=job.step), e.ConversationSet(conversation="c")])
            self.pending_feedback = self.verified = self.passed_gate = False

    def settle(self, n=0):
        assert any(self.act(n) is None for _ in range(20)), "the runner spins"

    def check(self):
        job = self.job
        assert job.attempt or job.status not in ("planning", "executing", "verifying")
        assert not job.attempt or job.status in (*MOVING, "waiting_on_input")
        assert not job.open_requests("gate") or job.stage.kind == "gate", "a gate is open at another stage"
        assert not job.open_requests("call", "question", "no_result") or job.hold != "cancelled"
        assert job.status in MOVING or job.attempt or policy.next_action(job, self.now) is None
        assert job.status not in MOVING or policy.next_action(job, self.now), "moving, with nothing to do"
        assert job.status != "blocked" or "`outlast " in job.reason
        assert job.status in MOVING or job.attempt or job.files_on == LOCAL, (
            "it has stopped with its files elsewhere"
        )
        assert not job.open_requests("landing") or job.queued, "the queue asks about a job that is not in it"
        assert job.retries <= self.plan.retries
        assert len(STATE.dump_json(replace(job, reason=None))) < 9_000, "the state grows"


MOVES = [
    "stop",
    "tell",
    "resume",
    "change_course",
    "crash",
    "lose_worker",
    "cannot_open",
    "cannot_reach",
    "call",
    "act",
]
MOVES += ["settle", "end"] * 8 + ["finish", "ask_owner"] * 2 + ["decide"] * 4 + ["edit_task"]


@settings(max_examples=settings().max_examples * 20)
@example(checks=False, workflow="simple", seed=7242588)  # a crash in the sync of a job that is queued
@example(checks=False, workflow="planned", seed=49884)  # a gate is approved while a swap is blocked
@given(st.booleans(), st.sampled_from(["simple", "simple", "planned", EVERY_KIND]), st.integers(0, 2**32))
def test_random_commands_and_crashes(checks, workflow, seed):
    """Moves are drawn evenly from a seed: hypothesis's own taste for small values seldom gets a job landed."""
    world, dice = World(["pytest"] if checks else [], workflow), random.Random(seed)
    for _ in range(150):
        getattr(world, dice.choice(MOVES))(dice.randrange(840))
        world.check()

    job = begin(1, world.plan)
    for event in world.history:
        job = apply(job, e.EVENT.validate_json(event.model_dump_json()))
    assert job == world.job == STATE.validate_json(STATE.dump_json(job))

    # Wherever it has got to, `resume` and agents that succeed bring it to its end.
    world.end(2)
    world.settle()
    world.resume(0)
    for _ in range(15):
        world.settle()
        world.end(2)
        world.decide(0)
    assert world.job.status in ("completed", "reverted")


@given(
    st.lists(st.sampled_from(sorted(set(FAILURES) - {"rate_limit", "no_result"})), min_size=40, max_size=40)
)
@example(["auth", "conflict", "context_full", *["link"] * 4, "auth"])
def test_failures_alone_always_end_in_a_block(causes):
    world = World([])
    world.append([e.SetupChanged(done=True)])
    for failure in causes:
        world.settle()
        if world.running:
            world.running = False
            world.append(
                attempts.conclude(world.job, e.AttemptEnded(outcome="failed", failure=failure), world.now)
            )
    assert world.job.status == "blocked"
    reconnects = min(causes.count("link"), failures.MOST_RECONNECTS)  # which cost no retry
    assert world.job.attempts <= 2 * (world.plan.retries + 1) + 1 + reconnects
