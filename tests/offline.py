"""Runs an Exchange against scripted answers, with no socket and no clock.

result = run("messages", body, "chat", Text("Hello."))
result.sent[0].json, result.status, result.json or result.events
"""

import json
import tomllib
from dataclasses import dataclass, field
from functools import cache

from tests.support import wire
from tests.support.upstream import Close, Reset, Response
from tests.support.wire import sse
from toolbridge.config.credentials import Keyring
from toolbridge.config.routing import Router
from toolbridge.config.settings import Settings
from toolbridge.exchange.calls.pages import PAGE
from toolbridge.exchange.commands import (
    Closed,
    Compute,
    Computed,
    DropUpstream,
    GetPage,
    Head,
    Incoming,
    Inquire,
    Respond,
    SendClient,
    SendUpstream,
)
from toolbridge.exchange.exchange import Exchange
from toolbridge.model.pages import NoPage


@dataclass
class Sent:
    """One request to an upstream."""

    url: str
    headers: dict
    json: dict
    protocol: str
    cancelled: bool = False


@dataclass
class Result:
    report: object
    sent: list = field(default_factory=list)
    status: int | None = None
    headers: dict = field(default_factory=dict)
    body: bytes = b""
    computed: list = field(default_factory=list)  # the name of each function that a worker would have run
    most_in_flight: int = 0  # of its calls, at any one time

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def events(self):
        return sse.parse(self.body) if "event-stream" in self.headers.get("content-type", "") else []

    @property
    def notices(self):
        return self.headers.get("x-toolbridge-notices", "")

    @property
    def error(self):
        """The code of the failure, whether it came as an HTTP error or in mid-stream."""
        return self.report.error


def settings(profile, table="", *, search=None, route=""):
    """Every model goes to `main/upstream-model`. `search` is the profile of the route's search target."""
    text = f'[upstreams.main]\nprofile = "{profile}"\nbase_url = "http://main.test/v1"\n{table}\n'
    text += f'[upstreams.finder]\nprofile = "{search}"\nbase_url = "http://finder.test/v1"\n' if search else ""
    return f'{text}[[routes]]\nto = "main/upstream-model"\n{route}\n' + (
        'search = "finder/search-model"' if search else ""
    )


@cache
def router(text):
    return Router(Settings.model_validate(tomllib.loads(text)))


def start(client, body, to, *, path=None, headers=None, memory=None, keys=None):
    """An Exchange that has yet to start. `to` is a profile's name, or whole settings."""
    data = body if isinstance(body, bytes) else json.dumps(wire.body_for(client, body)).encode()
    incoming = Incoming("POST", path or wire.path_for(client, body), headers or {}, data)
    return Exchange(incoming, router(to if "\n" in to else settings(to)), Keyring(keys or {}), memory=memory)


def run(client, body, to, *answers, server=None, now=0, **options):
    """The answers are those of `tests.support.upstream`, one for each request. Each `bytes` of a stream is one read.

    Of several calls in flight the newest is answered first, so that a test sees if their order is lost.
    `server` answers each Question about the model. Without one, none is answered.
    """
    exchange, answers, in_flight = start(client, body, to, **options), list(answers), {}
    result = Result(exchange.report)
    commands = exchange.start(now)
    while True:
        for command in commands:
            match command:
                case SendUpstream():
                    protocol = exchange.report.calls[command.call].protocol
                    sent = Sent(command.url, command.headers, json.loads(command.body or b"{}"), protocol)
                    result.sent.append(sent)
                    assert answers, f"no answer is scripted for upstream request {len(result.sent)}"
                    in_flight[command.call] = _inputs(answers.pop(0), sent)
                case GetPage():
                    result.sent.append(Sent(command.url, {}, {}, PAGE))
                    assert answers, f"no answer is scripted for the page {command.url}"
                    in_flight[command.call] = _inputs(answers.pop(0), result.sent[-1])
                case Compute():
                    result.computed.append(command.function.__name__)
                    in_flight[command.call] = iter([Computed(command.function(*command.arguments))])
                case Inquire():
                    in_flight[command.call] = iter([Computed(server and carry_out(command.inquiry, server))])
                case DropUpstream() if command.call < 0:
                    del in_flight[command.call]
                case DropUpstream():
                    result.sent[command.call].cancelled = command.cancel
                    del in_flight[command.call]
                case Respond():
                    result.status, result.headers, result.body = command.status, command.headers, command.body or b""
                case SendClient():
                    result.body += command.data
        if exchange.done:
            return result
        result.most_in_flight = max(result.most_in_flight, len(in_flight))
        newest = max(in_flight)
        commands = exchange.receive(newest, next(in_flight[newest]), now)


def carry_out(inquiry, server):
    try:
        question = next(inquiry)
        while True:
            question = inquiry.send(server(question))
    except StopIteration as end:
        return end.value


def _inputs(answer, sent):
    answer = answer(sent) if callable(answer) else answer
    if isinstance(answer, NoPage):
        yield answer
    if isinstance(answer, Close | Reset):
        yield Closed()
    if not isinstance(answer, Response):
        answer = Response(wire.answer(sent.protocol, sent.url, sent.json, answer))
    body = json.dumps(answer.body).encode() if isinstance(answer.body, dict) else answer.body
    kind = "text/event-stream" if isinstance(body, list) else "application/json"
    yield Head(answer.status, {"content-type": kind} | {name.lower(): value for name, value in answer.headers.items()})
    for step in body if isinstance(body, list) else [body]:
        yield step if isinstance(step, bytes) else Closed()
    yield Closed()
