"""Codex's remote compaction, on an upstream that has none: the model writes a summary, which travels in an envelope."""

from collections.abc import Iterable, Iterator

from toolbridge.model.errors import Code, Failure
from toolbridge.model.events import Close, End, Event, Open, Start
from toolbridge.model.parts import Compaction, Text
from toolbridge.model.profile import Target
from toolbridge.model.request import Request
from toolbridge.rules.envelope import seal, unseal

_INSTRUCTION = (
    "This conversation is about to be replaced by your summary of it, and the work will go on from that alone. "
    "Write the summary now, and call no tool. Keep what the user asked for and ruled out, the decisions made, the "
    "files, commands and results that still matter, any earlier summary's content, and what remains to be done."
)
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
                case End():
                    summary = "".join(self._texts).strip()
                    if event.stop != "done" or not summary:
                        raise Failure(Code.bad_reply, "the model gave no complete summary, so nothing was compacted.")
                    part = Compaction(seal("compaction", self._origin, {"summary": summary}))
                    yield from (Open(part), Close(part), event)
