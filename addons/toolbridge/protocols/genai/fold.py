"""A reply from Gemini in its two forms. A chunk has the form of a whole reply, so `unfold` has little to do."""

from itertools import groupby

from toolbridge.model.json import Json, Malformed, maybe, need, objects
from toolbridge.protocols.base.interface import Fold
from toolbridge.protocols.genai import signatures
from toolbridge.protocols.genai.read_reply import is_finished, parts_of


def unfold(reply: Json) -> list[Json]:
    """The one chunk that would have streamed this reply. It is whole, even if it gives no finish reason."""
    candidates = objects(reply, "candidates")
    if not candidates and not reply.get("promptFeedback"):
        raise Malformed("it has no `candidates`")
    for candidate in candidates:
        if not is_finished(candidate):
            candidate["finishReason"] = "STOP"
    return [reply]


class GenaiFold(Fold):
    """Puts a stream together as one reply, for a client that asked for JSON."""

    def __init__(self) -> None:
        self._reply: Json = {}
        self._candidates: dict[int, Json] = {}
        self._parts: dict[int, list[Json]] = {}

    def add(self, frame: Json) -> None:
        self._reply |= frame
        for candidate in objects(frame, "candidates"):
            index = maybe(candidate, "index", int) or 0
            self._candidates.setdefault(index, {}).update(candidate)
            self._parts.setdefault(index, []).extend(parts_of(candidate))

    def result(self) -> Json:
        for index, parts in self._parts.items():
            if parts:
                candidate = self._candidates[index]
                candidate["content"] = {"role": "model"} | (candidate["content"] or {}) | {"parts": _joined(parts)}
        if self._candidates:
            self._reply["candidates"] = list(self._candidates.values())
        return self._reply


def _joined(parts: list[Json]) -> list[Json]:
    """Join the pieces of each text and thought. The signature of a last, empty text moves to the text before it."""
    joined: list[Json] = []
    for kind, run in groupby(parts, _kind_of_piece):
        pieces = list(run)
        if kind is None:
            joined += pieces
            continue
        text = "".join(need(piece, "text", str) for piece in pieces)
        if text or len(pieces) == len(parts):
            joined.append(pieces[0] | {"text": text})
    match joined:
        case [*earlier, before, {"text": "", signatures.KEY: signature}] if _kind_of_piece(before) == "text":
            return [*earlier, before | {signatures.KEY: signature}]
    return joined


def _kind_of_piece(part: Json) -> str | None:
    """What a part is a piece of, or None if it must stay by itself, as a signed one must."""
    if part.get("text") is None or not part.keys() <= {"text", "thought"}:
        return None
    return "thought" if part.get("thought") else "text"
