"""What toolbridge aims for on a row, and whether a figure gets there."""

import operator
from dataclasses import dataclass
from fractions import Fraction

HEADINGS = ["Target", "Bound", "Result"]
_COMPARISONS = {"≤": operator.le, "<": operator.lt, "≥": operator.ge}


@dataclass(frozen=True)
class Goal:
    """The target is the aim. The bound is the worst that is acceptable. Each is a decimal or a fraction, as text."""

    target: str = ""
    bound: str = ""
    sign: str = "≤"

    def best(self, figures):
        return max(figures) if self.sign == "≥" else min(figures)

    def cells(self, figure):
        """The cells under `HEADINGS`. A figure is judged before it is rounded, and None is not judged."""
        limits = [f"{self.sign} {limit}" if limit else "" for limit in (self.target, self.bound)]
        return [*limits, self._result(figure)]

    def _result(self, figure):
        if figure is None or not (self.target or self.bound):
            return ""
        meets = _COMPARISONS[self.sign]
        if self.target and meets(figure, Fraction(self.target)):
            return "target met"
        if not self.bound:
            return "target missed"
        return "within bound" if meets(figure, Fraction(self.bound)) else "past bound"
