"""Many citations of a long text cost the sum of the two, and not their product."""

import tracemalloc

import pytest

from tests import offline
from tests.protocols.frames import chat, messages, responses
from tests.protocols.hearing import answer, question
from tests.support.script import Text
from tests.support.wire import PROTOCOLS
from toolbridge.model.limits import MB

TEXT = "High tide. " * 20_000
URLS = [f"https://harbour.example/{number}" for number in range(300)]
MARKER = "\ue200cite\ue202turn0search1\ue201"


def cited_throughout(upstream):
    """A stream in which each citation spans the whole text."""
    if upstream == "messages":
        citations = [{"type": "web_search_result_location", "url": url, "cited_text": "High"} for url in URLS]
        deltas = [{"type": "citations_delta", "citation": citation} for citation in citations]
        block = messages.block(0, {"type": "text", "text": ""}, {"type": "text_delta", "text": TEXT}, *deltas)
        return [messages.start(), *block, messages.ending(), messages.STOP]
    if upstream == "genai":
        supports = [{"segment": {"endIndex": len(TEXT)}, "groundingChunkIndices": [n]} for n in range(len(URLS))]
        grounding = {"groundingChunks": [{"web": {"uri": url}} for url in URLS], "groundingSupports": supports}
        candidate = {"content": {"parts": [{"text": TEXT}]}, "finishReason": "STOP", "groundingMetadata": grounding}
        return [{"candidates": [candidate]}]
    notes = [responses.note(url, 0, len(TEXT)) for url in URLS]
    if upstream == "chat":
        annotations = [{"type": "url_citation", "url_citation": note} for note in notes]
        return [chat.chunk(content=TEXT), chat.chunk("stop", annotations=annotations)]
    return [responses.CREATED, responses.delta(MARKER + TEXT), *map(responses.annotated, notes), responses.ended()]


@pytest.mark.parametrize("stream", [True, False], ids=["streamed", "json"])
@pytest.mark.parametrize("upstream", PROTOCOLS)
@pytest.mark.parametrize("client", PROTOCOLS)
def test_citations_that_each_span_the_text_do_not_each_copy_it(client, upstream, stream):
    reply = answer(cited_throughout(upstream))
    tracemalloc.start()
    try:
        result = offline.run(client, question(client, stream), upstream, reply)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result.error is None
    assert peak < 10 * MB  # a copy for each would take over 60
    if stream or (client, upstream) != ("responses", "responses"):  # that fold reads only whole items
        assert URLS[-1].encode() in result.body


def test_searches_that_repeat_an_id_each_keep_their_own_result():
    def search(url):
        use = {"type": "server_tool_use", "id": "ws_1", "name": "web_search", "input": {"query": "tides"}}
        pages = [{"type": "web_search_result", "url": url}]
        return [use, {"type": "web_search_tool_result", "tool_use_id": "ws_1", "content": pages}]

    body = question("messages")
    body["messages"].append({"role": "assistant", "content": search(URLS[0]) + search(URLS[1])})
    body["messages"].append({"role": "user", "content": "And?"})
    [sent] = offline.run("messages", body, "chat", Text("Six.")).sent
    assert [str(sent.json).count(url) for url in URLS[:2]] == [1, 1]
