"""The URLs of pages: one spelling for each, and finding them in text."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import quote

from yarl import URL

from toolbridge.model.limits import MAX_URL
from toolbridge.model.pages import NoPage

_PLAIN = r"""[^\s<>"`\\()\[\]\u3000-\u303f\uff00-\uff0f\uff1a-\uff1f]"""  # the last three are CJK punctuation
# Brackets belong to a URL only in pairs, so the one that closes a Markdown link is left out.
URL_PATTERN = rf"https?://(?:{_PLAIN}++|\({_PLAIN}*+\)|\[{_PLAIN}*+\])++"
_URL = re.compile(URL_PATTERN, re.IGNORECASE)
# What prose puts right against a URL: typographic quotes, a long dash or an ellipsis, or else words in a script that
# needs no spaces. After a `/` or an `=`, such words are a part of the URL.
_PROSE = re.compile(
    r"[\xbb\u200b\u2014\u2019\u201c\u201d\u2026]|(?<=[A-Za-z0-9])[\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]"
)
_HOST = re.compile(r"[a-z0-9_.-]+|[0-9a-f:.]+")  # a name in ASCII, or an address
_RESERVED = "!$%&'()*+,/:;=?@[]"
_ENDS_A_SENTENCE = ".,;:!?'*_~|}"


def page_url(text: str, base: str | None = None) -> str:
    """A URL as it is checked and then sent: in ASCII, with no fragment. A relative one starts from `base`."""
    if len(text) > MAX_URL:
        raise NoPage("url_too_long", "its URL is too long")
    try:
        url = URL(text.strip())
        if base:
            url = URL(base, encoded=True).join(url)
        host, _ = url.raw_host, url.port  # reading a port checks it
    except ValueError:
        raise NoPage("invalid_tool_input", "that is not a valid URL") from None
    if url.scheme not in ("http", "https") or not _HOST.fullmatch(host or ""):
        raise NoPage("invalid_tool_input", "only a whole http:// or https:// URL can be opened")
    if url.raw_user is not None or url.raw_password is not None:
        raise NoPage("url_not_allowed", "its URL holds a login")
    query = text.strip().partition("#")[0].partition("?")[2]  # as it is written, since it may be signed
    if not query:
        return f"{url.origin()}{url.raw_path}"
    return f"{url.origin()}{url.raw_path}?{quote(query, safe=_RESERVED, errors='replace')}"


def urls_in(text: str) -> Iterator[str]:
    """Each URL in a text, as it is written. One that may end sooner is given both ways."""
    for found in _URL.findall(text):
        yield found
        yield found.rstrip(_ENDS_A_SENTENCE)
        if prose := _PROSE.search(found):
            yield found[: prose.start()].rstrip(_ENDS_A_SENTENCE)


def respelled(urls: Iterable[str]) -> set[str]:
    """Those of `urls` that could be opened, as `page_url` spells them."""
    spelled = set()
    for url in urls:
        with suppress(NoPage):
            spelled.add(page_url(url))
    return spelled
