"""Reading the results in an engine's reply."""

import html
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from toolbridge.engines.description import ReplyForm
from toolbridge.model.json import Json, Malformed, as_text, maybe, need
from toolbridge.model.limits import MAX_RESULT_TEXT, MAX_RESULTS_READ
from toolbridge.model.parts import Source
from toolbridge.wire.errors import excerpt

_WEB_ADDRESS = re.compile(r"https?://[^\s<>\"/\\][^\s<>\"]{0,2000}", re.IGNORECASE)
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1b\x7f-\x9f]")
_LONGEST_TITLE, _LONGEST_DATE = 200, 40


class Hit(NamedTuple):
    """One result: a page, and some of what it says."""

    source: Source
    text: str


def read_hits(reply: Json, form: ReplyForm) -> Iterator[Hit]:
    """Each result that names a web page, once. Its texts are single lines of bounded length."""
    seen: set[str] = set()
    for result in _results(reply, form)[:MAX_RESULTS_READ]:
        url = _url_of(result)
        if url is None or url in seen:
            continue
        seen.add(url)
        title = _line(result, ["title"], _LONGEST_TITLE, form)
        date = _line(result, [form.date] if form.date else [], _LONGEST_DATE, form)
        yield Hit(Source(url, title or None, date or None), _line(result, form.text, MAX_RESULT_TEXT, form))


def check_found_nothing(reply: Json, form: ReplyForm) -> None:
    """Refuse a reply with no hits that is not simply empty, which must not pass for a search that found nothing."""
    if reply.get("error"):
        raise Malformed(f"it has no results, and the error {excerpt(as_text(reply['error']).encode())}")
    results = _results(reply, form)[:MAX_RESULTS_READ]
    if results and not any(result.get("url") for result in results):
        raise Malformed("none of its `results` has a `url`")


def failed_sources(reply: Json, form: ReplyForm) -> list[str]:
    """For an engine that asks other engines, each one that failed, as in "google: too many requests"."""
    if form.failed_sources is None:
        return []
    entries = maybe(reply, form.failed_sources, list) or []
    return [": ".join(_strings(entry)) for entry in entries]


def _results(reply: Json, form: ReplyForm) -> list[Any]:
    """The list of results. A reply with no such list is not taken for one that found nothing."""
    if form.within is None:
        return need(reply, "results", list)
    if form.marker in reply and reply.get(form.within) is None:
        return []
    return need(need(reply, form.within, dict), "results", list)


def _url_of(result: Any) -> str | None:
    if not isinstance(result, dict):
        raise Malformed("each entry of `results` must be an object")
    url = result.get("url")
    if not isinstance(url, str):
        return None
    url = url.strip().replace(" ", "%20")
    return url if _WEB_ADDRESS.fullmatch(url) and url.isprintable() else None


def _line(result: Json, fields: list[str], longest: int, form: ReplyForm) -> str:
    """The text in some fields of a result, as one line. Line breaks would let a page pose as a further result."""
    text = " ".join(piece for field in fields for piece in _strings(result.get(field)))
    text = text[: 4 * longest]  # some engines send whole pages
    if form.html_entities:
        text = html.unescape(text)
    text = " ".join(_CONTROLS.sub("", text).split())
    return text if len(text) <= longest else text[: longest - 1] + "…"


def _strings(value: Any) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [each for each in values if isinstance(each, str)]
