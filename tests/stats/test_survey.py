"""Draws with unequal probabilities, and looks that share the 5%."""

import numpy as np
import pytest

from earmark.stats import survey
from earmark.stats.survey import Look, Order


def test_units_are_drawn_as_often_as_their_chances_say():
    weights = np.random.default_rng(0).pareto(1.5, 200) + 0.2
    drawn = np.bincount(np.concatenate([Order.drawn(weights, s).units[:40] for s in range(4000)]))
    chances = Order.drawn(weights, 0).chances(40)
    assert chances.sum() == pytest.approx(40)
    assert np.abs(drawn / 4000 - chances).max() < 0.03


@pytest.mark.parametrize("lead", [0.5, 0.95])
@pytest.mark.parametrize("knowing", [0.0, 0.8])
def test_a_total_is_unbiased_and_its_variance_is_not_too_small(lead, knowing):
    """A lopsided total shows any variance that comes from the draw itself."""
    rng = np.random.default_rng(1)
    sizes = rng.geometric(0.4, 5000).astype(float)
    values = sizes * np.where(rng.random(5000) < lead, 1, -1)
    guesses = np.where(rng.random(5000) < knowing, values, sizes * rng.choice([-1, 1], 5000))
    chances, totals = Order.drawn(sizes, 0).chances(100), []
    for seed in range(500):
        units = Order.drawn(sizes, seed).units[:100]
        totals.append(survey.total(values[units], guesses[units], chances[units], guesses.sum()))
    found = np.array([total.value for total in totals])
    assert abs(found.mean() - values.sum()) < 0.2 * found.std()
    assert 0.85 < np.mean([total.variance for total in totals]) / found.var() < 1.3
    assert (np.mean([total.slope for total in totals]) > 0.3) == bool(knowing)


def test_looking_after_every_answer_errs_at_most_one_time_in_twenty():
    coins = np.random.default_rng(2).choice([-1, 1], (20_000, 600)).cumsum(axis=1, dtype=np.int16)
    counts = np.arange(1, 601)
    bars = np.array([Look(0, 1, n, survey.LOOKS.get(n)).z(0.05) for n in counts.tolist()])
    assert 0.03 < (np.abs(coins) > bars * np.sqrt(counts + 1)).any(axis=1).mean() <= 0.05
    assert (np.abs(coins) > 1.96 * np.sqrt(counts + 1)).any(axis=1).mean() > 0.3


@pytest.mark.parametrize("share", [None, 0.76])
def test_the_p_value_is_the_level_at_which_the_interval_reaches_zero(share):
    look = Look(45.0, 100.0, 100, share)
    assert look.reach(look.p) == pytest.approx(45.0)
