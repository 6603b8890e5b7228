"""How hard a model is asked to think."""

from collections.abc import Iterable
from typing import Literal, get_args

type Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]

EFFORTS: tuple[str, ...] = get_args(Effort.__value__)  # from least to most

_EFFORT_BY_BUDGET = {4096: "low", 16384: "medium"}  # for a budget of up to so many tokens


def effort_for(budget: int) -> str:
    """The effort that stands for a budget of thinking tokens."""
    return next((effort for most, effort in _EFFORT_BY_BUDGET.items() if budget <= most), "high")


def least_effort(efforts: Iterable[Effort] | None) -> Effort | None:
    """The least of those that a model takes, or None if none is known."""
    return min(efforts or (), key=EFFORTS.index, default=None)
