"""The scale on which changes are looked for: higher is worse, and differences are relative."""

import math
from collections.abc import Sequence
from itertools import filterfalse
from operator import neg

from benchyard.model.measurement import Better

_DIGITS = 12  # of a value that comes back from the scale; the rest are floating point's errors
_ZERO_SHARE = 0.01
_LEAST_FLOAT = math.ulp(0.0)
_LARGEST_POWER = 700  # of e, that a float holds


class Scale:
    """The logarithm, or a share of the largest value where some are negative.

    Zero counts as a small share of the least other value.
    """

    def __init__(self, values: Sequence[float], better: Better | None) -> None:
        known = list(filterfalse(math.isnan, values))
        self._is_reversed = better == "higher"
        self._unit: float | None = None
        self._zero = 0.0
        least = min(known, default=1.0)
        if least < 0:
            self._unit = max(map(abs, known))
        elif least == 0:
            self._zero = max(min(filter(None, known), default=1.0) * _ZERO_SHARE, _LEAST_FLOAT)

    def levels(self, values: Sequence[float]) -> list[float]:
        """The values on this scale. NaN stays NaN."""
        unit = self._unit
        if self._zero:
            values = [value or self._zero for value in values]
        scaled = map(math.log, values) if unit is None else (value / unit for value in values)
        return list(map(neg, scaled) if self._is_reversed else scaled)

    def value_of(self, level: float) -> float:
        """Undoes `levels`."""
        if self._is_reversed:
            level = -level
        value = math.exp(min(level, _LARGEST_POWER)) if self._unit is None else level * self._unit
        if self._zero and value < 2 * self._zero:
            return 0.0
        return float(f"{value:.{_DIGITS}g}") + 0.0  # the sum turns -0 into 0
