"""Random commands, outcomes and crashes against the pure core. A small loop stands where the driver does."""

from contextlib import suppress
from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st
from outlast.supervisor.core import commands, policy, steps
from outlast.supervisor.core import events as e
from outlast.supervisor.core.checkpoint import Change, File, GitState
from outlast.supervisor.core.job import apply, begin
from outlast.supervisor.core.plan import Agent
from outlast.supervisor.core.words import MOVING, Process, Refusal
from outlast.supervisor.store.history import STATE

from ..support.plans import plan

FAILURES = sorted(set(policy.REMEDIES) - {"check_failed"})


class World:
    def __init__(self, checks):
        self.plan = plan(checks)
        self.job = begin(1, self.plan)
        self.history = []
        self.at_step = {}  # the state just before the next step opened
        self.now = 0.0
        self.running = False  # whether the attempt has a process
        self.stopped_by_person = False
        self.unheard = False
        self.verified = False
        self.append([steps.control("start")])

    def append(self, events):
        for event in events:
            before, self.job = self.job, apply(self.job, event)
            assert self.job.step == before.step + isinstance(event, e.Opened)
            assert not (isinstance(event, e.Started) and before.attempt), "two attempts at once"
            self.history.append(event)
            self.at_step[self.job.step] = self.job

    def person(self, command, *args, **options):
        with suppress(Refusal):
            events = command(self.job, *args, **options)
            self.append(events)
            self.unheard |= any(isinstance(event, e.Noted) for event in events)
            self.stopped_by_person = self.job.hold == "paused"

    def stop(self, n):
        self.person(commands.stop, gently=bool(n % 2))

    def tell(self, _):
        self.person(commands.tell, "feedback", "More.", "tester")

    def resume(self, _):
        self.person(commands.resume, None, "tester")

    def redirect(self, n):
        if not self.job.intent or self.job.hold == "blocked":
            to = None if n % 3 == 0 else n % (self.job.step + 1)
            agent = Agent("other") if n % 5 < 2 else None
            self.person(commands.redirect, e.Intent("tester", to, agent), go=bool(n % 2))

    def crash(self, _):
        self.running = False
        if self.job.status in MOVING:
            self.append(commands.interrupt(self.job))
        self.settle()
        assert self.job.status not in MOVING, "a job moves again after a crash, unasked"

    def lose_worker(self, _):
        self.running = False

    def cannot_open(self, _):
        if not self.running and policy.next_action(self.job, self.now) in ("recover", "prepare", "redirect"):
            self.append(policy.give_up(self.job, "No repository"))
            self.stopped_by_person = False

    def call(self, n):
        if self.running:
            found = e.Checkpointed(changes=(Change("a", None, File(0o100644, f"{n:040}")),))
            opened = e.Opened(kind="tool", title="x", status="running", call=f"call {n % 3}")
            self.append(
                steps.admit(self.job, [found, opened if n % 2 else e.Closed(call=opened.call, status="ok")])
            )
            self.verified &= self.job.stage.kind == "check"

    def end(self, n):
        if not self.running:
            return
        checking = self.job.stage.kind == "check"
        ended = e.Ended(outcome="failed", failure="check_failed" if checking else FAILURES[n % len(FAILURES)])
        if n % 3:
            ended = e.Ended(outcome="stopped" if policy.must_stop(self.job) and n % 2 else "passed")
        self.running, self.verified = False, checking and ended.outcome == "passed"
        self.append(policy.conclude(self.job, ended, self.now))
        if self.job.status == "completed":
            assert ended.outcome == "passed"
            assert not self.unheard, "completed with feedback that no agent was given"
            assert self.verified or len(self.plan.workflow.stages) == 1, "completed without its checks"

    def act(self, _=None):
        job = self.job
        match action := None if self.running else policy.next_action(job, self.now):
            case "recover":
                self.append(policy.recover(job, self.now))
            case "prepare":
                self.append([e.Checkpointed(git=GitState("0" * 40)), e.Prepared()])
            case "redirect":
                then = job.intent.to is not None and self.at_step[job.intent.to].progress
                self.append(commands.fulfil(job, job.intent, then and (then, e.Checkpointed())))
                assert job.intent.agent or not then or self.job.progress == then
                assert self.job.conversation is None
            case "go_back":
                self.append([policy.go_back(job)])
            case "sleep":
                self.now = job.wake_at
            case "attempt":
                assert not self.stopped_by_person, "a job that a person stopped has started"
                self.append(policy.start(job, Process(1, 1.0)))
                self.running = True
                if job.stage.kind == "agent":
                    self.append([e.Heard(step=job.step), e.Conversed(conversation="c")])
                    self.unheard = False
        return action

    def settle(self, _=None):
        assert any(self.act() is None for _ in range(10)), "the driver spins"

    def check(self):
        job = self.job
        assert (job.status in ("executing", "verifying")) == bool(job.attempt)
        assert job.status in MOVING or self.running or policy.next_action(job, self.now) is None
        assert job.status not in MOVING or policy.next_action(job, self.now), "moving, with nothing to do"
        assert job.status != "blocked" or "`outlast " in job.reason
        assert job.retries <= self.plan.limits.retries
        assert len(STATE.dump_json(replace(job, reason=None))) < 2_500, "the state grows"


MOVES = ["stop", "tell", "resume", "redirect", "crash", "lose_worker", "cannot_open", "call", "act"]
MOVES += ["settle", "end"] * 5
moves = st.lists(st.tuples(st.sampled_from(MOVES), st.integers(0, 209)), min_size=30, max_size=120)


@settings(max_examples=settings().max_examples * 10)
@given(st.booleans(), moves)
def test_random_commands_and_crashes(checks, moves):
    world = World(["pytest"] if checks else [])
    for name, n in moves:
        getattr(world, name)(n)
        world.check()

    job = begin(1, world.plan)
    for event in world.history:
        job = apply(job, e.EVENT.validate_json(event.model_dump_json()))
    assert job == world.job == STATE.validate_json(STATE.dump_json(job))

    # Wherever it has got to, `resume` and agents that succeed bring it to its end.
    world.end(2)
    world.resume(0)
    for _ in range(6):
        world.settle()
        world.end(2)
    assert world.job.status == "completed"


@given(st.lists(st.sampled_from(sorted(set(FAILURES) - {"rate_limit"})), min_size=40, max_size=40))
def test_failures_alone_always_end_in_a_block(failures):
    world = World([])
    for failure in failures:
        world.settle()
        if world.running:
            world.running = False
            world.append(policy.conclude(world.job, e.Ended(outcome="failed", failure=failure), world.now))
    assert world.job.status == "blocked"
    assert world.job.attempts <= 2 * (world.plan.limits.retries + 1)
