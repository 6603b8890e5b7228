"""What holds for any conversation, played by a client that keeps every reply."""

import json
from itertools import pairwise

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
# A reply's shape: whether the model thinks, searches and speaks, and which tools it calls under which ids.
SHAPES = st.tuples(
    st.booleans(),
    st.booleans(),
    st.booleans(),
    st.lists(st.tuples(st.sampled_from(TOOLS), st.sampled_from(["Bash:0", "call_0", "x" * 70, None])), max_size=3),
)
ASIDES = st.sampled_from([None, "user", "system", "image"])
STEPS = st.tuples(SHAPES, ASIDES)


class Model:
    """Plays one shape, with whatever search the request offers. `said` gathers the words that no history may lose."""

    def __init__(self, shape, said):
        self.thinks, self.searches, self.speaks, self.calls = shape
        self.said = said

    def __call__(self, sent):
        if ".finder." in sent.url:
            return [Search("as the finder put it", [MOON]), Text(self._words())]
        declared = requests.tools(sent.json)
        search = declared.get("web_search") if self.searches else None
        script = [Reasoning("Hm.", fresh_id("signature"))] if self.thinks else []
        if search and search.get("type", "").startswith("web_search"):
            script, search = [*script, Search("tides", [TIDES])], None
        if self.speaks or not (self.calls or search):
            script.append(Text(self._words()))
        if search:
            script.append(Call("web_search", {"query": "tides"}))
            self.searches = False
        names = list(declared)
        return script + [
            Call(names[TOOLS.index(tool)], {"path": self._words()}, id or fresh_id("call")) for tool, id in self.calls
        ]

    def _words(self):
        self.said.append(fresh_id("words"))
        return self.said[-1]


def play(client, stream, turns):
    """Every request that a model got, each with the words that had been said before it."""
    conversation = Conversation(
        client, spelling.system("Be brief."), spelling.user("Hi."), tools=TOOLS, search={}, stream=stream
    )
    asked, said = [], []
    for route, (shape, aside) in turns:
        before = list(said)
        asked += [(body, before) for body in conversation.turn(route, *[Model(shape, said)] * 3).asked]
        if aside:
            said.append(fresh_id("words"))
            content = [spelling.text(client, said[-1]), *([spelling.image(client)] if aside == "image" else [])]
            conversation.history.append({"role": "system" if aside == "system" else "user", "content": content})
    return asked


@every_client
@given(route=ROUTES, stream=st.booleans(), steps=st.lists(STEPS, min_size=2, max_size=4))
def test_with_the_same_tools_a_longer_conversation_begins_with_the_same_upstream_content(client, route, stream, steps):
    asked = play(client, stream, [(route, step) for step in steps])

    for (earlier, _), (later, _) in pairwise(asked):
        assert_continues(earlier, later)


@every_client
@given(stream=st.booleans(), turns=st.lists(st.tuples(ROUTES, STEPS), min_size=2, max_size=5))
def test_under_any_changes_of_upstream_each_request_is_valid_and_holds_all_that_was_said_once(client, stream, turns):
    for body, said in play(client, stream, turns):
        dumped = json.dumps(body)
        assert [words for words in said if dumped.count(words) != 1] == []
