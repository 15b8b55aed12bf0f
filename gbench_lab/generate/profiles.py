"""Draws the values that decide each account's score. The tables are filled in to match."""

import numpy as np
import pandas as pd

SLAS = ["Bronze", "Silver", "Gold", "Platinum"]
# Within one band, every value scores the same.
JOB_BANDS = np.array([(3, 40), (41, 150), (151, 900)])
DAY_BANDS = np.array([(-300, 30), (31, 90), (91, 540)])
LAPSED_SHARE = 0.4  # of the contracts in the first band
# Shares of the published dataset: 450 High; 452 declining, 271 stable and 477 growing of 1,200.
HIGH_SHARE, MEDIUM_SHARE = 450 / 1200, 430 / 1200
TREND_SHARES = [452 / 1200, 271 / 1200]
TREND_RATIOS = np.array([(0.3, 0.75), (0.85, 1.15), (1.25, 2.2)])

# One account on each edge of the rules, set so that an off-by-one changes a golden.
PLANTED = pd.DataFrame(
    [
        ("High", "Silver", 22, 30, 61_400, 3, 820, 410),  # the last day of the -25 band
        ("High", "Bronze", 17, 31, 38_900, 4, 760, 300),  # the first of the -10 band; scores 40
        ("High", "Bronze", 28, 90, 72_300, 5, 905, 512),  # the last day that is a renewal
        ("High", "Bronze", 12, 91, 45_100, 5, 640, 0),  # the first without a penalty
        ("High", "Bronze", 33, 0, 27_800, 4, 1000, 799),  # renews today; only just declines
        ("High", "Bronze", 9, -1, 249_999, 4, 1000, 800),  # misses every trigger by one
        ("High", "Gold", 25, -45, 250_000, 5, 700, 280),  # value comes before tickets
        ("High", "Gold", 40, -20, 118_000, 4, 0, 0),  # no sessions at all
        ("High", "Bronze", 41, -60, 54_600, 5, 500, 600),  # exactly 1.2 times
        ("High", "Bronze", 150, 12, 96_200, 5, 0, 450),  # no earlier sessions
        ("High", "Bronze", 151, 18, 83_500, 5, 1320, 660),
        ("High", "Bronze", 14, -100, 31_700, 8, 580, 190),  # past the cap on tickets
        ("High", "Gold", 19, 15, 640_000, 6, 500, 601),  # all three triggers hold
        ("High", "Silver", 96, 21, 150_300, 1, 880, 350),  # scores 60: not poor
        ("Medium", "Bronze", 21, 9, 66_000, 4, 720, 310),  # fails the priority filter alone
        ("Low", "Bronze", 30, -30, 410_000, 3, 610, 900),
    ],
    columns=["priority", "sla", "jobs", "days", "value", "urgent", "earlier", "recent"],
)


def draw_profiles(rng: np.random.Generator, accounts: int) -> pd.DataFrame:
    """The planted accounts, then the drawn ones.

    Drawn accounts come in pairs of one priority and score, and the planted ones leave an odd
    number at or below each score but 35. So r1's cut after row 50 falls inside a tie at any seed,
    unless exactly 50 accounts are CRITICAL, which takes about twice the default size.
    """
    count = accounts - len(PLANTED)
    pairs = (count + 1) // 2

    def paired(values: np.ndarray) -> np.ndarray:
        return np.repeat(values, 2)[:count]

    high = round((accounts * HIGH_SHARE - (PLANTED.priority == "High").sum()) / 2)
    medium = round(pairs * MEDIUM_SHARE)
    priority = np.repeat(["High", "Medium", "Low"], [high, medium, pairs - high - medium])

    troubled = rng.random(pairs) < np.where(priority == "High", 0.19, 0.14)

    def band(usual: list[float], in_trouble: list[float]) -> np.ndarray:
        bands = [rng.choice(len(odds), pairs, p=odds) for odds in (in_trouble, usual)]
        return paired(np.where(troubled, *bands))

    sla = band([0.2, 0.3, 0.3, 0.2], [0.4, 0.3, 0.2, 0.1])
    fewest, most = JOB_BANDS[band([0.15, 0.35, 0.5], [0.5, 0.4, 0.1])].T
    jobs = rng.integers(fewest, most, endpoint=True)
    first, last = DAY_BANDS[band([0.17, 0.13, 0.7], [0.55, 0.25, 0.2])].T
    days = rng.integers(
        np.where(rng.random(count) < LAPSED_SHARE, first, np.maximum(first, 0)), last + 1
    )
    urgent = paired(rng.poisson(np.where(troubled, 3.4, 1.0)))

    # Troubled accounts decline more often.
    rank = (rng.normal(size=count) - 0.5 * paired(troubled)).argsort().argsort()
    trend = np.searchsorted(np.cumsum(TREND_SHARES) * count, rank, side="right")
    earlier = rng.integers(250, 1600, count)
    drawn = {
        "priority": paired(priority),
        "sla": np.array(SLAS)[sla],
        "jobs": jobs,
        "days": days,
        "value": rng.lognormal(11.3 + 0.3 * sla, 0.9).clip(6_000, 2_500_000).astype(int),
        "urgent": urgent,
        "earlier": earlier,
        "recent": (earlier * rng.uniform(*TREND_RATIOS[trend].T)).round().astype(int),
    }
    return pd.concat([PLANTED, pd.DataFrame(drawn)], ignore_index=True)
