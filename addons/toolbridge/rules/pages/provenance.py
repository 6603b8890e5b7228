"""The URLs that web fetch may open: those that came from someone other than the model.

A model that could fetch any URL could write a secret into one. So its own words do not count, and nor does the system
prompt.
"""

from collections.abc import Iterator

from toolbridge.model.pages import Fetch, Page
from toolbridge.model.parts import Call, Media, Opaque, Part, Result, Search, Text
from toolbridge.model.request import Turn
from toolbridge.model.tools import WEB_FETCH, WEB_SEARCH, UrlSources
from toolbridge.rules.pages.urls import respelled, urls_in


def is_written_in(url: str, texts: list[str]) -> bool:
    """Whether a text holds `url`, which is as `page_url` spells it. It is for a worker, since the texts may be long."""
    written = {found for text in texts for found in urls_in(text)}
    return url in written or url in respelled(written)  # most are written so, which spares respelling them all


class UrlTexts:
    """The texts of a conversation in which a URL counts."""

    def __init__(self, turns: list[Turn], sources: UrlSources) -> None:
        """The texts are gathered at once, since the rules will change `turns`."""
        self._sources = sources
        self._called: dict[str, str] = {}  # the name of each call's tool, by the call's id
        self.texts = [text for turn in turns for text in self._texts_in(turn.parts, _is_users(turn))]

    def _texts_in(self, parts: list[Part], are_users: bool) -> Iterator[str]:
        sources = self._sources
        for part in parts:
            match part:
                case Call():
                    self._called[part.id] = part.tool.name
                case Result():
                    if sources.client_tools.admits(self._called.get(part.call_id)):
                        yield from _words(part.content)
                case Search():
                    if sources.hosted_tools.admits(WEB_SEARCH.name):
                        yield from (source.url for source in part.sources)
                case Fetch(page=Page() as page) | Opaque(page=Page() as page):
                    if sources.hosted_tools.admits(WEB_FETCH.name):
                        yield from (page.url, page.text)
                case Opaque():
                    yield from self._texts_in(part.stand_in or [], are_users)
                case _ if are_users and sources.user_input:
                    yield from _words([part])


def _is_users(turn: Turn) -> bool:
    """Whether the user wrote a turn.

    One that the bridge has added is not the user's, since its reminder may quote the model.
    """
    return turn.role == "user" and turn.original is not None


def _words(parts: list[Part]) -> Iterator[str]:
    for part in parts:
        if isinstance(part, Text):
            yield part.text
        elif isinstance(part, Media) and not part.url.startswith("data:"):
            yield part.url
        elif isinstance(part, Opaque):
            yield from _words(part.stand_in or [])
