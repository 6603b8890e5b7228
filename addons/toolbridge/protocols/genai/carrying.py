"""How envelopes travel in a Gemini client's history: in a `thoughtSignature`, on the next call or else the last part.

Gemini CLI forgets thoughts and keeps the signature of a call. So one signature holds all the envelopes since the call
before it, each with its place in the text between the two. It is base64, because Google's SDKs decode a signature.
"""

import base64
from typing import NamedTuple

from toolbridge.model.json import Json, dumps, loads, maybe, need, present
from toolbridge.model.pages import Fetch, Page
from toolbridge.model.parts import MARK

_PREFIX = f"{MARK}x"  # one whole group of base64, so it comes back the same from a client that decodes it
GAP = "\n\n"  # what the bridge writes between the texts of two rounds. It is carried, so that it can be taken out.


class Carried(NamedTuple):
    content: str | Fetch  # an envelope, a page that the bridge opened, or GAP
    offset: int  # the characters of text that came before it, since the last call


def write_signature(carried: list[Carried]) -> str:
    entries = [[_packed(content) if isinstance(content, Fetch) else content, offset] for content, offset in carried]
    return _PREFIX + base64.b64encode(dumps(entries)).decode()


def _packed(fetch: Fetch) -> Json:
    page = list(fetch.page) if fetch.page else None
    url = fetch.action.get("url")
    return {"id": fetch.id, "url": url, "page": page, "error": fetch.error, "round": fetch.round, "mixed": fetch.mixed}


def is_bridges(signature: str) -> bool:
    return signature.startswith(MARK)


def read_signature(signature: str) -> list[Carried]:
    """What one of the bridge's signatures holds. A damaged one holds nothing, and the conversation goes on."""
    try:
        entries = loads(base64.urlsafe_b64decode(signature.removeprefix(_PREFIX) + "=="))
    except ValueError:
        return []
    carried = []
    for entry in entries if isinstance(entries, list) else ():
        match entry:
            case [str(token), int(offset)]:
                carried.append(Carried(token, offset))
            case [dict(packed), int(offset)]:
                carried.append(Carried(_unpacked(packed), offset))
    return carried


def _unpacked(packed: Json) -> Fetch:
    fetch = Fetch(need(packed, "id", str), present(url=maybe(packed, "url", str)))
    fetch.round, fetch.mixed = maybe(packed, "round", int) or 0, bool(packed.get("mixed"))
    match packed.get("page"):
        case [str(url), str() | None as title, str(text)]:
            fetch.page = Page(url, title, text)
        case _:
            fetch.error = maybe(packed, "error", str) or "unavailable"
    return fetch
