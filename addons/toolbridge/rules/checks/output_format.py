"""Structured output: telling the model a schema that cannot be sent, and validating its answer."""

import re
from collections.abc import Iterable
from dataclasses import replace

from toolbridge.model.events import Close, Delta, End, Event, Open, Stage, whole_text
from toolbridge.model.json import Malformed, dumps, loads
from toolbridge.model.parts import Call, Citation, Search, Text
from toolbridge.model.request import Format, Request
from toolbridge.model.traits import Feature
from toolbridge.profile import Profile
from toolbridge.rules.checks.broken import broken
from toolbridge.rules.schemas import has_rejected_root, is_too_open
from toolbridge.rules.schemas.strictness import REWRITTEN, format_in_dialects
from toolbridge.rules.schemas.validation import checker

_OPENING_FENCE = re.compile(r"(`{3,}|~{3,})[A-Za-z0-9]*")
_BARE_ANSWER = "Your final answer must be that JSON alone, with no other text and no code fence."


def fit_format(request: Request, profile: Profile, prefill: str, has_rounds: bool) -> "FormatCheck | None":
    """Ask for the request's format as the upstream can take it. Returns the check that the answer then needs.

    A peer that is sent all of the format needs none, unless the bridge may put the answer together from several rounds.
    """
    wanted = request.format
    if wanted is None:
        return None
    is_sent_whole = _ask_for(wanted, request, profile)
    if is_sent_whole and request.native and not has_rounds:
        return None
    shows_searches = request.client.shows_searches
    may_lose_preamble = not shows_searches and (has_rounds or request.search is not None)  # so none may go out early
    return FormatCheck(
        wanted, prefill, may_stream=is_sent_whole and not may_lose_preamble, has_one_text=not shows_searches
    )


def _ask_for(wanted: Format, request: Request, profile: Profile) -> bool:
    """Put the format into the request, and say whether the upstream is asked to hold the answer to all of it."""
    if not _can_send(wanted, profile):
        _tell_model(wanted, request, profile)
        return False
    if wanted.schema is None:
        return True
    if not request.native and is_too_open(wanted.schema, request, profile):
        wanted.strict = False
    fitted = format_in_dialects(wanted.schema, request, profile)
    if fitted is None or has_rejected_root(fitted.schema, request, profile):
        _tell_model(wanted, request, profile)
        return False
    if fitted.schema is not wanted.schema:
        request.format = replace(wanted, schema=fitted.schema, original=None)
        request.notice("format.schema", REWRITTEN)
    return not fitted.is_loosened


def _tell_model(wanted: Format, request: Request, profile: Profile) -> None:
    request.instructions.append(Text(_instruction(wanted)))
    request.format = _nearest(wanted, profile)


def _can_send(shape: Format, profile: Profile) -> bool:
    if shape.schema is None:
        return profile.sends(Feature.JSON_OBJECT) and profile.limits.json_object
    return profile.sends(Feature.OUTPUT_SCHEMA) and profile.limits.json_schema


def _nearest(shape: Format, profile: Profile) -> Format | None:
    """The upstream's mode for any JSON object, where it has one and the answer is to be an object."""
    is_object = shape.schema is not None and shape.schema.get("type") == "object"
    return Format(None) if is_object and _can_send(Format(None), profile) else None


def _instruction(shape: Format) -> str:
    if shape.schema is None:
        return f"Answer with one JSON object. {_BARE_ANSWER}"
    purpose = f"{shape.description}\n" if shape.description else ""
    return f"Answer with JSON that fits this JSON Schema:\n{purpose}{dumps(shape.schema).decode()}\n{_BARE_ANSWER}"


class FormatCheck(Stage):
    """Validates the final answer, less any code fence around it. It works on events that are in order.

    The final answer is the text after the last search, in a reply with no calls. The reply is held until it has been
    validated, so that a wrong one can be asked for again. With `may_stream`, the upstream was sent the format, so text
    that begins like JSON goes out as it arrives, and only its Close is held.

    The client will put its `prefill` in front of the answer. With `has_one_text` it will also join the reply's texts,
    so what the model says before a search is left out.
    """

    rewrites = True

    def __init__(self, shape: Format, prefill: str, may_stream: bool, has_one_text: bool) -> None:
        self._check = checker({"type": "object"} if shape.schema is None else shape.schema)
        self._prefill = prefill
        self._may_stream = may_stream
        self._has_one_text = has_one_text
        self._held: list[Event] = []
        self._texts: list[Text] = []
        self._first_character = ""  # of the answer, white space aside
        self._has_call = False
        self._leaves_out_text = False  # a later round will give the answer

    def feed(self, event: Event) -> Iterable[Event]:
        match event:
            case End():
                return self._end(event)
            case Open(part=Call(tool=tool)):
                self._has_call = True
                if tool.is_hosted:
                    self._drop_preamble()
                    self._leaves_out_text = self._has_one_text
            case Open(part=Text()) | Delta(part=Text()) | Close(part=Text()) if self._leaves_out_text:
                return []
            case Open(part=Search()):
                self._drop_preamble()
                self._texts, self._first_character = [], ""
            case Open(part=Text() as text):
                self._texts.append(text)
            case Delta(part=Text()) if not self._first_character:
                self._first_character = event.text.lstrip()[:1]
        self._held.append(event)
        return self._release() if self._can_pass(event) else []

    def _can_pass(self, event: Event) -> bool:
        if self._has_call:
            return True
        if not self._may_stream:
            return False
        if not self._texts:
            return True
        return self._first_character in ("{", "[") and isinstance(event, Delta)

    def _drop_preamble(self) -> None:
        """Drop the texts so far, except one that has begun to go out."""
        if self._has_one_text and self._texts:
            unsent = {event.part for event in self._held if isinstance(event, Open) and isinstance(event.part, Text)}
            self._held = [event for event in self._held if getattr(event, "part", None) not in unsent]

    def _release(self) -> list[Event]:
        held, self._held = self._held, []
        return held

    def _end(self, end: End) -> list[Event]:
        if self._has_call or not end.is_complete:
            return [*self._release(), end]
        said = "".join(text.text for text in self._texts)
        answer = _unfenced(self._prefill + said)
        if problem := self._problem_with(answer):
            reminder = f"An earlier answer of yours was rejected: {problem}. {_BARE_ANSWER}"
            raise broken(f"the answer does not fit the requested format: {problem}.", reminder, end)
        if answer != said and not self._prefill:
            self._replace_texts(answer)
        return [*self._release(), end]

    def _problem_with(self, answer: str) -> str | None:
        try:
            return self._check(loads(answer.encode()))
        except Malformed:
            return "it is not JSON"

    def _replace_texts(self, answer: str) -> None:
        texts = set(self._texts)
        citations = tuple(Citation(each.url, each.title) for text in self._texts for each in text.citations)
        others = [event for event in self._held if getattr(event, "part", None) not in texts]
        self._held = [*others, *whole_text(Text(answer, citations=citations))]


def _unfenced(text: str) -> str:
    """What stands inside a code fence, if that fence is all of `text`."""
    bare = text.strip()
    opening = _OPENING_FENCE.match(bare)
    if opening and bare.endswith(opening[1]):
        return bare[opening.end() : -len(opening[1])].strip()
    return text
