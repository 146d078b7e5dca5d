import pytest

from .harness import OPERATIONS, RESTORING, WORKING, Harness


def test_every_named_point_of_a_run(user):
    harness = Harness(user, seed=1)
    for point in OPERATIONS["run"]:
        assert harness.round("run", point, "all"), point


@pytest.mark.parametrize("victim", ["all", "worker"])
def test_every_named_point_of_a_restore(user, victim):
    harness = Harness(user, seed=2)
    assert harness.round("run", WORKING[0], victim)
    for point in RESTORING:
        assert harness.round("rewind", point, victim), point
        assert [step["parent"] is not None for step in user.steps(harness.job)].count(True) == (
            RESTORING.index(point) + 1
        )


@pytest.mark.parametrize("portable", ["", "1"], ids=["native", "portable"])
def test_a_short_seeded_run(user, portable):
    user.env["OUTLAST_PORTABLE"] = portable
    harness = Harness(user, seed=3 + bool(portable))
    while harness.tally["kills"] < 8:
        harness.random_round()
    assert harness.tally["steps seen"] > 50
