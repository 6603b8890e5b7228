"""The harness is checked against the official SDKs and the real clients, with no bridge in between."""

import http.client
import os
import socket
import sys

import anthropic
import openai
import pytest

from tests.support import requests, wire
from tests.support.isolation import is_isolated, run_outside
from tests.support.needs import needs
from tests.support.script import Call, Reasoning, Search, Source, Text
from tests.support.upstream import Close, Reset, Response, Stall

TIDES = Source("https://example.com/tides", "Tide tables")
SCRIPT = [Reasoning("Look it up."), Search("tides", [TIDES]), Text("At six.", [TIDES]), Call("note", {"hour": 6})]
QUESTION = [{"role": "user", "content": "When is high tide?"}]


def test_the_tests_have_no_network_but_loopback():
    needs(is_isolated(), "a network namespace")
    assert "lo" in dict(socket.if_nameindex()).values()
    where = [sys.executable, "-c", "import os; print(os.stat('/proc/self/ns/net').st_ino)"]
    assert int(run_outside(where, check=True).stdout) != os.stat("/proc/self/ns/net").st_ino


def test_the_anthropic_sdk_reads_a_script(upstream):
    upstream.enqueue(SCRIPT)
    client = anthropic.Anthropic(base_url=upstream.url, api_key="dummy")
    with client.messages.stream(model="m", max_tokens=9, messages=QUESTION) as stream:
        thinking, _, result, text, call = stream.get_final_message().content
    assert (thinking.thinking, text.text, call.input) == ("Look it up.", "At six.", {"hour": 6})
    assert result.content[0].url == text.citations[0].url == TIDES.url


def test_the_openai_sdk_reads_a_script_as_a_response(upstream):
    upstream.enqueue(SCRIPT)
    client = openai.OpenAI(base_url=upstream.base_url, api_key="dummy")
    with client.responses.stream(model="m", input=QUESTION) as stream:
        reasoning, search, message, call = stream.get_final_response().output
    assert (reasoning.summary[0].text, call.arguments) == ("Look it up.", '{"hour": 6}')
    assert search.action.sources[0].url == message.content[0].annotations[0].url == TIDES.url


def test_the_openai_sdk_reads_a_script_as_a_chat_completion(upstream):
    upstream.enqueue(SCRIPT)
    client = openai.OpenAI(base_url=upstream.base_url, api_key="dummy")
    with client.chat.completions.stream(model="m", messages=QUESTION) as stream:
        message = stream.get_final_completion().choices[0].message
    assert message.tool_calls[0].function.arguments == '{"hour": 6}'
    assert message.annotations[0].url_citation.url == TIDES.url


@pytest.mark.parametrize(("fault", "error"), [(Close(), http.client.IncompleteRead), (Reset(), ConnectionResetError)])
def test_the_upstream_breaks_a_stream_on_cue(upstream, fault, error):
    upstream.enqueue(Response([*wire.stream("chat", SCRIPT)[:2], fault]))
    connection = http.client.HTTPConnection("127.0.0.1", upstream.port)
    connection.request("POST", "/")
    with pytest.raises(error):
        connection.getresponse().read()
    assert not upstream.requests[0].peer_closed(timeout=0.1)


def test_a_stalled_tls_upstream_sees_its_peer_leave(start_upstream, authority):
    upstream = start_upstream(tls=authority.server_context())
    upstream.enqueue(Response([b"data: {}\n\n", Stall()]))
    connection = http.client.HTTPSConnection("127.0.0.1", upstream.port, context=authority.client_context())
    connection.request("POST", "/")
    assert connection.getresponse().readline() == b"data: {}\n"
    assert not upstream.requests[0].peer_closed(timeout=0.1)
    connection.close()
    assert upstream.requests[0].peer_closed()


@pytest.mark.parametrize(
    ("client", "model", "call"),
    [
        ("claude", None, Call("Bash", {"command": "echo tide"})),
        ("codex", "gpt-5.5", Call("exec_command", {"cmd": "echo tide"})),
    ],
)
def test_a_real_client_plays_along_with_a_script(request, upstream, client, model, call):
    upstream.enqueue([Reasoning("Ask the shell."), call], Text("At six."))
    run = request.getfixturevalue(client).run(upstream, "When is high tide?", model=model)
    first, second = (each.json for each in upstream.requests)
    assert call.name in requests.tools(first)
    assert "When is high tide?" in requests.text(first, "user")
    assert requests.calls(second) == [call]
    assert "tide" in requests.results(second)[call.id]
    assert run.stdout.strip() == "At six."
