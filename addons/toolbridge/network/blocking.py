"""Carrying out an inquiry from the command line, which has no pool. Importing the pool would slow its start."""

import os
import urllib.request
from collections.abc import Mapping
from http.client import HTTPException

from yarl import URL

from toolbridge.discovery.inquiry import Answer, Inquiry, Question
from toolbridge.model.json import Malformed
from toolbridge.model.limits import MAX_EVENT
from toolbridge.network.proxies import Proxies, UnusableProxy
from toolbridge.network.trust import Trust


def carry_out[T](inquiry: Inquiry[T], base_url: str, headers: Mapping[str, str]) -> T | None:
    """The inquiry's result, or None if the server gave none. Raises ConnectionRefusedError if nothing listens."""
    try:
        opener = _opener_for(URL(base_url))
        question = next(inquiry)
        while True:
            question = inquiry.send(_ask(question, base_url, headers, opener))
    except StopIteration as end:
        result: T = end.value
        return result
    except (OSError, HTTPException, UnusableProxy, Malformed) as error:
        cause = getattr(error, "reason", None)
        if isinstance(cause, ConnectionRefusedError):
            raise cause from None
        return None


def _ask(
    question: Question, base_url: str, headers: Mapping[str, str], opener: urllib.request.OpenerDirector
) -> Answer:
    sent = {"user-agent": "toolbridge", **headers, **question.headers}
    request = urllib.request.Request(question.url_at(base_url), question.data or None, sent)
    with opener.open(request, timeout=question.seconds) as reply:
        return Answer.read(reply.status, reply.read(MAX_EVENT))


def _opener_for(url: URL) -> urllib.request.OpenerDirector:
    """It takes the pool's proxy and authorities. Unlike urllib's own, it follows no redirect with the user's key."""
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.HTTPHandler())
    proxy = Proxies.from_environment().for_url(url)
    if proxy:
        opener.add_handler(urllib.request.ProxyHandler({url.scheme: str(proxy)}))
    if url.scheme == "https" or proxy:
        authorities = os.environ.get("SSL_CERT_FILE", "")
        trust = Trust(
            extra_file=authorities if os.path.isfile(authorities) else None,
            extra_folder=os.environ.get("SSL_CERT_DIR") or None,
        )
        opener.add_handler(urllib.request.HTTPSHandler(context=trust.context_for(url.host or "")))
    return opener
