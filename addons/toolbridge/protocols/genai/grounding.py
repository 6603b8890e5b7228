"""Google's search, as `groundingMetadata` shows it. Its offsets count bytes of UTF-8, and ours characters."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from toolbridge.model.json import Json, maybe, objects, present, strings
from toolbridge.model.pages import Fetch
from toolbridge.model.parts import Citation, Search, Source
from toolbridge.protocols.base.writing import LONGEST_QUOTE

_MOST_SEARCHED = 100  # the quotes with wrong offsets that are looked for in the text, since each costs a scan of it


class _Span(NamedTuple):
    start: int
    end: int


def read_sources(metadata: Json) -> list[Source | None]:
    """The page in each chunk, or None for a chunk of another kind. Supports refer to them by their place."""
    sources: list[Source | None] = []
    for chunk in objects(metadata, "groundingChunks"):
        page = maybe(chunk, "web", dict) or {}
        url = maybe(page, "uri", str)
        sources.append(Source(url, maybe(page, "title", str)) if url else None)
    return sources


def read_search(metadata: Json, search_id: str) -> Search | None:
    """One search for all the queries of a reply, since nothing says which page came from which."""
    queries = [query for query in strings(metadata, "webSearchQueries") if query]
    sources = [source for source in read_sources(metadata) if source]
    if not queries and not sources:
        return None
    action = present(query=queries[0] if queries else None, queries=queries if len(queries) > 1 else None)
    return Search(search_id, action, sources)


def read_supports(metadata: Json, text: str) -> Iterator[tuple[Source, int, int]]:
    """Each cited page, with its range in `text`."""
    sources, supports = read_sources(metadata), objects(metadata, "groundingSupports")
    data = text.encode()
    spans = list(_spans(supports, data))
    characters = _character_offsets(data, (offset for span in spans for offset in span))
    for support, span in zip(supports, spans, strict=True):
        for index in maybe(support, "groundingChunkIndices", list) or []:
            source = sources[index] if type(index) is int and 0 <= index < len(sources) else None
            if source:
                yield source, characters[span.start], characters[span.end]


def _spans(supports: list[Json], data: bytes) -> Iterator[_Span]:
    """The bytes that each support is about. Where its offsets do not give its quote, the quote is looked for."""
    searched = 0
    for support in supports:
        segment = maybe(support, "segment", dict) or {}
        start = maybe(segment, "startIndex", int) or 0  # a zero is left out
        end = maybe(segment, "endIndex", int) or 0
        quote = (maybe(segment, "text", str) or "").encode()
        if 0 <= start <= end <= len(data) and data.startswith(quote, start):
            yield _Span(start, end)
            continue
        searched += 1
        start = data.find(quote) if searched <= _MOST_SEARCHED else -1
        yield _Span(start, start + len(quote)) if start >= 0 else _Span(0, 0)


def _character_offsets(data: bytes, offsets: Iterable[int]) -> dict[int, int]:
    """The characters that begin before each offset, in one pass over the text."""
    characters: dict[int, int] = {}
    position = count = 0
    for offset in sorted(set(offsets)):
        boundary = offset
        while boundary < len(data) and data[boundary] & 0xC0 == 0x80:  # it points into a character
            boundary += 1
        count += len(data[position:boundary].decode())
        position = boundary
        characters[offset] = count
    return characters


class GroundingWriter:
    """Gathers a reply's searches, opened pages and citations for its last chunk."""

    def __init__(self) -> None:
        self._queries: list[str] = []
        self._chunks: list[Json] = []
        self._places: dict[str, int] = {}  # of each page in `_chunks`, by its URL
        self._supports: list[Json] = []
        self._opened: list[Json] = []

    def add_search(self, search: Search) -> None:
        if search.error:
            return
        if "query" in search.action:
            self._queries += search.action.get("queries") or [search.action["query"]]
        for source in search.sources:
            self._place_of(source.url, source.title)

    def add_fetch(self, fetch: Fetch) -> None:
        status = "URL_RETRIEVAL_STATUS_SUCCESS" if fetch.page else "URL_RETRIEVAL_STATUS_ERROR"
        self._opened.append({"retrievedUrl": fetch.action.get("url", ""), "urlRetrievalStatus": status})
        if fetch.page:
            self._place_of(fetch.page.url, fetch.page.title)

    def add_citations(self, text: str, citations: Iterable[Citation], bytes_before: int) -> None:
        pages: dict[_Span, dict[int, None]] = {}  # for each range, a set that keeps its order
        for url, title, start, end in citations:
            place = self._place_of(url, title)
            end = min(end, len(text))
            span = _Span(start, end) if 0 <= start < end else _Span(len(text), len(text))  # unanchored, it goes last
            pages.setdefault(span, {})[place] = None
        offsets = _byte_offsets(text, (offset for span in pages for offset in span), bytes_before)
        for (start, end), places in pages.items():
            quote = text[start:end] if end - start <= LONGEST_QUOTE else None
            segment = present(startIndex=offsets[start], endIndex=offsets[end], text=quote)
            self._supports.append({"segment": segment, "groundingChunkIndices": list(places)})

    def fields(self) -> Json:
        """What the candidate gains."""
        lists = {
            "webSearchQueries": self._queries,
            "groundingChunks": self._chunks,
            "groundingSupports": self._supports,
        }
        metadata = {key: entries for key, entries in lists.items() if entries}
        opened = {"urlMetadata": self._opened} if self._opened else None
        return present(groundingMetadata=metadata or None, urlContextMetadata=opened)

    def _place_of(self, url: str, title: str | None) -> int:
        """Where a page is among the chunks. A search may list it with no title, which a citation then gives."""
        place = self._places.setdefault(url, len(self._chunks))
        if place == len(self._chunks):
            self._chunks.append({"web": {"uri": url, "title": url}})
        page = self._chunks[place]["web"]
        if title and page["title"] == url:
            page["title"] = title
        return place


def _byte_offsets(text: str, offsets: Iterable[int], size: int) -> dict[int, int]:
    sizes = {}
    position = 0
    for offset in sorted(set(offsets)):
        size += len(text[position:offset].encode())
        position = offset
        sizes[offset] = size
    return sizes
