"""Reads the system instruction and the contents of a request to Gemini."""

import mimetypes
from collections import defaultdict, deque
from itertools import groupby

from toolbridge.model.json import Json, as_text, dumps, maybe, need, without
from toolbridge.model.parts import Call, Media, Opaque, Part, Reasoning, Result, Text
from toolbridge.model.request import Finding, Request, Role, Turn
from toolbridge.model.tools import ToolName
from toolbridge.protocols.base.unknown import labelled
from toolbridge.protocols.genai import carrying, fields, signatures
from toolbridge.protocols.genai.spelling import member, members, plain_parts, standard_base64

_ROLES: dict[str, Role] = {
    "": "user",
    "user": "user",
    "function": "user",
    "tool": "user",
    "model": "assistant",
    "assistant": "assistant",
    "system": "system",
}
_GOOGLES_FILES = "https://generativelanguage.googleapis.com/"
_ABOUT_A_PART = ("thought", signatures.KEY)


class HistoryReader:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._call_count = 0
        # The calls of the model's latest turn that have no result yet, by id and by name.
        self._unanswered: set[str] = set()
        self._ids_by_name: defaultdict[str, deque[str]] = defaultdict(deque)

    def parts(self, content: Json) -> list[Part]:
        """The parts of a content that is not the model's."""
        return [self._part(part) for part in plain_parts(content)]

    def turns(self, contents: list[Json]) -> list[Turn]:
        """Read the contents.

        A run of the model's is one turn, since the Python SDK keeps each chunk of a stream as a content of its own.
        """
        turns = []
        for role, run in groupby(contents, self._role_of):
            if role == "assistant":
                turns.append(self._model_turn(list(run)))
            else:
                turns += [Turn(role, self.parts(content), content, _speaker(content)) for content in run]
        return turns

    def _role_of(self, content: Json) -> Role:
        fields.CONTENT.review(content, self._request)
        return _ROLES.get(_role_name(content), "user")

    def _model_turn(self, contents: list[Json]) -> Turn:
        self._unanswered.clear()
        self._ids_by_name.clear()
        given = [part for content in contents for part in plain_parts(content)]
        if any(map(_bridges_signature, given)):
            given = [part for part in given if not _is_thought(part)]  # the envelopes hold the true reasoning

        parts: list[Part] = []
        pieces: list[str] = []  # of the plain text since the last part of another kind
        for part in given:
            signature = _bridges_signature(part)
            if signature:
                part = without(part, signatures.KEY)
            is_plain_text = len(part) == 1 and "text" in part
            if is_plain_text:
                pieces.append(need(part, "text", str))
            if signature or not is_plain_text:
                parts += _text_and_envelopes("".join(pieces), signature)
                pieces = []
            if part and not is_plain_text:
                parts.append(self._part(part, by_model=True))
        return Turn("assistant", parts + _text_and_envelopes("".join(pieces), ""), contents[0])

    def _part(self, part: Json, by_model: bool = False) -> Part:
        fields.PART.review(part, self._request)
        if part.get(signatures.KEY) not in (None, signatures.STAND_IN):
            self._request.findings["reasoning"] = Finding("dropped")
        if part.get("functionCall") is not None:
            return self._call(part)
        if part.get("functionResponse") is not None:
            return self._result(part)
        if by_model and _is_thought(part):
            return Reasoning(original=part, unsigned=not part.get(signatures.KEY))
        if part.get("text") is not None:
            return Text(need(part, "text", str), part)
        return _media(part) or _as_labelled_text(part)

    def _call(self, part: Json) -> Call:
        """Read a call.

        Older models give it no id, so it gets one from its place, which stays the same as the history grows.
        """
        given = fields.CALL.review(member(part, "functionCall"), self._request)
        self._call_count += 1
        name = need(given, "name", str)
        call_id = maybe(given, "id", str) or f"call_{self._call_count}"
        self._unanswered.add(call_id)
        self._ids_by_name[name].append(call_id)
        arguments = dumps(maybe(given, "args", dict) or {}).decode()
        return Call(call_id, ToolName(name), arguments, part, is_parsed=True)

    def _result(self, part: Json) -> Result:
        given = fields.RESULT.review(member(part, "functionResponse"), self._request)
        response = maybe(given, "response", dict) or {}
        is_error = list(response) == ["error"]
        is_wrapped = is_error or list(response) == ["output"]
        text = as_text(next(iter(response.values())) if is_wrapped else response)
        attached = [_media(each) or _as_labelled_text(each) for each in members(given, "parts")]
        return Result(self._answered_id(given), [Text(text, text), *attached], part, error=is_error)

    def _answered_id(self, result: Json) -> str:
        """The id of the call that a result answers. One with no id answers the first open call of its name."""
        call_id, name = maybe(result, "id", str), maybe(result, "name", str) or ""
        if call_id not in self._unanswered:
            waiting = self._ids_by_name[name]
            while waiting and waiting[0] not in self._unanswered:
                waiting.popleft()
            if waiting and (not call_id or waiting[0].removeprefix("call_").isdecimal()):
                call_id = waiting[0]
        self._unanswered.discard(call_id or "")
        return call_id or name


