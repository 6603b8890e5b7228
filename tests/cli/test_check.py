import io
import json
import signal
import sys
from dataclasses import dataclass

import openai
import pytest

from tests.media import samples
from tests.support.bridge import KEY, route, upstream_table
from tests.support.samples import CAPTURES, ROOT, capture
from tests.support.script import Text
from toolbridge.cli import main

HELLO = [{"role": "user", "content": "Hello."}]


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    """`toolbridge check` in this process, which is many times faster."""

    def run(settings, *arguments, body=None):
        (tmp_path / "settings.toml").write_text(settings)
        given = ["--config", tmp_path / "settings.toml", *arguments, *(["-"] if body is not None else [])]
        monkeypatch.setattr(sys, "argv", ["toolbridge", "check", *map(str, given)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(json.dumps(body).encode())))
        return Outcome(main(), *capsys.readouterr())

    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setenv("UPSTREAM_KEY", KEY)
    return run


@pytest.mark.parametrize(
    ("profile", "extra", "facts"),
    [
        ("chat", "", ["no hosted web search. Add search =", "context unknown", "up to 64 characters"]),
        ("commandcode", "context_window = 32000", ["tool_search as search_tools", "context 32000"]),
        ("openai", "", ["max_uses is sent; blocked_domains is refused", "Codex's default search is run by"]),
        ("chatgpt", "", ["max_uses cuts the stream", "dropped   max_output_tokens", "refused   previous_response_id"]),
        ("anthropic", "", ["blocked_domains is sent", 'Set web_search = "live" in Codex']),
        ("chat", 'vision = "finder/seer"', ["if the model takes none, described by finder/seer"]),
        ("chat", 'search = "finder/small"', ["run by finder/small; max_uses is exact"]),
    ],
)
def test_it_says_what_a_route_does_with_search_limits_and_names(check, upstream, profile, extra, facts):
    upstreams = upstream_table("main", upstream, profile) + upstream_table("finder", upstream, "responses")

    outcome = check(upstreams + route("main/model", extra=extra))

    assert outcome.status == 0
    assert [fact for fact in facts if fact not in outcome.out] == []
    assert KEY not in outcome.out


def test_to_replaces_the_catch_all_and_specific_routes_still_win(check):
    outcome = check(
        route(["ollama/small", "ollama/spare"], "claude-haiku-*") + route("ollama/old"), "--to", "ollama/new"
    )

    assert [line for line in outcome.out.splitlines() if "ollama/" in line] == [
        "claude-haiku-* -> ollama/small",
        "claude-haiku-* falls back to ollama/spare",
        "* -> ollama/new",
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('[[routes]]\ntoo = "openai"', 'settings.toml: routes[0].too: is not a setting. Did you mean "to"?'),
        ('[upstreams.ollama]\napi_key_env = "UNSET_KEY"' + route("ollama"), "UNSET_KEY is not set"),
        ('client_key_env = "UNSET_KEY"' + route("ollama"), "client_key_env: the environment variable UNSET_KEY"),
        ("", "there are no routes"),
    ],
)
def test_what_would_stop_the_bridge_fails_the_check(check, settings, message):
    outcome = check(settings)

    assert outcome.status == 1
    assert message in outcome.err


def test_a_pdf_is_shown_as_the_text_that_the_model_would_read(check):
    content = [samples.file("messages", samples.pdf("High tide."))]
    body = {"model": "any", "max_tokens": 16, "messages": [{"role": "user", "content": content}]}

    outcome = check(route("ollama/model"), body=body)

    assert "High tide." in outcome.out
    assert "notice: media (1 as text)" in outcome.err


def test_a_request_is_shown_as_the_bridge_sends_it_and_is_not_sent(check, bridge, upstream):
    body = capture("codex-tool-search") | {"model": "commandcode"}

    outcome = check((bridge.folder / "toolbridge.toml").read_text(), body=body)

    assert (outcome.status, upstream.requests) == (0, [])
    assert "renamed: tool_search as search_tools" in outcome.err
    assert "notice: web_search (withheld" in outcome.err
    upstream.enqueue(Text("Hi."))
    with openai.OpenAI(base_url=bridge.base_url, api_key="any") as client:
        client.post("/responses", body=body, cast_to=str)
    assert json.loads(outcome.out) == upstream.requests[0].json


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (capture("claude-search-auto"), "424 search_unavailable"),
        ({"model": "other", "input": "Hello."}, "400 no_route"),
        ([], "400 malformed_request"),
        (7, "400 malformed_request"),
    ],
)
def test_a_refusal_is_shown_and_fails_the_check(check, body, code):
    outcome = check(route("ollama/model", "claude-*"), body=body)

    assert (outcome.status, outcome.out) == (1, "")
    assert f"refused with {code}" in outcome.err


@pytest.mark.parametrize("name", CAPTURES)
def test_each_real_clients_request_is_recognised(check, name):
    outcome = check(route("openai/gpt-5.5"), ROOT / f"fixtures/requests/{name}.json")

    assert outcome.status == 0
    assert f"read as a {'messages' if name.startswith('claude') else 'responses'} request" in outcome.err


@pytest.mark.parametrize(
    ("body", "flags", "protocol"),
    [
        ({"messages": HELLO}, [], "chat"),
        ({"messages": HELLO, "max_tokens": 9, "tools": [{"type": "function", "function": {"name": "f"}}]}, [], "chat"),
        ({"messages": [{"role": "system", "content": "Be brief."}, *HELLO], "max_tokens": 9}, [], "chat"),
        ({"messages": HELLO, "max_tokens": 9}, [], "messages"),
        ({"messages": HELLO, "max_tokens": 9}, ["--protocol", "chat"], "chat"),
    ],
)
def test_messages_and_chat_are_told_apart_or_named(check, body, flags, protocol):
    assert f"read as a {protocol} request" in check(route("openai"), *flags, body={"model": "any", **body}).err


@pytest.mark.parametrize("flags", [[], ["--protocol", "genai"]])
@pytest.mark.parametrize(
    ("named", "model"), [({}, "usual"), ({"model": "gemini-x"}, "exact"), ({"model": "models/gemini-x"}, "exact")]
)
def test_a_gemini_request_is_shown_although_its_model_belongs_in_the_url(check, flags, named, model):
    body = {"contents": [{"role": "user", "parts": [{"text": "Hello."}]}], **named}

    outcome = check(route("ollama/exact", "gemini-x") + route("ollama/usual", "gemini-*"), *flags, body=body)

    assert json.loads(outcome.out) == {"model": model, "messages": HELLO}
    assert ("it names no model" in outcome.err) == (not named)


def test_a_route_that_an_earlier_one_hides_gets_a_warning(check):
    outcome = check(route("ollama/big") + route("ollama/small", "claude-haiku-*"))

    assert outcome.status == 0
    assert 'the route for "claude-haiku-*" is never used' in outcome.err
