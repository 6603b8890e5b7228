"""On an upstream that rejects a forced call, the model is told to make it and the reply is checked."""

import pytest

from tests import offline
from tests.exchange import spelling
from tests.exchange.spelling import request
from tests.support import requests
from tests.support.dialects import PROTOCOLS
from tests.support.script import Call, Search, Source, Text


@pytest.mark.parametrize("upstream", PROTOCOLS)
@pytest.mark.parametrize("client", PROTOCOLS)
def test_a_forced_call_is_asked_for_in_words_and_a_reply_without_it_is_not_delivered(client, upstream):
    body = request(client, tools=["read", "rm"], tool_choice=spelling.forcing(client, "read"))
    settings = offline.settings(upstream, "forced_choice = false")

    result = offline.run(client, body, settings, Text("No need."), Call("read"))

    sent = result.sent[0].json
    assert requests.settings(sent)["tool_choice"] == spelling.choice(upstream, "auto")
    assert list(requests.tools(sent)) == ["read"]
    assert "must call the tool `read`" in requests.text(sent)
    assert (result.status, len(result.sent)) == (200, 2)
    assert b"No need." not in result.body


def test_the_bridges_own_search_is_not_forced_either():
    settings = offline.settings("chat", search="messages").replace(
        'finder.test/v1"', 'finder.test/v1"\nforced_choice = false'
    )
    body = request("responses", tools=["read"])
    body["tools"].append({"type": "web_search"})
    found = [Search("tides", [Source("https://tides.example/", "Tides")]), Text("At six.")]

    result = offline.run("responses", body, settings, Call("web_search", {"query": "tides"}), found, Text("Six."))

    search = result.sent[1].json
    assert search["tool_choice"] == {"type": "auto"}
    assert "must call the tool `web_search`" in requests.text(search)
    assert "At six." in requests.text(result.sent[2].json)
