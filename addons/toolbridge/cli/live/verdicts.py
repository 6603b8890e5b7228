"""What came of a probe, and whose doing that is."""

from dataclasses import dataclass, field
from enum import Enum

from toolbridge.exchange.memory import as_toml
from toolbridge.model.json import Json

# The notices that say that the bridge stood in for something that the server or the model did not do.
_HELPING_NOTICES = {
    "retry": "the bridge asked again",
    "reasoning": "the reasoning was left out of the history",
    "usage": "token counts",
}


class Verdict(Enum):
    OK = "ok"
    HELPED = "bridge helped"  # the client gets by, because the bridge made up for something
    WRONG = "model wrong"  # the server answered, and the answer is not what was asked for
    REFUSED = "server refused"
    FAILED = "failed"  # there was no key or no connection, or the reply broke off or could not be read
    SKIPPED = "not tried"

    @property
    def works(self) -> bool:
        return self in (Verdict.OK, Verdict.HELPED)


class Setback(Exception):
    """Ends a probe with a verdict other than success."""

    def __init__(self, verdict: Verdict, cause: str) -> None:
        super().__init__(cause)
        self.verdict = verdict


@dataclass(frozen=True, slots=True)
class Result:
    """One probe's row in the table."""

    probe: str
    verdict: Verdict
    remarks: list[str]  # the cause of a setback, and then what the bridge made up for
    first_token_seconds: float | None = None
    outcomes: list[Json] = field(default_factory=list)  # one for each request

    def tokens(self, kind: str) -> int:
        """The `input` or `output` tokens of its requests together."""
        return sum(outcome["usage"][kind] for outcome in self.outcomes if outcome["usage"])


def setback_in(report: Json, status: int) -> Setback | None:
    """What the error in an exchange's report means, if it has one. `status` is the one that the client got."""
    if not report["error"]:
        return None
    cause = report["message"].removeprefix("toolbridge: ")
    if report["error"] == "upstream_error":
        when = f"HTTP {status}" if status >= 400 else "in mid-reply"
        return Setback(Verdict.REFUSED, f"{when}: {cause}")
    if report["error"] == "bad_reply" and report["scope"] == "model":
        return Setback(Verdict.WRONG, cause)
    return Setback(Verdict.FAILED, cause)


def help_in(report: Json) -> list[str]:
    """All that the bridge made up for in one exchange, in words."""
    notices = report["notices"]
    helps = [_after(failed) for failed in report["failed_attempts"]]
    helps += [why for name, why in notices.items() if name.startswith("mend.")]
    helps += [f"{words}: {notices[name]}" for name, words in _HELPING_NOTICES.items() if name in notices]
    if "left out" in report["media"]:
        helps.append(f"the model got a line in place of the image. {_why_undescribed(report)}")
    if "described" in report["media"]:
        helps.append("the model got another model's description in place of the image")
    return helps


def _why_undescribed(report: Json) -> str:
    for call in report["calls"]:
        if call["target"] != report["upstream"]:
            return f"{call['target']}, the route's `vision`, gave no description"
    return "Set `vision` on the route to have images described"


def _after(failed: Json) -> str:
    """What the bridge did after an attempt that failed."""
    if failed["adjustment"]:
        return f"asked again with {as_toml(failed['adjustment'])} after: {failed['message']}"
    who = f"{failed['target']} with {failed['key']}" if failed["key"] else failed["target"]
    return f"{who} failed: {failed['message']}"
