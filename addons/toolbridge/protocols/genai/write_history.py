"""Writes a history as Gemini's contents and parts."""

import mimetypes
from collections.abc import Iterable
from dataclasses import replace

from toolbridge.model.json import Json, as_object, maybe, present, without
from toolbridge.model.parts import Call, Media, Opaque, Part, Reasoning, Result, Text
from toolbridge.model.request import Turn
from toolbridge.protocols.base.turns import is_as_read, media_after_result, split_data_url, text_of
from toolbridge.protocols.genai import signatures
from toolbridge.protocols.genai.spelling import member
from toolbridge.protocols.genai.traits import GenaiDialect


def write_contents(turns: list[Turn], dialect: GenaiDialect) -> list[Json]:
    contents = []
    calls: dict[str, Call] = {}  # of the model's latest turn, in the order that they were written
    for turn in turns:
        if turn.role == "assistant":
            parts, calls = _model_parts(turn)
            content = (turn.original or {}) | {"role": "model"}
        else:
            parts = _user_parts(turn, calls, dialect)
            content = _user_content(turn)
        if not dialect.call_ids:
            parts = [_without_id(part) for part in parts]
        if parts:
            contents.append(content | {"parts": parts})
    return contents


def without_signatures(turn: Turn) -> Turn:
    """A peer's turn as if another model had made it. A hosted tool's traffic must be signed, so it becomes text."""
    parts: list[Part] = []
    for part in turn.parts:
        match part:
            case Opaque() if signatures.KEY in part.original:
                parts += part.stand_in or []
            case Text(original=dict(given)) | Media(original=dict(given)) | Call(original=dict(given)):
                parts.append(replace(part, original=without(given, signatures.KEY)))
            case _:
                parts.append(part)
    return replace(turn, parts=parts)


def _without_id(part: Json) -> Json:
    for kind in ("functionCall", "functionResponse"):
        if kind in part:
            return part | {kind: without(part[kind], "id")}
    return part


def _user_content(turn: Turn) -> Json:
    """A peer's own content, with `user` for the roles that mean it. One with no role, or an unknown one, stays so."""
    if turn.original is None:
        return {"role": "user"}
    if turn.speaker or "role" not in turn.original:
        return turn.original
    return turn.original | {"role": "user"}


def write_parts(parts: Iterable[Part]) -> list[Json]:
    """The parts that are the same in any role."""
    written = []
    for part in parts:
        match part:
            case Text(text="") if not _is_signed(part):
                pass  # an empty one is a 400
            case Text(original=dict(original)) | Media(original=dict(original)) | Opaque(original=original):
                written.append(original)
            case Text():
                written.append({"text": part.text})
            case Media():
                written.append(_media(part))
    return written


def _is_signed(text: Text) -> bool:
    return isinstance(text.original, dict) and signatures.KEY in text.original


def _model_parts(turn: Turn) -> tuple[list[Json], dict[str, Call]]:
    """The parts of one of the model's turns, and its calls by their ids."""
    parts: list[Json] = []
    records: list[Json] = []
    calls: dict[int, Call] = {}  # by the identity of the `functionCall` that each became
    for part in turn.parts:
        match part:
            case Call():
                parts.append(_call(part))
                calls[id(parts[-1]["functionCall"])] = part
            case Reasoning(original=dict(original)) if signatures.is_record(original):
                records.append(original)
            case Reasoning(original=dict(original)):
                parts.append(original)
            case _:
                parts += write_parts([part])
    if records:
        parts = signatures.put_back(records, parts)
    signatures.sign_first_call(parts)
    in_order = (calls.get(id(part.get("functionCall"))) for part in parts)
    return parts, {call.id: call for call in in_order if call}


def _call(call: Call) -> Json:
    if call.original is None:
        return {"functionCall": {"id": call.id, "name": call.tool.name, "args": as_object(call.arguments) or {}}}
    return call.original | {"functionCall": _renamed(member(call.original, "functionCall"), call)}


def _renamed(given: Json, call: Call) -> Json:
    """A peer's own call or result, with the name and the id that the upstream knows. One with no id stays without."""
    renamed = given | {"name": call.tool.name}
    if given.get("id"):
        renamed["id"] = _id_of(call)
    return present(**renamed)


def _id_of(call: Call) -> str | None:
    """The id that the upstream sees on a call. A result must have the same, or none."""
    has_none = call.original is not None and not member(call.original, "functionCall").get("id")
    return None if has_none else call.id


def _user_parts(turn: Turn, calls: dict[str, Call], dialect: GenaiDialect) -> list[Json]:
    """The results in the order of their calls, and then all else."""
    results = [part for part in turn.parts if isinstance(part, Result)]
    if len(results) > 1:
        places = {call_id: place for place, call_id in enumerate(calls)}
        results.sort(key=lambda result: places.get(result.call_id, 0))
    parts: list[Json] = []
    following: list[Part] = []
    for result in results:
        call = calls.get(result.call_id)
        media: list[Part] = [part for part in result.content if isinstance(part, (Media, Opaque))]
        is_rejected = bool(media) and dialect.media_in_results is False
        if result.original and is_as_read(result.content) and not is_rejected:
            given = member(result.original, "functionResponse")
            parts.append(result.original | {"functionResponse": _renamed(given, call) if call else given})
            continue
        are_inline = all(isinstance(each, Media) and each.url.startswith("data:") for each in media)
        fits_inside = dialect.media_in_results and are_inline
        parts.append(_result(result, call, media if fits_inside else []))
        if media and not fits_inside:
            following += media_after_result(result, media)
    return parts + write_parts([*following, *turn.parts])


def _result(result: Result, call: Call | None, media: list[Part]) -> Json:
    """Write a result. Its output stays a string, because Gemini takes a `$ref` key inside an object for a reference."""
    name = call.tool.name if call else maybe(member(result.original or {}, "functionResponse"), "name", str)
    response = {"error" if result.error else "output": text_of(result.content)}
    call_id = _id_of(call) if call else result.call_id
    written = present(id=call_id, name=name, response=response, parts=write_parts(media) or None)
    return {"functionResponse": written}


def _media(media: Media) -> Json:
    if media.url.startswith("data:"):
        media_type, data = split_data_url(media.url)
        return {"inlineData": present(mimeType=media_type, data=data, displayName=media.name)}
    guessed, _ = mimetypes.guess_type(media.url.partition("?")[0])
    usual = "image/jpeg" if media.kind == "image" else "application/pdf"
    return {"fileData": {"mimeType": guessed or usual, "fileUri": media.url}}
