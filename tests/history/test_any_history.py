"""Any history, cut at any point, gives a request that a strict server accepts, with all of the user's text in it."""

import json
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import offline
from tests.exchange.driver import Route, history_of
from tests.exchange.spelling import HISTORY, assistant, request, user
from tests.history import genai_histories
from tests.history.sdk_types import Maker, members
from tests.support import contracts, requests, strict
from tests.support.dialects import TRANSLATED
from tests.support.model import obedient
from tests.support.script import Text
from toolbridge.config.upstreams import PROFILES
from toolbridge.protocols import PROTOCOLS
from toolbridge.protocols.base.outcomes import TypeOutcome

ENTRIES = {"messages": "Blocks in a history", "responses": "Items in a history", "chat": "Roles in a history"}
LISTED_REFUSALS = {"unreadable_compaction": "compaction", "unsupported_content": "`store: false`"}
LISTED_REFUSALS |= {"allowed_domains": "allowed_domains"}  # of a search that the history declares, toward Gemini
USUAL = ["text", "tool_use", "tool_result", "message", "function_call", "function_call_output", "assistant", "tool"]
BLOCKS_OF = {"user": ("text", "image", "tool_result"), "assistant": ("text", "tool_use")}
# Fields and types that restrict a tool or the answer, and have tests of their own.
NEVER = {"allowed_callers", "tools", "format", "citations", "async", "status", "cache_control"}
# Those that pass between two peers, and that only a real server can judge.
NOT_TO_A_PEER = {"reasoning", "web_search_call", "search_result", "tool_reference", "toolset_name", "agent_message"}
NOT_TO_A_PEER |= {"audio", "refusal", "custom", "tool_search", "shell", "environment"}
# These take arguments that do not parse, and every kind of call as it is. Only they know how those kinds pair up.
OPENAIS_OWN = ("openai", "chatgpt", "azure")
OPENAIS_CALLS = {
    f"{kind}_{half}"
    for kind in ("apply_patch", "computer", "custom_tool", "local_shell", "shell", "tool_search")
    for half in ("call", "call_output", "output")
}
UNTRANSLATED = (TypeOutcome.TEXT, TypeOutcome.WITHHELD, TypeOutcome.REFUSED)


def entries(client, random, to_peer, leave_out=frozenset()):
    """A history of the SDK's own types. Toward another protocol it also has types that no SDK knows."""
    if client == "genai":
        return genai_histories.Contents(random, to_peer).history()
    outcomes = {name: kept for table in PROTOCOLS[client].types for name, kept in table.outcomes.items()}
    outcomes |= PROTOCOLS[client].types[0].outcomes
    unfit = {name for name, outcome in outcomes.items() if outcome in UNTRANSLATED}
    unfit = unfit | NOT_TO_A_PEER | leave_out if to_peer else set()
    legacy_calls = {"function_call"} if to_peer and client == "chat" else set()
    maker = Maker(random, NEVER | legacy_calls | (unfit - {"function"}))
    kinds = [(name, member) for name, member in members(client, ENTRIES[client]) if name not in unfit]
    usual = [(name, member) for name, member in kinds if name in USUAL]

    def one():
        if not to_peer and random.random() < 0.05:
            return {"type": "hologram", "role": "narrator", "text": maker.words()}
        name, member = random.choice(usual if random.random() < 0.6 else kinds)
        return maker.object(member, name)

    def message():
        if random.random() < 0.2:
            return user(maker.words())
        if client != "messages":
            return one()
        blocks = [one() for _ in range(random.randint(0, 3))]
        if to_peer:
            role = random.choice(["user", "assistant"])
            return {"role": role, "content": [block for block in blocks if block["type"] in BLOCKS_OF[role]]}
        return {"role": random.choice(["user", "assistant", "user", "assistant", "system"]), "content": blocks}

    return [message() for _ in range(random.randint(1, 10))]


def users_texts(client, history):
    if client == "genai":
        yield from genai_histories.users_texts(history)
        return
    for entry in history:
        content = entry.get("content") if entry.get("role") == "user" else None
        parts = [{"type": "text", "text": content}] if isinstance(content, str) else content or []
        yield from (part["text"].strip() for part in parts if part["type"] in ("text", "input_text"))


def translate(client, history, profile):
    """The request that a profile's upstream gets, or None after one of the listed refusals."""
    body = request(client, tools=["read"]) | {HISTORY[client]: history}
    result = offline.run(client, body, Route(profile).settings, obedient, Text("Done."))
    if not result.sent:
        assert LISTED_REFUSALS[result.error] in result.report.message, result.report.message
    return result.sent[0] if result.sent else None


def protocol_of(profile):
    return PROFILES[profile].get("protocol") or protocol_of(PROFILES[profile]["profile"])


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("client", PROTOCOLS)
@settings(max_examples=settings().max_examples // 4)
@given(seed=st.integers(0, 2**32))
def test_a_strict_server_of_every_profile_accepts_any_history(client, profile, seed):
    random = Random(f"{profile} {seed}")  # each profile gets histories of its own
    to_peer = protocol_of(profile) == client
    history = entries(client, random, to_peer, OPENAIS_CALLS if profile in OPENAIS_OWN else set())
    cut = history[: random.randint(1, len(history))]

    sent = translate(client, cut, profile)

    if sent is None:
        return
    if to_peer and profile in OPENAIS_OWN:
        contracts.check(sent.json, sent.headers, sent.protocol, profile)
    else:
        strict.check(sent.json, sent.headers, sent.protocol, profile, translated=not to_peer)
    said = requests.text(sent.json)
    assert [text for text in users_texts(client, cut) if text not in said] == []


@pytest.mark.parametrize(("client", "upstream"), TRANSLATED)
@settings(max_examples=settings().max_examples // 2)
@given(seed=st.integers(0, 2**32))
def test_the_next_turns_request_begins_with_this_one(client, upstream, seed):
    random = Random(f"{upstream} {seed}")
    history = [*entries(client, random, to_peer=False), user("Go on.")]
    later = [*history, assistant("Done."), *entries(client, random, to_peer=False)]

    first, second = translate(client, history, upstream), translate(client, later, upstream)

    if first and second and first.json.get("tools") == second.json.get("tools"):  # the history may change them
        before = history_of(first.json)
        assert json.dumps(history_of(second.json)[: len(before)]) == json.dumps(before)
