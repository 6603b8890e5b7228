"""The ways in which vendors' deltas differ, shared by the reader, the relay and the fold."""

from toolbridge.model.json import Json, maybe, objects, scalar

REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details", "extra_content")


def split_content(content: object) -> tuple[str, str]:
    """The reasoning and the text of a `content`. Mistral sends a list with both."""
    if content is None or isinstance(content, str):
        return "", content or ""
    parts = objects({"content": content}, "content")
    thinking = "".join(split_content(part["thinking"])[1] for part in parts if "thinking" in part)
    return thinking, "".join(maybe(part, "text", str) or "" for part in parts)


def add_details(details: list[Json], fragments: list[Json]) -> None:
    """OpenRouter streams each of its `reasoning_details` as fragments that share a type and an index."""
    for fragment in fragments:
        last = details[-1] if details else {}
        if "data" in fragment or any(fragment.get(key) != last.get(key) for key in ("type", "index")) or not last:
            details.append(dict(fragment))
            continue
        for key, value in fragment.items():
            if key in ("text", "summary"):
                text = maybe(last, key, str) or ""
                last[key] = None
                text += maybe(fragment, key, str) or ""  # with no other reference to it, it grows in place
                last[key] = text
            elif value:
                last[key] = value


def signature_key(name: str, namesakes_before: int) -> str:
    """Which call of a message a signature belongs to. Its id may change on the way, and so may its place."""
    return f"{name}#{namesakes_before}"


class CallNumbers:
    """Numbers the calls of one choice from zero. `index` may be absent, sparse, or the same for all of them."""

    def __init__(self) -> None:
        self._by_index: dict[object, int] = {}
        self._by_id: dict[str, int] = {}
        self._ids: list[str | None] = []
        self._named: set[int] = set()
        self._latest = -1

    def of(self, fragment: Json) -> int:
        index, call_id = scalar(fragment, "index"), maybe(fragment, "id", str)
        named = maybe(maybe(fragment, "function", dict) or {}, "name", str)
        if index is not None:
            number = self._by_index.get(index, -1)
        elif call_id:
            number = self._by_id.get(call_id, -1)
        else:
            number = -1 if named and self._latest in self._named else self._latest
        if number < 0 or (named and call_id and self._ids[number] not in (None, call_id)):
            number = len(self._ids)
            self._ids.append(None)
        if call_id and not self._ids[number]:
            self._ids[number], self._by_id[call_id] = call_id, number
        if named:
            self._named.add(number)
        self._latest = self._by_index[index] = number
        return number
