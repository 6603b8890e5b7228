"""How long an upstream asks to be left alone. Some say so in a header, and others only in their error."""

import re
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

from toolbridge.model.json import Json

_NUMBER = r"\d{1,9}(?:\.\d{1,12})?"
_AMOUNT = re.compile(rf"({_NUMBER}) ?(ms|milli|h|m|s)", re.IGNORECASE)
_ADVICE = re.compile(rf"(?:(?:try again|retry) (?:in|after)|please wait) ((?:{_AMOUNT.pattern}){{1,3}})", re.IGNORECASE)
_SECONDS_IN = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600}


def delay_in_headers(headers: Mapping[str, str]) -> float | None:
    """The seconds in `retry-after-ms` or `retry-after`. A date is measured from the reply's own `date`."""
    milliseconds, after = headers.get("retry-after-ms", ""), headers.get("retry-after", "")
    if re.fullmatch(_NUMBER, milliseconds):
        return float(milliseconds) / 1000
    if re.fullmatch(_NUMBER, after):
        return float(after)
    try:
        wait = parsedate_to_datetime(after) - parsedate_to_datetime(headers.get("date", ""))
    except (ValueError, TypeError, OverflowError):
        return None
    return max(wait.total_seconds(), 0)


def delay_in_error(error: Json, message: str) -> float | None:
    """The seconds in a field such as ChatGPT's `resets_in_seconds`, in `RetryInfo`, or in words like "retry in 3s"."""
    resets_in = str(error.get("resets_in_seconds", error.get("retry_after")))
    if re.fullmatch(_NUMBER, resets_in):
        return float(resets_in)
    details = error.get("details")
    for detail in details if isinstance(details, list) else ():
        match detail:
            case {"retryDelay": str(duration)} if _AMOUNT.fullmatch(duration):
                return _seconds(duration)
    advice = _ADVICE.search(message)
    return _seconds(advice[1]) if advice else None


def _seconds(duration: str) -> float:
    return sum(float(amount) * _SECONDS_IN[unit.casefold()] for amount, unit in _AMOUNT.findall(duration))
