"""The official SDKs as clients. A stream goes through the SDK's own accumulator."""

from functools import cache

import httpx2

from tests.protocols.hearing import question
from tests.support import replies
from tests.support.dialects import DIALECTS
from tests.support.dialects.reply import Reply


@cache
def _http():
    return httpx2.Client(trust_env=False)


def _connect(client, url, http=None):
    options = {"api_key": "client-key", "max_retries": 0, "timeout": 20, "http_client": http or _http()}
    return DIALECTS[client].sdk.connect(url, **options)


def ask(client, url, body, http=None):
    """The reply that the SDK hands its caller, or the error that it raises."""
    sdk = DIALECTS[client].sdk
    body = dict(body)
    streamed = body.pop("stream")
    try:
        whole = sdk.ask(_connect(client, url, http), body, streamed)
    except sdk.ERROR as error:
        if not isinstance(error.body, dict):  # a broken connection, and no error of the protocol
            raise
        return Reply(error=error.body.get("error", error.body)["message"])
    return replies.read(client, whole.to_dict(warnings=False))


def ask_for_events(url, body):
    """A Responses stream through the SDK's plain iterator, with no accumulator."""
    events = _connect("responses", url).responses.create(**body)
    return replies.read_stream("responses", [event.to_dict() for event in events])


def accumulate(client, stream):
    """What the SDK makes of a stream's bytes, with no socket."""
    response = httpx2.Response(200, headers={"content-type": "text/event-stream"}, content=stream)
    with httpx2.Client(transport=httpx2.MockTransport(lambda _: response)) as http:
        return ask(client, "http://bridge.test", question(client), http)
