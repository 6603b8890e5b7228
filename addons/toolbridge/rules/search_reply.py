"""The stages that watch the searches in a reply."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import urlsplit

from toolbridge.model.errors import Code, Failure
from toolbridge.model.events import Close, End, Event, Open, Output
from toolbridge.model.parts import Citation, Search, Source, Text

_LINK = re.compile(r"""https?://(?:[^\s()<>\[\]"']|\([^\s()]{0,200}\))+""")
_TRACKING = re.compile(r"(?<=[?&])utm_source=openai&|[?&]utm_source=openai(?=#|$)")


class Budget:
    """Enforces `max_uses` by ending the reply. Searches spend it, and so does any call in flight, which may be one."""

    def __init__(self, max_uses: int) -> None:
        self._left = max_uses
        self._open: dict[Output, None] = {}

    def __call__(self, events: Iterable[Event]) -> Iterator[Event]:
        for event in events:
            match event:
                case Open(part=Search() as search) if not self._left:
                    yield from self._cut(search)
                    return
                case Open(part=part):
                    self._open[part] = None
                    self._left -= isinstance(part, Search)
                case Close(part=part):
                    del self._open[part]
                    self._left += isinstance(part, Search) and part.kind != "search"
            yield event

    def _cut(self, search: Search) -> Iterator[Event]:
        if not all(isinstance(part, Search) for part in self._open):
            problem = "a search past `max_uses` began in the middle of other output, which was cut (stream_truncated)."
            raise Failure(Code.stream_truncated, problem)
        for earlier in self._open:
            if isinstance(earlier, Search):
                earlier.sources, earlier.error = [], "unavailable"
                yield Close(earlier)
        refused = Search(search.id, error="max_uses_exceeded")
        yield from (Open(refused), Close(refused), End(early=True))


class BlockList:
    """Fails a reply that names a blocked domain. Responses upstreams are reported to let some through."""

    def __init__(self, domains: list[str]) -> None:
        self._domains = [_host(f"//{domain.strip()}") for domain in domains]
        self._searches: list[Search] = []

    def __call__(self, events: Iterable[Event]) -> Iterator[Event]:
        for event in events:
            match event:
                case Close(part=Text(citations=citations)):
                    self._check(citation.url for citation in citations)
                case Close(part=Search() as search):
                    self._searches.append(search)
                    self._check(search.urls)
                case End():  # the final response can add sources
                    self._check(url for search in self._searches for url in search.urls)
            yield event

    def _check(self, urls: Iterable[str]) -> None:
        for host in map(_host, urls):
            if domain := next((d for d in self._domains if host == d or host.endswith(f".{d}")), None):
                problem = f"the reply used a source in {domain}, which is in `blocked_domains`."
                raise Failure(Code.blocked_source, problem)


class AwaitCitations:
    """Holds a search's result until the end, when the citations give it titles and missing sources.

    Messages has no way to amend a result, and all that follows must wait too. So this is done only for a search that
    named no sources, or `always` where nobody watches the text.
    """

    def __init__(self, always: bool) -> None:
        self._always = always
        self._held: list[Search] = []
        self._shown: set[str] = set()
        self._citations: list[Citation] = []

    def __call__(self, events: Iterable[Event]) -> Iterator[Event]:
        for event in events:
            match event:
                case Close(part=Search() as search):
                    if self._always or self._held or search.names_no_page:
                        self._held.append(search)
                        continue
                    self._shown.update(map(page, search.urls))
                case Close(part=Text(citations=citations)):
                    self._citations += citations
                case End():
                    complete(self._held, self._citations, self._shown)
                    yield from map(Close, self._held)
            yield event


def complete(searches: list[Search], citations: list[Citation], shown: Iterable[str] = ()) -> None:
    """A citation names no search, so one that matches no source joins the last search that succeeded."""
    cited = {page(citation.url): citation for citation in reversed(citations)}
    known = set(shown)
    succeeded = [search for search in searches if not search.error]
    for search in succeeded:
        sources = search.sources or [Source(url) for url in search.urls]
        titles = (cited[key].title if (key := page(source.url)) in cited else None for source in sources)
        search.sources = [
            source._replace(title=source.title or title) for source, title in zip(sources, titles, strict=True)
        ]
        known.update(page(source.url) for source in sources)
    if succeeded:
        missing = dict.fromkeys(key for citation in citations if (key := page(citation.url)) not in known)
        succeeded[-1].sources += [Source(cited[key].url, cited[key].title) for key in missing]


def cite_links(text: str, sources: list[Source]) -> tuple[Citation, ...]:
    """A model that was told of sources can only link them. Each such link becomes the citation that it stands for."""
    known = {page(source.url): source for source in sources}
    links = ((match, match[0].rstrip(".,;:!?*_")) for match in _LINK.finditer(text))
    return tuple(
        Citation(url, source.title or url, match.start(), match.start() + len(url))
        for match, url in links
        if (source := known.get(page(url)))
    )


def page(url: str) -> str:
    """OpenAI adds a tracking parameter to cited URLs, and not to sources."""
    return _TRACKING.sub("", url)


def _host(url: str) -> str:
    return (urlsplit(url).hostname or "").rstrip(".").encode("idna").decode()
