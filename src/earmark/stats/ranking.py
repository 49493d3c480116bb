"""Bradley-Terry strengths: i beats j with the odds exp(strength[i] - strength[j])."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from earmark.stats.groups import FEWEST_GROUPS
from earmark.stats.intervals import ALPHA, Z, t_critical
from earmark.stats.metric import Floats

_DRAWS = 2000
_DRAWS_AT_ONCE = 100


@dataclass(frozen=True, slots=True, eq=False)
class Ranking:
    """Each player's strength in log odds against an average player, with its 95% interval."""

    strength: Floats
    low: Floats
    high: Floats
    ahead: NDArray[np.bool_]
    """Whether i's lead over j is real, with a 5% chance of any false lead among all the pairs."""


def rank(wins: Floats, seed: int) -> Ranking | None:
    """Rank from `wins[group, i, j]`, how often i beat j in a group. A tie is half a win for each.

    None if the players fall into sets that never met, since no data then orders the sets.

    The groups are resampled whole, with Rubin's (1981) continuous weights, so that no draw loses
    a player. One imagined group of draws is added, or where meetings are sparse one drawn meeting
    for each free strength, as in Firth's (1993) correction. That keeps an unbeaten player's
    strength finite, and its interval wide while the groups are few.
    """
    games = wins + wins.swapaxes(1, 2)
    meetings = np.count_nonzero(games, axis=0)
    if not _connected(meetings > 0):
        return None
    share = np.maximum(meetings / len(wins) / 2, (len(meetings) - 1) / np.count_nonzero(meetings))
    per_meeting = games.sum(axis=0) / np.maximum(meetings, 1)
    random = np.random.default_rng(abs(seed))
    draws = []
    for _ in range(_DRAWS // _DRAWS_AT_ONCE):
        weights = random.exponential(size=(_DRAWS_AT_ONCE, len(wins)))
        imagined = random.gamma(share, size=(_DRAWS_AT_ONCE, *meetings.shape)).clip(1e-4)
        draws.append(bradley_terry(np.tensordot(weights, wins, 1) + imagined * per_meeting))
    strengths = np.concatenate(draws)
    low, high = np.quantile(strengths, [ALPHA / 2, 1 - ALPHA / 2], axis=0)
    strength = bradley_terry(wins.sum(axis=0) + share * per_meeting)
    return Ranking(strength, low, high, _ahead(strengths, len(wins)))


def _ahead(draws: Floats, groups: int) -> NDArray[np.bool_]:
    """By Bonferroni's bound. An unbeaten player's lead has no ceiling, so only its floor counts."""
    players = draws.shape[1]
    if groups < FEWEST_GROUPS:
        return np.zeros((players, players), bool)
    low, middle = np.quantile(draws[:, :, None] - draws[:, None, :], [ALPHA / 2, 0.5], axis=0)
    # The spread is itself estimated from the groups, so few of them call for Student's margin.
    spread = (middle - low) / Z * t_critical(groups - 1) / Z
    return np.asarray(middle > NormalDist().inv_cdf(1 - ALPHA / players / (players - 1)) * spread)


def bradley_terry(wins: Floats) -> Floats:
    """The likeliest strengths, with a mean of zero, for `wins[..., i, j]`. By Newton's method."""
    games = wins + wins.swapaxes(-1, -2)
    players = np.eye(wins.shape[-1])
    strength = np.zeros(wins.shape[:-1])
    for _ in range(100):
        chance = 1 / (1 + np.exp(strength[..., None, :] - strength[..., :, None]))
        slope = (wins - games * chance).sum(axis=-1)
        links = games * chance * (1 - chance)
        # Adding one to every entry pins the mean, which the games leave free.
        curvature = players * (links.sum(axis=-1, keepdims=True) + 1e-12) - links + 1
        step = np.linalg.solve(curvature, slope[..., None])[..., 0]
        longest = np.abs(step).max(axis=-1, keepdims=True)
        strength += step / np.maximum(longest, 1)
        if longest.max() < 1e-8:
            break
    return strength


def _connected(met: NDArray[np.bool_]) -> bool:
    reached = np.arange(len(met)) == 0
    for _ in met:
        reached |= met[reached].any(axis=0)
    return bool(reached.all())
