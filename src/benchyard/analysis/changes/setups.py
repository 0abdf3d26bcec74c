"""Finds the shifts that came with new hardware or a new driver.

The limits were chosen, and no benchmark measures them.
"""

import math
from collections.abc import Sequence
from statistics import median

from benchyard.analysis.changes.series import Series
from benchyard.analysis.changes.shifts import Shift, Today
from benchyard.analysis.changes.smoothed import SHORTEST_AT_THE_END
from benchyard.analysis.changes.timeline import Succession
from benchyard.analysis.stats import robust_sigma

_SETUP_Z = 4  # the standard errors by which the two setups must differ
_SETUP_ERROR_FACTOR = 1.5  # widens that error, which is one of medians of few runs
_TINY_ERROR = 1e-9  # keeps a z finite


def _median_in(values: Sequence[float], runs: list[int]) -> float:
    return median(values[run] for run in runs)


def shift_between_setups(succession: Succession, series: Series, raw: list[float]) -> Shift | None:
    """The shift that a series made when one setup took another's place, if the setups explain it.

    `raw` is the series with the setups' offsets still in it.
    """
    levelled, threshold = series.values, series.threshold
    old = [run for run in succession.old if not math.isnan(raw[run])]
    new = [run for run in succession.new if not math.isnan(raw[run])]
    if min(len(old), len(new)) < SHORTEST_AT_THE_END:
        return None
    old_level, new_level = _median_in(raw, old), _median_in(raw, new)
    size = new_level - old_level
    errors = [raw[run] - old_level for run in old] + [raw[run] - new_level for run in new]
    error = _SETUP_ERROR_FACTOR * robust_sigma(errors) * math.sqrt(1 / len(old) + 1 / len(new))
    z = abs(size) / (error + _TINY_ERROR)
    if abs(size) <= threshold or z < _SETUP_Z:
        return None

    # Where the two setups can be compared, what they do not explain is a commit's doing.
    old_offset = raw[old[0]] - levelled[old[0]]
    new_offset = raw[new[0]] - levelled[new[0]]
    setups_differ = abs(new_offset - old_offset) > threshold  # False if an offset is NaN
    if (old_offset or new_offset) and not setups_differ:
        return None
    before, after = series.scale.value_of(old_level), series.scale.value_of(new_level)
    return Shift(series.item, before, after, size, z, Today(0.0, before, now=after))
