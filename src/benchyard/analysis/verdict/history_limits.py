"""The limits of the rule against history. Those of the noise are in noise.py and levels.py.

A size is a logarithm of a ratio, and a z is a number of standard deviations.

The four margins of a record were fitted with benchmarks/verdicts.py. The other limits were chosen,
with no fit of their own, and that benchmark measures them together.
tests/unit/analysis/test_history_limits.py shows what each does to a small case.
"""

import math

# Young series.

FEWEST_RUNS = 5
"""A series with fewer runs of history is young: it is never red, and never cleared."""
YOUNG_SUSPECT_SIZE = math.log(1.2)
"""A young series is a suspect when it is this much worse than its newest run."""
YOUNG_NOISE = 0.025
"""The least noise that is assumed of a young series, which has too few runs to show its own."""

# Any series.

SUSPECT_Z = 2.5
"""A head within this is noise. It is also the lowest limit for a suspect, and for two runs."""
CLEAR_Z = 5.0
"""One run, or the shift of the whole suite, is red or improved only beyond this."""
BLATANT_Z = 8.0
"""Beyond this, one run can be red by its size alone, or because the series never varied."""
GLARING_SIZE = math.log(1.8)
"""More than hosted runners differ from each other, so a slow runner does not explain it."""
ENORMOUS_SIZE = math.log(4)
"""A change of this size is certain however short or noisy the history..."""
ENORMOUS_RANGES = 2
"""...if it is also this many times the history's whole range."""
LEAST_LEVEL_SHIFT = 1 / 3
"""A lasting shift starts a new level only if it is over this share of the threshold."""
OTHER_HARDWARE_SIZE = math.log(1.3)
"""How far a CPU model that the history lacks may be from it. It widens the interval."""

# The z that makes one run a suspect and two runs red. See `against_history._z_limit`.

Z_OF_ONE_SERIES = 1.45
"""Where that limit starts, before `SUSPECT_Z` is applied as its floor."""
Z_PER_LOG_SERIES = 0.36
"""How it grows with the logarithm of the number of series: to 3.4 for 200."""
Z_PER_LOG_RANK = 0.5
"""How it falls with the logarithm of the number of series that pass it."""

# The margins of a record. One run is red when it beats the suite's tallest spike by these. Chance
# alone sets a record once in 41 pull requests; the margins keep that true of noise that changes
# its habits.

SHARPNESS_MARGIN = 1.25
"""The factor by which it must beat the sharpest spike, each in units of its series' noise."""
SIZE_MARGIN = 1.5
"""The factor by which it must beat the largest spike, to be red by its size."""
OUTLIER_SHARE = 0.6
"""The share of the largest outlier's size that it must reach, to be red by its sharpness."""
SPIKE_NOISE_FLOOR = 0.015
"""Added to a series' noise, so that a tiny step of a quiet series is no record."""

OUTLIER_SHARPNESS = 4.0
"""A spike that is sharper than this is an outlier, and no ordinary noise."""

# The shift that all series of a run share.

LARGE_SUITE = 8
"""From this many series, the shift is their median. Of fewer, all must have moved."""
QUIETEST_SHARE = 1 / 4
"""This share of the series, the quietest, weigh alike, so that a few cannot set the shift."""
LEAST_SUITE_LEVEL_SHIFT = 0.01
"""A lasting shift of the whole suite starts a new level only if it is over this size."""
TAKES_PART_Z = 2
"""A series gets the suite's verdict when it has moved that way by this much of its own noise."""

# What main has just gained.

GAIN_OVER_DIP = 2
"""Main's newest run is a gain when it lies this many times as deep as any earlier dip."""
UNDONE_SHARE = 1 / 2
"""A head that gives up this share of a gain is a suspect, however noisy the series."""
