"""What holds for any conversation, played by a client that keeps every reply."""

import json
from itertools import chain, pairwise
from typing import NamedTuple

from hypothesis import given
from hypothesis import strategies as st

from tests.exchange import spelling
from tests.exchange.driver import MOON, TIDES, Conversation, Route, assert_continues, every_client
from tests.support import requests
from tests.support.bridge import PROFILES
from tests.support.script import Call, Reasoning, Search, Text, fresh_id

TOOLS = ["read", "bash_output", "task_output", "mcp__" + "long-" * 26]
ROUTES = st.builds(
    Route,
    st.sampled_from(["messages", "anthropic", "responses", "chatgpt", "chat"]) | st.sampled_from(PROFILES),
    search=st.sampled_from([None, "responses", "messages"]),
)
CALLS = st.tuples(st.sampled_from(TOOLS), st.sampled_from(["Bash:0", "call_0", "x" * 70, None]))


class Shape(NamedTuple):
    """Of one reply. The model searches in rounds of their own, or beside its calls."""

    thinks: bool
    speaks: bool
    rounds: int
    mixes: bool
    calls: list


SHAPES = st.builds(Shape, st.booleans(), st.booleans(), st.integers(0, 2), st.booleans(), st.lists(CALLS, max_size=2))
STEPS = st.tuples(SHAPES, st.sampled_from([None, "user", "system", "image"]))


class Model:
    """Plays one shape, with whatever search the request offers. `said` gathers the words that no history may lose."""

    def __init__(self, shape, said):
        self.shape, self.said, self.rounds = shape, said, shape.rounds
        self.asked = []  # each request, with the words that had been said by then

    def __call__(self, sent):
        if ".finder." in sent.url or sent.json.get("tools") == [{"googleSearch": {}}]:
            return [Search("as the finder put it", [MOON]), Text(self._words())]
        self.asked.append((sent.json, list(self.said)))
        shape, declared = self.shape, requests.tools(sent.json)
        hosted = declared.get("web_search", {}).get("type", "").startswith("web_search")
        hosted = hosted or {"googleSearch": {}} in sent.json.get("tools", [])
        script = [Reasoning("Hm.", fresh_id("signature"))] if shape.thinks else []
        script += [Search("tides", [TIDES])] * self.rounds if hosted else []
        search = [Call("web_search", {"query": "tides"})] if "web_search" in declared and not hosted else []
        if search and self.rounds:
            self.rounds -= 1
            return script + ([Text(self._words())] if shape.speaks else []) + search
        script += [Text(self._words())] if shape.speaks or not shape.calls else []
        names = dict(zip(TOOLS, declared, strict=False))
        made = [
            Call(names[tool], {"path": self._words()}, call_id or fresh_id("call")) for tool, call_id in shape.calls
        ]
        return script + made + (search if made and shape.mixes else [])

    def _words(self):
        self.said.append(fresh_id("words"))
        return self.said[-1]


def play(client, stream, turns):
    """What the model was asked in each turn."""
    conversation = Conversation(
        client, spelling.system("Be brief."), spelling.user("Hi."), tools=TOOLS, search={}, stream=stream
    )
    asked, said = [], []
    for route, (shape, aside) in turns:
        model = Model(shape, said)
        conversation.turn(route, *[model] * 6)
        asked.append(model.asked)
        if aside:
            said.append(fresh_id("words"))
            content = [spelling.text(client, said[-1]), *([spelling.image(client)] if aside == "image" else [])]
            conversation.history.append({"role": "system" if aside == "system" else "user", "content": content})
    return asked


@every_client
@given(route=ROUTES, stream=st.booleans(), steps=st.lists(STEPS, min_size=2, max_size=4))
def test_with_the_same_tools_a_longer_conversation_begins_with_the_same_upstream_content(client, route, stream, steps):
    asked = [[body for body, _ in turn] for turn in play(client, stream, [(route, step) for step in steps])]

    for (shape, _), rounds, following in zip(steps, asked, asked[1:], strict=False):
        for earlier, later in pairwise(rounds):
            assert_continues(earlier, later)
        # A Chat message has one text, so what the model said before a search goes back after it.
        assert_continues(rounds[0 if client == "chat" and shape.speaks else -1], following[0])


@every_client
@given(stream=st.booleans(), turns=st.lists(st.tuples(ROUTES, STEPS), min_size=2, max_size=5))
def test_under_any_changes_of_upstream_each_request_is_valid_and_holds_all_that_was_said_once(client, stream, turns):
    for body, said in chain(*play(client, stream, turns)):
        dumped = json.dumps(body)
        assert [words for words in said if dumped.count(words) != 1] == []
