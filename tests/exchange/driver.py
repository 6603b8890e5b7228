"""Sends requests and conversations through offline exchanges, and checks what each side gets."""

from dataclasses import dataclass
from urllib.parse import urlsplit

import pytest

from tests import offline
from tests.exchange import spelling
from tests.support import contracts, grammar, replies, requests
from tests.support.dialects import DIALECTS, PAIRS, PROTOCOLS, TRANSLATED
from tests.support.model import obedient
from tests.support.samples import capture
from tests.support.script import Source
from toolbridge.exchange.calls.pages import PAGE
from toolbridge.exchange.hosted.engine_searcher import ENGINE

TIDES, MOON = Source("https://tides.example/today", "Tides"), Source("https://moon.example/phase", "Moon")

every_client = pytest.mark.parametrize("client", PROTOCOLS)
every_pair = pytest.mark.parametrize(("client", "upstream"), PAIRS)
every_translation = pytest.mark.parametrize(("client", "upstream"), TRANSLATED)
streamed_and_json = pytest.mark.parametrize("stream", [True, False], ids=["streamed", "json"])


@dataclass(frozen=True)
class Route:
    """The upstream is named after its profile, and the route's search target, if it has one, `finder`."""

    profile: str
    table: str = ""
    search: str | None = None
    search_table: str = ""
    model: str = "upstream-model"
    limits: str = ""

    def __str__(self):
        return "+".join(filter(None, [self.profile, self.search]))

    @property
    def settings(self):
        text = f'[upstreams.{self.profile}]\nbase_url = "http://{self.profile}.test/v1"\n{self.table}\n'
        route = f'[[routes]]\nto = "{self.profile}/{self.model}"\n{self.limits}\n'
        if not self.search:
            return text + route
        finder = f'profile = "{self.search}"\nbase_url = "http://{self.search}.finder.test/v1"\n{self.search_table}'
        return f'{text}[upstreams.finder]\n{finder}\n{route}search = "finder/search-model"'


class Outcome:
    def __init__(self, client, result):
        self.client, self.result = client, result
        self.notices, self.error = result.notices, result.error
        to_models = [sent for sent in result.sent if sent.protocol not in (ENGINE, PAGE)]
        self.asked = [sent.json for sent in to_models if ".finder." not in sent.url]
        self.opened = [sent.url for sent in result.sent if sent.protocol == PAGE]
        self.searched = [sent.json for sent in result.sent if ".finder." in sent.url]
        self.to_engines = [sent for sent in result.sent if sent.protocol == ENGINE]

    @property
    def sent(self):
        """The one request that the model got."""
        assert self.error is None, self.result.body
        [body] = self.asked
        return body

    @property
    def reply(self):
        """What the client finds in a reply that must have gone well."""
        result = self.result
        assert (result.status, self.error) == (200, None), result.body
        reply = replies.read_result(self.client, result)
        DIALECTS[self.client].grammar.check_success(result.events, reply.whole)
        return reply

    @property
    def noticed(self):
        """The names in the notices, without their reasons."""
        return [notice.partition(" (")[0] for notice in self.notices.split(", ") if notice]

    def refusal(self, code):
        """The message of a refusal, which must have the client's own form and have sent nothing."""
        result = self.result
        assert result.sent == [], "a refused request reached the upstream"
        rules = DIALECTS[self.client].grammar
        status = 400 if code == "malformed_request" else rules.REFUSAL_STATUS
        assert (result.status, result.headers.get("x-toolbridge-error")) == (status, code), result.body
        assert result.json.get("type") == rules.ERROR_TYPE
        assert result.json["error"]["message"].startswith("toolbridge:")
        return result.json["error"]["message"]


def search_capture(name):
    """One of Claude Code's search requests, with an allow list that admits TIDES and MOON."""
    body = capture(name)
    return body | {"tools": [body["tools"][0] | {"allowed_domains": ["tides.example", "moon.example"]}]}


def send(client, body, to, *answers, vendor=None, contract=True, thorough=True, **options):
    """Run one exchange. Each upstream request must keep its vendor's contract, and the reply its protocol's grammar.

    `to` is a profile, a Route or whole settings. With no answers, the model is `obedient`.
    `vendor` says whose contract holds, where the upstream's host is not named after it.
    `contract=False` is for a request that is broken on purpose, in ways that are the upstream's to refuse.
    `thorough=False` checks only the reply's framing and ending, as is done anyway where the upstream's own events pass
    through, and on a `path` other than the protocol's main one.
    """
    result = offline.run(client, body, _settings(to), *(answers or [obedient]), **options)
    for sent in result.sent:
        if contract and sent.protocol not in (ENGINE, PAGE) and "/alpha/search" not in sent.url:
            host = urlsplit(sent.url).hostname.partition(".")[0]
            contracts.check(sent.json, sent.headers, sent.protocol, vendor or host)
    translated = all(sent.protocol != client for sent in result.sent)
    grammar.check(client, result, thorough and translated and not options.get("path"))
    return Outcome(client, result)


def _settings(to):
    if isinstance(to, Route):
        return to.settings
    return to if "\n" in to else Route(to).settings


class Conversation:
    """A client that keeps every reply in its history. `fields` go to `spelling.request` on each turn."""

    def __init__(self, client, *history, **fields):
        self.client, self.fields = client, fields
        self.history = list(history) or [spelling.user("Hello.")]
        if fields.get("stream"):
            fields |= spelling.usage_in_stream(client)

    @property
    def body(self):
        return spelling.request(self.client, self.history, **self.fields)

    def turn(self, to, *answers, **options):
        outcome = send(self.client, self.body, to, *answers, **options)
        self.keep(outcome.reply)
        return outcome

    def keep(self, reply):
        """Add a reply, and then the results of its calls or else another question."""
        made = [(call, [] if call.kind == "tool_search" else f"Result of {call.name}.") for call in reply.calls]
        self.history += reply.entries + (spelling.results(self.client, *made) if made else [spelling.user("Go on.")])


def history_of(body):
    """The conversation in an upstream request. Cache breakpoints and bookkeeping are no part of a prefix."""

    def plain(value):
        if isinstance(value, dict):
            return {
                key: plain(item) for key, item in value.items() if key not in ("cache_control", "status", "logprobs")
            }
        return [plain(item) for item in value] if isinstance(value, list) else value

    return plain([body.get("tools"), *requests.prompts(body), *requests.messages(body)])


def assert_continues(earlier, later):
    before = history_of(earlier)
    assert history_of(later)[: len(before)] == before
