"""Codex's remote compaction, on an upstream that has none: the model writes a summary, which travels in an envelope."""

from collections.abc import Iterable, Iterator

from toolbridge.model.errors import Code, Failure
from toolbridge.model.events import Close, End, Event, Open, Start
from toolbridge.model.parts import Call, Compaction, Result, Text
from toolbridge.model.profile import Target
from toolbridge.model.request import Request
from toolbridge.rules.envelope import seal, unseal

_INSTRUCTION = (
    "This conversation is about to be replaced by your summary of it, and the work will go on from that alone. "
    "Write the summary now, and call no tool. Keep what the user asked for and ruled out, the decisions made, the "
    "files, commands and results that still matter, any earlier summary's content, and what remains to be done."
)
MAX_OVERFLOWS = 8
_KEPT_SHARE, _LONGEST_RESULT = 0.75, 64_000
_LEAD_IN = "The earlier conversation was compacted. This is its summary:\n\n"


def is_the_upstreams(request: Request, target: Target) -> bool:
    return request.native and target.profile.compaction


def replay(part: Compaction, request: Request, target: Target) -> Compaction | Text:
    if not part.token:  # the trigger
        return part if is_the_upstreams(request, target) else Text(_INSTRUCTION)
    envelope = unseal(part.token)
    if envelope and isinstance(summary := envelope.get("summary"), str):
        return Text(_LEAD_IN + summary)
    if envelope is None and request.native:
        return part
    raise Failure(
        Code.unreadable_compaction,
        "the `compaction` item stands for the whole earlier conversation, and this upstream cannot read it. "
        "Go back to the model that made it, or start a new conversation.",
    )


def shorten(request: Request, overflows: int) -> None:
    """Give up the oldest part of a history that is too long even to summarise, and more of it each time.

    Codex does that itself when it writes the summary, and here it would only fail again on every later turn.
    """
    essential = (turn.role == "system" or any(isinstance(p, Compaction) for p in turn.parts) for turn in request.turns)
    others = [turn for turn, kept in zip(request.turns, essential, strict=True) if not kept]
    lost = set(others[: int(len(others) * (1 - _KEPT_SHARE**overflows))])
    lost_calls = {part.id for turn in lost for part in turn.parts if isinstance(part, Call)}
    lost |= {turn for turn in others for part in turn.parts if isinstance(part, Result) and part.call_id in lost_calls}
    request.turns = [turn for turn in request.turns if turn not in lost]
    longest = _LONGEST_RESULT >> overflows
    for result in (part for turn in others for part in turn.parts if isinstance(part, Result)):
        for part in result.content:
            if isinstance(part, Text) and len(part.text) > longest:
                part.text, part.raw, result.raw = f"{part.text[:longest]} [cut]", None, None
    request.notice("input", "too long to summarise: the oldest part was left out")


class Summarise:
    """Turns the whole reply into one compaction item."""

    def __init__(self, origin: Target) -> None:
        self._origin = origin
        self._texts: list[str] = []

    def __call__(self, events: Iterable[Event]) -> Iterator[Event]:
        for event in events:
            match event:
                case Start():
                    yield event
                case Close(part=Text(text=text)):
                    self._texts.append(text)
                case Open(part=Call()):
                    raise _no_summary()
                case End():
                    summary = "".join(self._texts).strip()
                    if event.stop != "done" or not summary:
                        raise _no_summary()
                    part = Compaction(seal("compaction", self._origin, {"summary": summary}))
                    yield from (Open(part), Close(part), event)


def _no_summary() -> Failure:
    return Failure(Code.bad_reply, "the model gave no complete summary, so nothing was compacted.")
