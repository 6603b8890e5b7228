"""The record of what was mended in one reply."""

from dataclasses import dataclass
from typing import Literal

from toolbridge.model.request import Request

type MendKind = Literal["call", "name", "arguments"]

_NOTICES: dict[MendKind, str] = {
    "call": "a call written as text became a call",
    "name": "a call's name was mended",
    "arguments": "a call's arguments were mended",
}
_LONGEST_KEPT = 16_384  # characters


@dataclass(frozen=True, slots=True)
class Mend:
    """One change to one call: what the model wrote, and what that became."""

    kind: MendKind
    tool: str  # its wire name
    before: str
    after: str


class MendLog:
    """Makes each mend a notice, and keeps it for the exchange's report."""

    def __init__(self, request: Request) -> None:
        self.mends: list[Mend] = []
        self._request = request

    def add(self, kind: MendKind, tool: str, before: str, after: str) -> None:
        self._request.notice(f"mend.{kind}", _NOTICES[kind])
        self.mends.append(Mend(kind, tool, _clipped(before), _clipped(after)))


def _clipped(text: str) -> str:
    if len(text) <= _LONGEST_KEPT:
        return text
    return f"{text[:_LONGEST_KEPT]}… ({len(text)} characters in all)"