def _role_name(content: Json) -> str:
    return (maybe(content, "role", str) or "").lower()


def _speaker(content: Json) -> str | None:
    """A role that the bridge does not know. Its content counts as the user's, under that name."""
    name = _role_name(content)
    return None if name in _ROLES else name


def _is_thought(part: Json) -> bool:
    return bool(part.get("thought")) and "functionCall" not in part


def _bridges_signature(part: Json) -> str:
    signature = maybe(part, signatures.KEY, str)
    return signature if signature and carrying.is_bridges(signature) else ""


def _text_and_envelopes(text: str, signature: str) -> list[Part]:
    """A run of text, with each envelope of the signature that followed it back in its place."""
    parts: list[Part] = []
    start = 0
    for content, offset in carrying.read_signature(signature) if signature else ():
        if start < min(offset, len(text)):
            parts.append(Text(text[start:offset], {"text": text[start:offset]}))
            start = offset
        if content != carrying.GAP:
            parts.append(Reasoning(token=content) if isinstance(content, str) else content)
        elif text.startswith(carrying.GAP, start):
            start += len(carrying.GAP)
    if start < len(text):
        parts.append(Text(text[start:], {"text": text[start:]}))
    return parts


def _media(part: Json) -> Media | None:
    """An image or a file. Audio and video are neither, since no other protocol takes them as one."""
    inline, stored = member(part, "inlineData"), member(part, "fileData")
    given = inline or stored
    media_type = maybe(given, "mimeType", str) or ""
    if stored and not inline and not media_type:
        media_type = _type_at(need(stored, "fileUri", str))
    if not given or media_type.startswith(("audio/", "video/")):
        return None
    if inline:
        url = f"data:{media_type};base64,{standard_base64(need(inline, 'data', str))}"
    else:
        url = need(stored, "fileUri", str)
        if url.startswith(_GOOGLES_FILES) or not url.startswith(("https://", "http://")):
            url = ""
    name = maybe(given, "displayName", str)
    return Media("image" if media_type.startswith("image/") else "file", url, name, original=part)


def _type_at(address: str) -> str:
    """What an address leads to. Where its ending does not say, it is usually a video on YouTube."""
    guessed, _ = mimetypes.guess_type(address.partition("?")[0])
    is_stored = address.startswith(_GOOGLES_FILES)
    return guessed or ("" if is_stored else "video/*")


def _as_labelled_text(part: Json) -> Opaque:
    kind = next((key for key in part if key not in _ABOUT_A_PART), None)
    if kind is None:
        return Opaque("an empty part", part, stand_in=[])
    what = f"a part of type `{kind}`"
    shown = without(part, *_ABOUT_A_PART)
    return Opaque(what, part, stand_in=[labelled(what, shown)], notice=f"history.{kind}")
