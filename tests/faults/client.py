"""A plain HTTP/1.1 client of any protocol, and what it can tell from a reply."""

import json
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection
from itertools import product

from tests.support import wire
from tests.support.wire.sse import parse

PAIRS = list(product(wire.PROTOCOLS, repeat=2))
PATIENCE = 30  # seconds after which a wait counts as a hang
SEARCH = {"type": "web_search_20250305", "name": "web_search"}


def question(protocol, model, text="Hello?", stream=True, **fields):
    turns = [{"role": "user", "content": text}]
    own = {
        "messages": {"messages": turns, "max_tokens": 100},
        "responses": {"input": turns},
        "chat": {"messages": turns},
    }
    return {"model": model, "stream": stream, **own[protocol], **fields}


@dataclass
class Reply:
    status: int
    headers: dict
    body: bytes

    @property
    def frames(self):
        """The events of a stream, or the one object of a JSON reply."""
        return parse(self.body) if "event-stream" in self.headers["content-type"] else [json.loads(self.body)]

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
        return any(
            frame.get("type") in ("message_stop", "response.completed", "response.incomplete")
            or frame.get("stop_reason")
            or frame.get("status") == "completed"
            or any(choice.get("finish_reason") for choice in frame.get("choices", ()))
            for frame in self.frames
        )

    @property
    def text(self):
        return "".join(map(_text, self.frames))

    @property
    def answer(self):
        """The text of a reply that must have gone well."""
        assert (self.status, self.error, self.finished) == (200, None, True), self.body[-500:]
        return self.text


def _text(frame):
    match frame:
        case {"type": "response.output_text.delta", "delta": text} | {"delta": {"text": text}}:
            return text
        case {"choices": [{"delta": message} | {"message": message}]}:
            return message.get("content") or ""
        case {"content": list(parts)} | {"output": list(parts)}:
            return "".join(part.get("text") or _text(part) for part in parts)
    return ""


def connect(bridge):
    return closing(HTTPConnection("127.0.0.1", bridge.port, timeout=PATIENCE))


def send(connection, protocol, model, text="Hello?", *, headers=None, origin="", **fields):
    """With an `origin` such as "http://host", the bridge is used as a proxy."""
    body = json.dumps(question(protocol, model, text, **fields))
    connection.request("POST", origin + wire.PATHS[protocol], body, headers or {})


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
