"""Matching a reply's citations with the sources of its searches."""

import re
from collections.abc import Iterable

from toolbridge.model.events import Close, End, Event, Stage
from toolbridge.model.parts import Citation, Search, Source, Text

_LINK = re.compile(r"""https?://(?:[^\s()<>\[\]"']|\([^\s()]{0,200}\))+""")
_LONGEST_TITLE = 300  # characters. Every link to a page repeats its title.
_TRACKING = re.compile(r"(?<=[?&])utm_source=openai&|[?&]utm_source=openai(?=#|$)")


class AwaitCitations(Stage):
    """Holds a search's result until the reply ends, when the citations can give it titles and missing sources.

    All that follows a held result must wait too. So this is done only for a search that named no sources, or `always`
    where nobody watches the text arrive.
    """

    rewrites = True

    def __init__(self, always: bool) -> None:
        self._always = always
        self._held: list[Search] = []
        self._shown: set[str] = set()
        self._citations: list[Citation] = []

    def feed(self, event: Event) -> Iterable[Event]:
        match event:
            case Close(part=Search() as search):
                if self._always or self._held or search.names_no_page:
                    self._held.append(search)
                    return []
                self._shown.update(map(untracked, search.urls))
            case Close(part=Text(citations=citations)):
                self._citations += citations
            case End():
                add_cited_sources(self._held, self._citations, self._shown)
                return [*map(Close, self._held), event]
        return [event]


def add_cited_sources(searches: list[Search], citations: list[Citation], shown: Iterable[str] = ()) -> None:
    """Give the searches' sources the titles of their citations, and add the cited pages that no search lists.

    A citation names no search, so such a page joins the last search that succeeded, unless it was `shown` already.
    """
    cited: dict[str, Citation] = {}
    for citation in citations:
        cited.setdefault(untracked(citation.url), citation)
    succeeded = [search for search in searches if not search.error]
    known = set(shown)
    for search in succeeded:
        sources = search.sources or [Source(url) for url in search.urls]
        search.sources = [_titled(source, cited) for source in sources]
        known.update(untracked(source.url) for source in sources)
    if succeeded:
        succeeded[-1].sources += [Source(each.url, each.title) for url, each in cited.items() if url not in known]


def _titled(source: Source, cited: dict[str, Citation]) -> Source:
    if source.title:
        return source
    citation = cited.get(untracked(source.url))
    return source._replace(title=citation.title if citation else None)


def cite_links(text: str, sources: list[Source]) -> tuple[Citation, ...]:
    """The links in `text` that lead to one of `sources`, as citations. A model that is told of a page links it."""
    known = {untracked(source.url): source for source in sources}
    citations = []
    for link in _LINK.finditer(text):
        url = link[0].rstrip(".,;:!?*_")
        source = known.get(untracked(url))
        if source:
            title = (source.title or "")[:_LONGEST_TITLE]
            citations.append(Citation(url, title or url, link.start(), link.start() + len(url)))
    return tuple(citations)


def untracked(url: str) -> str:
    """A URL without the tracking parameter that OpenAI adds to cited pages, and not to sources."""
    return _TRACKING.sub("", url)
