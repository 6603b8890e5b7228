"""A plain HTTP/1.1 client of any protocol, and what it can tell from a reply."""

import json
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection

from tests.exchange import spelling
from tests.support import dialects, replies, wire
from tests.support.wire.sse import parse

PAIRS = dialects.PAIRS
PATIENCE = 30  # seconds after which a wait counts as a hang
SEARCH = spelling.web_search("messages")


def question(protocol, model, text="Hello?", stream=True, **fields):
    return spelling.request(protocol, spelling.user(text), required_limit=100, model=model, stream=stream) | fields


@dataclass
class Reply:
    status: int
    headers: dict
    body: bytes

    @property
    def streamed(self):
        return "event-stream" in self.headers["content-type"]

    @property
    def frames(self):
        """The events of a stream, or the one object of a JSON reply."""
        return parse(self.body) if self.streamed else [json.loads(self.body)]

    @property
    def code(self):
        return self.headers.get("x-toolbridge-error")

    @property
    def error(self):
        """The message of the error that it ends in, if it does."""
        last = self.frames[-1]
        return (last.get("response", last).get("error") or {}).get("message")

    @property
    def finished(self):
        """Whether anything in it says that the reply is complete."""
        return bool(self._shown("ending"))

    @property
    def text(self):
        return self._shown("text")

    @property
    def answer(self):
        """The text of a reply that must have gone well."""
        assert (self.status, self.error, self.finished) == (200, None, True), self.body[-500:]
        return self.text

    def _shown(self, aspect):
        """Every dialect reads the frames, and only that of their protocol finds anything."""
        frames = self.frames
        return "".join(replies.shown(protocol, frames, self.streamed).get(aspect, "") for protocol in wire.PROTOCOLS)


def connect(bridge):
    return closing(HTTPConnection("127.0.0.1", bridge.port, timeout=PATIENCE))


def send(connection, protocol, model, text="Hello?", *, headers=None, origin="", **fields):
    """With an `origin` such as "http://host", the bridge is used as a proxy."""
    body = question(protocol, model, text, **fields)
    connection.request(
        "POST", origin + wire.path_for(protocol, body), json.dumps(wire.body_for(protocol, body)), headers or {}
    )


def receive(connection):
    response = connection.getresponse()
    return Reply(response.status, {name.lower(): value for name, value in response.getheaders()}, response.read())


def ask(bridge, protocol, model, text="Hello?", **options):
    with connect(bridge) as connection:
        send(connection, protocol, model, text, **options)
        return receive(connection)


def post(bridge, path, body, headers=None):
    with connect(bridge) as connection:
        connection.request("POST", path, body, headers or {})
        return receive(connection)
