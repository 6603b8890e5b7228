"""What `run` says when its command ends: who answered, at what cost, and what the bridge had to do.

Clients show none of the bridge's notices, and of a failure often only that they retry.
"""

from collections import Counter
from collections.abc import Iterable

from toolbridge.model.json import Json
from toolbridge.model.text import printable

_MOST_NAMED = 5  # in one list
_LONGEST = 500  # characters of a client's or an upstream's text
_MENDS = {"call": "calls written as text", "name": "names", "arguments": "arguments"}


def summary(outcomes: list[Json]) -> list[str]:
    """A paragraph for each target, in the order of first use, and then the last failure."""
    by_target: dict[str | None, list[Json]] = {}
    for outcome in outcomes:
        by_target.setdefault(outcome["upstream"], []).append(outcome)
    paragraphs = [_paragraph(target, served) for target, served in by_target.items()]

    failed = [outcome for outcome in outcomes if outcome["error"]]
    if failed:
        message = str(failed[-1]["message"]).removeprefix("toolbridge: ")
        heading = "the failure" if len(failed) == 1 else f"the last of {len(failed)} failures"
        paragraphs.append(f"{heading}: {_safe(message)}")
    return paragraphs


def _paragraph(target: str | None, outcomes: list[Json]) -> str:
    details = {
        "asked for as": _other_names(target, outcomes),
        "answered after": _counted(name for each in outcomes for name in each["passed_over"]),
        "mended": _counted(_MENDS.get(kind, kind) for kind in _added_up(outcomes, "mends").elements()),
        "images and files": _counted(_added_up(outcomes, "media").elements()),
        "withheld": _counted(name for each in outcomes for name in _withheld(each)),
        "failed": _counted(each["error"] for each in outcomes if each["error"]),
    }
    lines = [f"{_safe(target or 'no upstream')}: {', '.join(_totals(outcomes))}"]
    lines += [f"  {title}: {text}" for title, text in details.items() if text]
    return "\n".join(lines)


def _totals(outcomes: list[Json]) -> list[str]:
    usage = _added_up(outcomes, "usage")
    searches = sum(outcome["searches"] for outcome in outcomes)

    totals = [_amount(len(outcomes), "request", "requests")]
    if usage["input"]:
        totals.append(f"{usage['input']:,} tokens in ({usage['cached'] / usage['input']:.0%} cached)")
    if usage["input"] or usage["output"]:
        totals.append(f"{usage['output']:,} out")
    if searches:
        totals.append(_amount(searches, "search", "searches"))
    return totals


def _added_up(outcomes: list[Json], field: str) -> Counter[str]:
    """The sums of a field that holds counts by name."""
    total: Counter[str] = Counter()
    for outcome in outcomes:
        total.update(outcome[field] or {})
    return total


def _other_names(target: str | None, outcomes: list[Json]) -> str:
    """The names that the client asked for and that are not the target's, such as a mistyped one after `/model`."""
    own = (None, target, str(target).partition("/")[2])
    return _counted(outcome["model"] for outcome in outcomes if outcome["model"] not in own)


def _withheld(outcome: Json) -> list[str]:
    return [name for name, why in outcome["notices"].items() if why.startswith("withheld")]


def _counted(things: Iterable[str]) -> str:
    """The commonest things, each with its count."""
    counts = Counter(things)
    named = [f"{_safe(thing)} ({count})" for thing, count in counts.most_common(_MOST_NAMED)]
    if len(counts) > len(named):
        named.append(f"and {len(counts) - len(named)} more")
    return ", ".join(named)


def _amount(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"


def _safe(text: str) -> str:
    return printable(text[:_LONGEST])
