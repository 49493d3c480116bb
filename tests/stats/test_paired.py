from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from earmark.stats.family import corrected, holm
from earmark.stats.intervals import estimate, t_critical
from earmark.stats.metric import Metric, divide, ratio
from earmark.stats.paired import compare, gap

WER = ratio("wer", "errors", "units", "lower", (0, np.inf))
ACCURACY = ratio("accuracy", "right", "samples", "higher")
F1 = Metric(
    "f1", ("wrong", "right"), lambda s: divide(2 * s[..., 1], 2 * s[..., 1] + s[..., 0]), "higher"
)


def counts(top, bottom=10):
    return np.stack(np.broadcast_arrays(top, bottom), axis=1).astype(float)


@st.composite
def pairs(draw):
    """Two systems' counts and the groups: few or many, dense or sparse, some with no words."""
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    size = draw(st.sampled_from([1, 5, 7, 12, 16, 60, 400]))
    words = random.integers(0, 20, size) + (np.arange(size) == 0)
    a = random.poisson(2, size)
    b = random.poisson(draw(st.sampled_from([2, 2.5, 4, 9])), size)
    b = np.where(random.random(size) < draw(st.sampled_from([0, 0.5, 0.95])), a, b)
    groups = random.integers(0, 1 + size // 3, size) if draw(st.booleans()) else None
    return counts(a, words), counts(b, words), groups


@given(pairs(), st.sampled_from([WER, F1]), st.sampled_from([1, 1.6, 3, 40, 499, 500, 3000]))
def test_the_interval_excludes_zero_exactly_when_the_gap_is_real(pair, metric, penalty):
    test = gap(metric, *pair, 42).judged(penalty)
    low = -np.inf if test.low is None else test.low
    high = np.inf if test.high is None else test.high
    assert 0 < test.p <= 1
    assert low <= test.difference <= high
    assert test.real == (test.p < 0.05) == (low > 0 or high < 0)


@given(pairs(), st.sampled_from([WER, F1]))
def test_swapping_the_systems_mirrors_the_result(pair, metric):
    a, b, groups = pair
    one, other = compare(metric, a, b, groups), compare(metric, b, a, groups)
    assert (one.difference, one.p) == (-other.difference, other.p)
    if one.difference and one.low is not None and one.high is not None:
        assert (one.low, one.high) == pytest.approx((-other.high, -other.low))


@given(st.lists(st.integers(-4, 6), min_size=2, max_size=11))
def test_with_few_groups_p_is_the_exact_permutation_test(differences):
    exact = stats.permutation_test(
        [differences], np.sum, permutation_type="samples", n_resamples=np.inf
    )
    a = counts(5 + np.array(differences))
    assert compare(WER, a, counts(np.full(len(a), 5))).p == pytest.approx(exact.pvalue)


@pytest.mark.parametrize(("wins", "losses"), [(6, 0), (14, 5), (40, 25), (330, 280)])
def test_on_accuracy_p_is_mcnemars(wins, losses):
    a = np.repeat([1, 0, 1], [wins, losses, 100])
    b = np.repeat([0, 1, 1], [wins, losses, 100])
    exact = stats.binomtest(wins, wins + losses).pvalue
    assert compare(ACCURACY, counts(a, 1), counts(b, 1)).p == pytest.approx(exact, abs=0.006)


def test_a_tiny_p_is_never_below_the_exact_one_and_survives_a_large_correction():
    a = np.repeat([1, 0], [45, 8])
    found = gap(ACCURACY, counts(a, 1), counts(1 - a, 1), None, 42)
    assert stats.binomtest(45, 53).pvalue <= found.p < 1e-5
    assert found.judged(3000).real


def test_holms_factors():
    ps = [0.03, 0.001, 0.02]
    assert np.multiply(ps, holm(ps)) == pytest.approx([0.04, 0.003, 0.04])


def test_equal_gaps_get_equal_intervals_wherever_they_stand_in_their_family():
    random = np.random.default_rng(0)
    errors = random.poisson(3, 200)
    tie = gap(WER, counts(random.permutation(errors)), counts(errors), None, 42)
    first, *others = corrected([tie] * 4, 42)
    assert others == [first] * 3


def test_holm_is_the_textbook_step_down():
    random = np.random.default_rng(0)
    base = counts(random.poisson(3, 80))
    rates = (3, 3.1, 3.5, 3.7, 3.7, 4, 6)
    gaps = [gap(WER, counts(random.poisson(rate, 80)), base, None, 42) for rate in rates]
    raw = np.array([found.p for found in gaps])
    order = np.argsort(raw)
    expected = np.minimum(1, np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1)))
    assert np.array([test.p for test in corrected(gaps, 42)])[order] == pytest.approx(expected)
    assert 0 < (expected < 0.05).sum() < len(raw)


