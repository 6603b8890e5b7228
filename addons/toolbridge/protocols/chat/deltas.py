"""The ways in which vendors' deltas differ, shared by the reader, the relay and the fold."""

from collections import defaultdict
from collections.abc import Iterable

from toolbridge.model.json import Json, as_text, maybe, objects, scalar

REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details", "extra_content")
_GROWING_FIELDS = ("text", "summary")  # of an entry in `reasoning_details`


def split_content(content: object) -> tuple[str, str]:
    """The reasoning and the text of a `content`. Mistral sends a list with both."""
    if content is None or isinstance(content, str):
        return "", content or ""
    thoughts, texts = [], []
    for part in objects({"content": content}, "content"):
        _, thought = split_content(part.get("thinking"))
        thoughts.append(thought)
        texts.append(maybe(part, "text", str) or "")
    return "".join(thoughts), "".join(texts)


class Details:
    """Joins `reasoning_details`. OpenRouter streams each entry as fragments that share a type and an index."""

    def __init__(self, entries: Iterable[Json] = ()) -> None:
        self.entries = [dict(entry) for entry in entries]  # each with the text of its first fragment only
        self._more: defaultdict[tuple[int, str], list[str]] = defaultdict(list)  # by the entry's number and the field

    def add(self, fragments: list[Json]) -> None:
        for fragment in fragments:
            if not self._continues_last(fragment):
                self.entries.append(dict(fragment))
                continue
            for key, value in fragment.items():
                if key in _GROWING_FIELDS:
                    self._more[len(self.entries) - 1, key].append(maybe(fragment, key, str) or "")
                elif value:
                    self.entries[-1][key] = value

    def joined(self) -> list[Json]:
        entries = [dict(entry) for entry in self.entries]
        for (number, key), pieces in self._more.items():
            entries[number][key] = (maybe(entries[number], key, str) or "") + "".join(pieces)
        return entries

    def _continues_last(self, fragment: Json) -> bool:
        """Whether a fragment is more of the last entry. Encrypted `data` always comes whole."""
        if not self.entries or not self.entries[-1] or "data" in fragment:
            return False
        return all(fragment.get(key) == self.entries[-1].get(key) for key in ("type", "index"))


def signature_key(name: str, namesakes_before: int) -> str:
    """Which call of a message a signature belongs to. Its id may change on the way, and so may its place."""
    return f"{name}#{namesakes_before}"


class CallNumbers:
    """Numbers the calls of one choice from zero. `index` may be absent, sparse, or the same for all of them."""

    def __init__(self) -> None:
        self._by_index: dict[object, int] = {}
        self._by_id: dict[str, int] = {}
        self._ids: list[str | None] = []  # by number
        self._names: dict[int, str] = {}  # by number
        self._with_arguments: set[int] = set()
        self._latest: int | None = None

    def of(self, fragment: Json) -> int:
        """The number of the call that a fragment begins or continues."""
        index = scalar(fragment, "index")
        call_id = maybe(fragment, "id", str)
        function = maybe(fragment, "function", dict) or {}
        name = maybe(function, "name", str)
        number = self._continued(index, call_id, bool(name))
        if number is None or (name and self._is_other_tools(number, name, function)):
            number = len(self._ids)
            self._ids.append(None)
        if call_id and not self._ids[number]:
            self._ids[number] = call_id
            self._by_id[call_id] = number
        if name:
            self._names.setdefault(number, name)
        if function.get("arguments"):
            self._with_arguments.add(number)
        self._by_index[index] = number
        self._latest = number
        return number

    def _is_other_tools(self, number: int, name: str, function: Json) -> bool:
        """Whether a fragment begins a call of another tool, though its index and id are those of an earlier call."""
        if number not in self._with_arguments or self._names.get(number, name) == name:
            return False
        return as_text(function.get("arguments")).lstrip()[:1] in ("", "{")

    def _continued(self, index: object, call_id: str | None, has_name: bool) -> int | None:
        """The earlier call that a fragment belongs to, if there is one."""
        if index is None and call_id:
            return self._by_id.get(call_id)
        if index is None:
            is_second_name = has_name and self._latest in self._names
            return None if is_second_name else self._latest
        number = self._by_index.get(index)
        if number is None and call_id and not has_name:
            return self._by_id.get(call_id)  # its index has moved
        if number is not None and has_name and call_id and self._ids[number] not in (None, call_id):
            return None  # another call under the same index
        return number
