"""Gemini's own thought signatures, which must return on the part that carried them.

No other protocol has a field for one on a call or a text, and clients do not all keep a reply's order. So a signature
travels as reasoning, whose `original` says which part it signs.
"""

from collections import Counter

from toolbridge.model.json import Json, maybe, need

KEY = "thoughtSignature"
STAND_IN = "skip_thought_signature_validator"  # what Google tells clients to put on a call that another model made


def of_call(signature: str, name: str, number: int) -> Json:
    """The record of a call's signature.

    `number` counts the reply's earlier calls of that name. An id would not do, since ids are fitted to each side.
    """
    return {"signs": "call", "name": name, "number": number, KEY: signature}


def of_text(signature: str, number: int) -> Json:
    """The record of a text's signature. `number` counts the reply's earlier texts."""
    return {"signs": "text", "number": number, KEY: signature}


def of_ending(signature: str) -> Json:
    """The record of the signature on the empty text with which Gemini ends a stream."""
    return {"signs": "ending", KEY: signature}


def is_record(original: Json) -> bool:
    """Whether reasoning's `original` is from one of the functions above. Any other is a whole part."""
    return "signs" in original


def put_back(records: list[Json], parts: list[Json]) -> list[Json]:
    """The parts of a model's turn, with their signatures. The records are from envelopes, so they are checked."""
    calls = _calls_by_name(parts)
    texts = [index for index, part in enumerate(parts) if "text" in part and not part.get("thought")]
    signed = list(parts)
    for record in records:
        signature = {KEY: need(record, KEY, str)}
        number = maybe(record, "number", int) or 0
        if record["signs"] == "call":
            index = calls.get((need(record, "name", str), number))
            if index is not None:
                signed[index] = parts[index] | signature
        elif record["signs"] == "text" and texts:
            index = texts[number] if 0 <= number < len(texts) else texts[-1]
            signed[index] = parts[index] | signature
        elif parts:
            signed.append({"text": ""} | signature)
    return signed


def _calls_by_name(parts: list[Json]) -> dict[tuple[str, int], int]:
    seen: Counter[str] = Counter()
    places = {}
    for index, part in enumerate(parts):
        name = maybe(maybe(part, "functionCall", dict) or {}, "name", str)
        if name:
            places[name, seen[name]] = index
            seen[name] += 1
    return places


def sign_first_call(parts: list[Json]) -> None:
    """Make the first call a signed one, as Gemini 3 demands.

    Gemini signed its own first call, but a search that the bridge ran comes back after the client's calls. It moves to
    the front again. Where no call is signed, the first gets the stand-in.
    """
    calls = [index for index, part in enumerate(parts) if "functionCall" in part]
    if not calls or parts[calls[0]].get(KEY):
        return
    signed = next((index for index in calls if parts[index].get(KEY)), None)
    if signed is None:
        parts[calls[0]] = parts[calls[0]] | {KEY: STAND_IN}
    else:
        parts.insert(calls[0], parts.pop(signed))
