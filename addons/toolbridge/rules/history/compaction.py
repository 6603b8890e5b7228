"""Compaction on an upstream that has none: the model writes a summary, which travels in an envelope."""

from collections.abc import Iterable

from toolbridge.model.errors import Code, Failure
from toolbridge.model.events import Close, End, Event, Open, Stage, Start
from toolbridge.model.parts import Call, Compaction, Text
from toolbridge.model.request import Request
from toolbridge.model.tools import Choice
from toolbridge.profile import Profile, Target
from toolbridge.rules.history.envelope import seal, unseal

INSTRUCTION = (
    "This conversation is about to be replaced by your summary of it, and the work will go on from that alone. "
    "Write the summary now, and call no tool. Keep what the user asked for and ruled out, the decisions made, the "
    "files, commands and results that still matter, any earlier summary's content, and what remains to be done."
)
LEAD_IN = "The earlier conversation was compacted. This is its summary:\n\n"


def upstream_compacts(request: Request, profile: Profile) -> bool:
    """Whether the upstream makes this client's compactions itself."""
    return request.client.name == profile.protocol and profile.server.compaction


def wants_summary(request: Request, profile: Profile) -> bool:
    """Whether the client asks for a compaction that the bridge has to make."""
    return request.compact and not upstream_compacts(request, profile)


def ask_for_summary(request: Request, profile: Profile) -> None:
    """Rule out calls and formats. The tools stay declared, for the cache, where the server can be trusted with them."""
    request.choice = Choice("none", allowed=None if profile.traits.heeds_choice_none else [])
    request.format = None


def replay_compaction(part: Compaction, request: Request, target: Target) -> Compaction | Text:
    """What the upstream gets for a compaction in the history, or for the request to make one."""
    if not part.token:
        return part if upstream_compacts(request, target.profile) else Text(INSTRUCTION)
    envelope = unseal(part.token)
    if envelope is None and part.original:
        return part
    summary = envelope.get("summary") if envelope else None
    if isinstance(summary, str):
        return Text(LEAD_IN + summary)
    raise Failure(
        Code.unreadable_compaction,
        "the `compaction` item stands for the whole earlier conversation, and this upstream cannot read it. "
        "Go back to the model that made it, or start a new conversation.",
    )


def summary_of(texts: Iterable[str], end: End) -> str:
    """The summary in a reply. Anything but a finished text is a failure, because the history is about to be lost."""
    summary = "".join(texts).strip()
    if end.stop != "done" or not summary:
        raise _no_summary()
    return summary


def compaction_events(summary: str, origin: Target) -> list[Event]:
    """The events of a compaction that holds `summary` in an envelope."""
    part = Compaction(seal("compaction", origin, {"summary": summary}))
    return [Open(part), Close(part)]


class Summarise(Stage):
    """Turns the whole reply into one compaction."""

    rewrites = True

    def __init__(self, origin: Target) -> None:
        self._origin = origin
        self._texts: list[str] = []

    def feed(self, event: Event) -> Iterable[Event]:
        match event:
            case Start():
                return [event]
            case Close(part=Text(text=text)):
                self._texts.append(text)
            case Open(part=Call()):
                raise _no_summary()
            case End():
                return [*compaction_events(summary_of(self._texts, event), self._origin), event]
        return []


def _no_summary() -> Failure:
    return Failure(Code.bad_reply, "the model gave no complete summary, so nothing was compacted.", scope="model")
