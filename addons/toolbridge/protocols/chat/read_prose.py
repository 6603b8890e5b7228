"""Reads the text and the reasoning of a Chat reply."""

from toolbridge.model.json import Json, dumps, maybe, need, objects
from toolbridge.model.parts import Citation, Reasoning, Text
from toolbridge.protocols.base.reading import ReplyReader
from toolbridge.protocols.chat.deltas import Details

_TEXT_FIELDS = ("reasoning_content", "reasoning")


class ProseReader:
    """A message has one text, however its deltas alternate with those of reasoning.

    So reasoning that comes while the text is open does not close it, and becomes a part that follows it.
    """

    def __init__(self, reader: ReplyReader) -> None:
        self._reader = reader
        self._text: Text | None = None
        self._space: list[str] = []  # white space that waits for words. Anthropic rejects a block of nothing else.
        self._citations: dict[Citation, None] = {}
        self._reasoning: Reasoning | None = None
        self._is_speaking = False  # the last delta was of the open text
        self._reasoning_field: str | None = None  # where the upstream puts it, and so wants it back

        # Reasoning that has no text, on its way to the next reasoning part that closes.
        self._details = Details()
        self._opaque: Json = {}

    @property
    def has_begun(self) -> bool:
        return bool(self._text or self._reasoning)

    @property
    def has_open_text(self) -> bool:
        return self._text is not None

    def say(self, text: str) -> None:
        if self._text:
            self._is_speaking = True
            self._reader.delta(self._text, text)
        elif text.strip():
            self._open_text(text)
        elif text:
            self._reader.charge_bytes(len(text))
            self._space.append(text)

    def think(self, text: str, field: str | None) -> None:
        if not text:
            return
        if self._reasoning is None:
            self._reasoning = self._reader.open(Reasoning())
        elif self._is_speaking:
            self._reader.charge_part()  # each stretch waits in memory until the text ends
        self._is_speaking = False
        self._reader.delta(self._reasoning, text)
        self._reasoning_field = field or self._reasoning_field

    def read_reasoning(self, delta: Json, in_content: str) -> None:
        """Read a delta's reasoning once, though it may be spelled in several of its fields."""
        details = objects(delta, "reasoning_details")
        if details:
            self._reader.charge_bytes(len(dumps(details)))
            self._details.add(details)
        if delta.get("extra_content"):
            self._opaque["extra_content"] = delta["extra_content"]

        for field in _TEXT_FIELDS:
            if delta.get(field):
                self.think(need(delta, field, str), field)
                return
        if in_content:
            self.think(in_content, "thinking")
            return
        for detail in details:
            self.think(maybe(detail, "text", str) or maybe(detail, "summary", str) or "", None)

    def cite(self, cited: Json) -> None:
        url = need(cited, "url", str)
        start = max(0, maybe(cited, "start_index", int) or 0)
        end = max(0, maybe(cited, "end_index", int) or 0)
        self._reader.mention(url)
        self._citations[self._reader.citation(url, maybe(cited, "title", str), start, end)] = None

    def keep_signature(self, key: str, signature: Json) -> None:
        """Keep Gemini's signature of a call. It travels with the reasoning, since a call has no place for it."""
        self._opaque.setdefault("tool_calls", {})[key] = signature

    def close_before_call(self) -> None:
        self._space.clear()
        self._close_text()
        self._close_reasoning(even_without_text=True)

    def close_at_end(self, has_calls: bool) -> None:
        if self._space and not has_calls:
            self._open_text("")
        self._close_text()
        # Only a call needs its signature back, and Claude Code takes a last block for the answer.
        self._close_reasoning(even_without_text=has_calls)
        if self._citations:  # they came after their text was closed
            unanchored = tuple(Citation(cited.url, cited.title) for cited in self._citations)
            self._reader.close(self._reader.open(Text(citations=unanchored)))

    def _open_text(self, words: str) -> None:
        self._close_reasoning(even_without_text=True)
        self._text = self._reader.open(Text())
        self._reader.delta(self._text, "".join(self._space) + words)
        self._space.clear()

    def _close_text(self) -> None:
        if self._text:
            self._text.citations = tuple(self._citations)
            self._citations = {}
            self._reader.close(self._text)
            self._text = None

    def _close_reasoning(self, even_without_text: bool) -> None:
        """Close the reasoning, with all its fields as the upstream spelled them."""
        has_opaque = bool(self._opaque or self._details.entries)
        if self._reasoning is None and not (has_opaque and even_without_text):
            return
        original: Json = {}
        if self._reasoning and self._reasoning_field:
            original[self._reasoning_field] = self._reader.so_far(self._reasoning)
        if self._details.entries:
            original["reasoning_details"] = self._details.joined()
        part = self._reasoning or self._reader.open(Reasoning())
        part.original = (original | self._opaque) or None
        self._reader.close(part)
        self._reasoning, self._details, self._opaque = None, Details(), {}
