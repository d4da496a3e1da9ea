"""Maps an axis's values to places in a picture, and chooses round values to label."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

_MOST_INTERVALS = 6


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    start: float  # the place of `low`
    end: float

    def place(self, value: float) -> float:
        return self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start)

    def ticks(self) -> list[tuple[float, str]]:
        """Round values within the scale, each with its label."""
        step = _round_step(self.high - self.low)
        decimals = max(0, -math.floor(math.log10(step)))
        first, last = math.ceil(round(self.low / step, 6)), math.floor(round(self.high / step, 6))
        return [(n * step, f"{n * step:,.{decimals}f}") for n in range(first, last + 1)]


def round_limits(values: Sequence[float]) -> tuple[float, float]:
    """The nearest round values that enclose these, and that differ even when these don't."""
    low, high = min(values, default=0), max(values, default=1)
    if math.isclose(low, high, abs_tol=1e-9):
        margin = max(abs(low) / 10, 0.5)
        low, high = low - margin, high + margin
    step = _round_step(high - low)
    return math.floor(low / step) * step, math.ceil(high / step) * step


def _round_step(span: float) -> float:
    power = 10.0 ** math.floor(math.log10(span / _MOST_INTERVALS))
    return next(power * n for n in (1, 2, 5, 10) if span / (power * n) <= _MOST_INTERVALS + 1e-6)