@pytest.mark.parametrize("seed", range(6))
def test_shared_flips_are_westfall_and_youngs_step_down(seed):
    """Against the definition, written out. Eleven groups leave no gap at the smallest p."""
    random = np.random.default_rng(seed)
    errors = random.normal([[20], [20], [21], [22]], 2, (4, 11))
    differences = [a - b for a, b in combinations(errors, 2)]
    signs = np.array(list(product((1, -1), repeat=11)))
    flipped = [np.abs(signs @ d).round(9) for d in differences]
    own = np.array([stats.rankdata(-f, method="max") / len(signs) for f in flipped])
    order = np.argsort(own[:, 0])
    steps = [np.mean(own[order[n:]].min(axis=0) <= own[i, 0]) for n, i in enumerate(order)]
    gaps = [gap(WER, counts(a), counts(b), None, 42, range(11)) for a, b in combinations(errors, 2)]
    found = np.array([test.p for test in corrected(gaps, 42)])[order]
    # A far larger gap wins a tie, so each other test may take one flip and its mirror away.
    expected = np.maximum.accumulate(steps)
    assert np.all(found <= expected + 1e-9)
    assert np.all(found >= expected - 2 * 5 / len(signs) - 1e-9)


@pytest.mark.parametrize("groups", [6, 9])
def test_among_seven_equal_systems_winners_are_rare(groups):
    random, false = np.random.default_rng(groups), 0
    for _ in range(300):
        systems = speakers(random, groups, *[0.1] * 7)
        gaps = [gap(WER, a, b, None, 42, range(groups)) for a, b in combinations(systems, 2)]
        false += any(test.real for test in corrected(gaps, 42))
    assert false / 300 <= 0.07


@pytest.mark.parametrize("freedom", [1, 2, 3, 9, 39, 200, 201, 5000])
def test_the_t_quantile_is_scipys(freedom):
    assert t_critical(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-4)
    assert t_critical(freedom, 0.002) == pytest.approx(stats.t.ppf(0.999, freedom), rel=1e-3)


@pytest.mark.parametrize("right", [0, 20])
def test_a_perfect_or_hopeless_score_gets_wilsons_interval(right):
    found = estimate(ACCURACY, counts(np.arange(20) < right, 1))
    wilson = stats.binomtest(right, 20).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(tuple(wilson), abs=1e-9)


def test_systems_that_never_differed_are_not_proved_identical():
    same = counts(np.arange(50) % 2, 1)
    test = compare(ACCURACY, same, same)
    assert test.p == 1
    assert -0.1 < test.low < -0.05 < 0.05 < test.high < 0.1


def speakers(random, number, *rates):
    """Speakers differ in difficulty, in their number of words and in which system suits them."""
    words = random.integers(50, 400, number)
    hard = random.lognormal(-0.125, 0.5, number) * words
    suits = random.lognormal(-0.045, 0.3, (len(rates), number))
    return [counts(random.poisson(r * hard * s), words) for r, s in zip(rates, suits, strict=True)]


def test_with_ten_speakers_winners_are_rarely_false_and_intervals_cover():
    random = np.random.default_rng(1)
    trials = [speakers(random, 10, 0.1, 0.1, 0.07) for _ in range(800)]
    figures = [estimate(WER, a) for a, _, _ in trials]
    gaps = [compare(WER, a, c) for a, _, c in trials]
    assert np.mean([compare(WER, a, b).real for a, b, _ in trials]) <= 0.07
    assert 0.93 <= np.mean([x.low <= 0.1 <= x.high for x in figures]) < 0.99
    assert 0.93 <= np.mean([x.low <= 0.03 <= x.high for x in gaps]) < 0.99


def test_the_data_that_would_settle_it_settles_it_about_four_times_in_five():
    random = np.random.default_rng(2)
    pilots = (speakers(random, 30, 0.1, 0.09) for _ in range(100))
    a, b = next(p for p in pilots if 0.15 < compare(WER, *p).p < 0.4)
    size = round(30 * compare(WER, a, b).growth)
    draws = random.integers(0, 30, (200, size))
    assert 0.7 <= np.mean([compare(WER, a[rows], b[rows]).real for rows in draws]) <= 0.92


def test_a_flawless_transcript_has_no_wider_an_interval_than_one_with_an_error():
    flawless, flawed = (estimate(WER, counts(np.arange(20) < errors)) for errors in (0, 1))
    assert flawless.low == 0 < flawless.high < flawed.high


@pytest.mark.parametrize("size", [6, 8, 40])
def test_a_clean_sweep_does_not_prove_that_every_sample_would_be_won(size):
    found = compare(ACCURACY, counts(np.ones(size), 1), counts(np.zeros(size), 1))
    wins = stats.binomtest(size, size).proportion_ci(method="wilson")
    assert found.real
    assert (found.low, found.high) == pytest.approx((2 * wins.low - 1, 1))


def test_a_few_nearly_equal_scores_are_no_surer_than_equal_ones():
    equal, nearly = counts([2] * 6, 3), counts([2] * 5 + [1.5], [3] * 5 + [2])
    assert estimate(ACCURACY, equal).low < 0.35
    assert estimate(ACCURACY, nearly).low < 0.45


def test_a_few_long_recordings_are_not_taken_for_as_many_coin_flips():
    calls = counts([370, 372, 365, 375, 368, 371, 374, 366, 369, 373, 367], 400)
    assert 0.88 < estimate(ACCURACY, calls).low < 0.92
