from collections import Counter

from .harness import play, supervised, wrong
from .story import ASKED, CONFLICT, IN_THE_WAY, LANDED

SEEDS = (0, 2, 3, 5, 8, 10, 1401)


def test_a_few_random_landings(user):
    with supervised(user):
        tally = sum((play(user, seed) for seed in SEEDS), Counter())
    assert not wrong(tally)
    outcomes = {f"land: {outcome}" for outcome in (LANDED, ASKED, CONFLICT, IN_THE_WAY)}
    outcomes |= {"revert: reverted", "rm: removed", "the user worked during a landing"}
    assert outcomes <= tally.keys(), "the stories have changed: choose seeds that reach each outcome"
