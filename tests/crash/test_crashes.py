"""One kill at each named point of the daily operations, and a short run of the harness."""

import pytest

from .killer import sweep
from .operations import OPERATIONS
from .operations.base import LANDING, MERGING, RESTORING
from .rounds import Rounds

LAST_RUN_POINT = OPERATIONS["run"].points[-1]


@pytest.mark.parametrize(
    ("running", "landing"), list(zip(OPERATIONS["run"].points[:-1], [*LANDING, "remove.begun"], strict=True))
)
def test_a_run_its_landing_and_its_revert_happen_once(user, running, landing):
    rounds = Rounds(user, seed=6)
    assert rounds.round("run", running, "all")
    assert rounds.round("land", landing, "all")
    assert rounds.round(
        "revert", landing if landing in OPERATIONS["revert"].points else "journal.committed", "all"
    )


@pytest.mark.parametrize("victim", sweep(["all"], more=["worker"]))
def test_every_named_point_of_a_restore(user, victim):
    rounds = Rounds(user, seed=2)
    assert rounds.round("run", LAST_RUN_POINT, victim)
    for point in RESTORING:
        assert rounds.round("rewind", point, victim), point


def test_every_named_point_of_a_sync_and_a_removal(user):
    rounds = Rounds(user, seed=5)
    for removal in ("remove.begun", "remove.unrecorded"):
        assert rounds.round("run", "attempt.started", "worker")
        for point in MERGING if removal == "remove.begun" else ():
            assert rounds.round("sync", point, "all"), point
        assert rounds.round("rm", removal, "all"), removal


def test_an_export_leaves_no_draft_and_an_imported_landing_keeps_its_commit(user):
    rounds = Rounds(user, seed=7)
    assert rounds.round("git", "attempt.started", "worker")
    assert rounds.round("export", "export.written", "client")
    assert rounds.round("land", "land.committed", "worker")
    assert rounds.round("import", "import.added", "all")


@pytest.mark.parametrize("portable", sweep(["1"], more=[""]))
def test_a_short_seeded_run(user, portable):
    user.env["OUTLAST_PORTABLE"] = portable
    rounds = Rounds(user, seed=3 + bool(portable))
    # How many steps a round makes depends on where its kills fall. Each round does the checking.
    while rounds.kills.total() < 8 or len(rounds.witness.steps) <= 50:
        rounds.random_round(3, among=["swap", "fork", "drop"])
