"""The effort that stands for a budget of thinking tokens."""

_EFFORT_BY_BUDGET = {4096: "low", 16384: "medium"}  # for a budget of up to so many tokens


def effort_for(budget: int) -> str:
    return next((effort for most, effort in _EFFORT_BY_BUDGET.items() if budget <= most), "high")
