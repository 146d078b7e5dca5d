"""A round is one operation: its kills, the recovery and the checks after each, and its end."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from outlast.supervisor.protocol.commands import Pause, Ping, Resume
from outlast.supervisor.protocol.types import Refusal

from ..support.user import until
from .operations import OPERATIONS
from .operations.base import ALWAYS
from .scene import Scene

MOST_COMMANDS = 8  # that a person should need to finish an operation after its last kill
IN_RECOVERY = 0.25  # the chance that the supervisor which follows a killed one is killed as it recovers


class Aim(NamedTuple):
    point: str | None  # None is a random moment
    victim: str
    events: int = 0  # that are let pass first
    seconds: float = 0  # from then to a random moment


class Kill(NamedTuple):
    operation: str
    victim: str
    moment: str


class Rounds(Scene):
    def __init__(self, user, seed):
        super().__init__(user)
        self.seed, self.played = seed, 0
        self.kills = Counter()
        self.story = []  # for the report of a failure

    def random_round(self, most_kills, among=OPERATIONS):
        """Each round has dice of its own, so that where one's kills fall does not change the next."""
        dice = random.Random(f"{self.seed}/{self.played}")
        standing = self.job and ("landed" if self.user.show(self.job)["landed"] else "completed")
        fit = [
            kind
            for kind in map(OPERATIONS.get, among)
            if standing in kind.needs or not (kind.needs or standing == "landed")
        ]
        fit = fit or [OPERATIONS[{None: "run", "completed": "land", "landed": "revert"}[standing]]]
        (kind,) = dice.choices(fit, [kind.weight for kind in fit])
        aims = [_aim(kind, dice, kind.later_points if n else kind.points) for n in range(kind.kills)]
        self._play(kind, aims[:most_kills], dice, IN_RECOVERY)

    def round(self, name, point, victim):
        """One kill at a named point. False if that was not passed."""
        before = self.kills.total()
        self._play(OPERATIONS[name], [Aim(point, victim)], random.Random(f"{self.seed}/{self.played}"), 0)
        return self.kills.total() > before

    def _play(self, kind, aims, dice, in_recovery):
        self.played += 1
        self.story.append(f"{kind.name}, with job {self.job}")
        self.witness.watch(self.job if kind.needs else None)
        operation = kind(self, dice, aims[0].point)
        enough = self.kills.total() + len(aims)
        for n, aim in enumerate(aims):
            if self.kills.total() == enough or (n and operation.is_done()):
                break
            if not self._strike(operation, operation.go_on, aim):
                continue
            dead = aim.victim != "client" and not self.user.client.supervisor()
            if dead and self.kills.total() < enough and dice.random() < in_recovery:
                second = Aim(dice.choice(ALWAYS), dice.choice(["supervisor", "all"]))
                self._strike(operation, lambda: self.send(Ping()), second, "in a recovery")
            self._recover(operation)
        self._finish(operation)
        self.job = operation.next_job()

    def _strike(self, operation, command, aim, moment=None):
        """False if all had stopped before the moment came."""
        killer, witness, (point, victim, *_) = self.killer, self.witness, aim
        witness.fresh_jobs()
        after = witness.events + aim.events
        if point and not aim.events:
            killer.arm(point)
        with ThreadPoolExecutor() as pool:
            sending = pool.submit(command)

            def wait_for(condition):
                """True, unless it is all over first."""

                def over():
                    done = sending.done()
                    self._skip_retries(Resume)
                    return done and witness.is_still()

                return until(lambda: "met" if condition() else over(), aim) == "met"

            reached = wait_for(lambda: witness.events >= after)
            if point:
                if aim.events:
                    killer.arm(point)
                reached = wait_for(killer.frozen)
                victim = victim if killer.victims(victim) else "all"  # some points have no worker
            elif reached and wait_for(lambda: killer.victims(victim)):
                time.sleep(aim.seconds)
                reached = wait_for(
                    lambda: (witness.is_moving() or not sending.done()) and killer.victims(victim)
                )
            else:
                reached = False
            killed = (point or reached) and killer.kill(victim, point)
            try:
                sending.result()
            except Refusal:
                if not killed:
                    raise
        if killed:
            self.story.append(f"  killed {victim} at {point or 'a random moment'} {moment or ''}")
            moment = moment or ("at a named point" if point else "at a random moment")
            self.kills[Kill(operation.name, victim, moment)] += 1
            witness.fresh_jobs()
        return bool(killed)

    def _recover(self, operation):
        """Any command starts a supervisor, which recovers. If the old one lives, it does so by itself."""
        if operation.several_jobs and self.user.client.supervisor():
            self.witness.check_store()  # the rest waits until they have all stopped
            return
        self.send(Ping())
        self._await_stillness(Pause)
        self._check()

    def _finish(self, operation):
        for _ in range(MOST_COMMANDS):
            self._await_stillness(Resume)
            if operation.is_done():
                break
            operation.go_on()
        assert operation.is_done(), f"it does not finish: {self.witness.jobs()}"
        self._check()
        operation.check()
        operation.check_checkout()

    def _await_stillness(self, on_retry):
        def still():
            self._skip_retries(on_retry)
            return self.witness.is_still()

        until(still, "the jobs to stop moving")

    def _skip_retries(self, command):
        """A job that sleeps before a retry is paused, to be checked, or else resumed, to save the time."""
        for job in self.witness.jobs():
            if job.status == "waiting" and job.wake_at:
                with suppress(Refusal):  # it was quicker
                    self.send(command(job=job.id))

    def _check(self):
        self.witness.check_leftovers()
        self.witness.check_store()
        self.witness.check_worktrees()


def _aim(kind, dice, points):
    """An agent that is resumed starts from the top. Several jobs go on, so their kills share the events out."""
    events = dice.randint(0, 2 * kind.events // kind.kills if kind.several_jobs else kind.events * 3 // 4)
    if dice.random() < 0.5:
        return Aim(None, dice.choice(kind.victims), events, dice.uniform(0, 0.5) * dice.random())
    point = dice.choice(points)
    victim = dice.choice([victim for victim in kind.victims if victim != "agent"])
    return Aim(point, victim, events if point in ALWAYS else 0)
