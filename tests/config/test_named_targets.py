"""Where a client's model goes when it is written `UPSTREAM/MODEL`."""

import pytest

from tests.support.bridge import route

LAN = '[upstreams.lan]\nbase_url = "http://192.0.2.7/v1"\n'
LOCAL = '[upstreams.local]\nbase_url = "http://localhost:1234/v1"\n'
KEYED = 'client_key_env = "BRIDGE_KEY"\n'
SMALL = route("groq/small", "claude-haiku-*")
MAIN = route("xai/grok")
CHAIN = route(["xai/grok", "groq/spare", "openrouter", "kimi/last"], "gpt-*")

CASES = {
    "a target in another route": (SMALL + MAIN, "groq/small", ["groq/small"]),
    "the same with no catch-all": (SMALL, "groq/small", ["groq/small"]),
    "the same with a client key": (KEYED + SMALL + MAIN, "groq/small", ["groq/small"]),
    "a model with a slash of its own": (route("groq/openai/oss", "a") + MAIN, "groq/openai/oss", ["groq/openai/oss"]),
    "a first target keeps its fallbacks": (CHAIN, "xai/grok", ["xai/grok", "groq/spare", "kimi/last"]),
    "a fallback": (CHAIN, "groq/spare", ["groq/spare", "kimi/last"]),
    "the catch-all's own target": (route(["xai/grok", "openrouter"]), "xai/grok", ["xai/grok", "openrouter/xai/grok"]),
    "another model on a routed remote upstream": (SMALL + MAIN, "groq/large", ["xai/grok"]),
    "a remote upstream that keeps the model": (route("groq", "a*") + MAIN, "groq/large", ["xai/grok"]),
    "a built-in remote upstream": (MAIN, "openai/gpt-5.5", ["xai/grok"]),
    "a remote upstream that only has a table": (LAN + MAIN, "lan/any", ["xai/grok"]),
    "a search target": (route("xai/grok", extra='search = "openai/gpt-5.5"'), "openai/gpt-5.5", ["xai/grok"]),
    "a remote name with no catch-all": (SMALL, "openai/gpt-5.5", None),
    "a built-in loopback upstream": (MAIN, "ollama/smol", ["ollama/smol"]),
    "a loopback upstream with a table": (LOCAL + MAIN, "local/org/any:7b", ["local/org/any:7b"]),
    "loopback with no catch-all": (SMALL, "ollama/smol", ["ollama/smol"]),
    "loopback with a client key": (KEYED + MAIN, "ollama/smol", ["xai/grok"]),
    "a built-in name moved off loopback": (LAN.replace("lan", "ollama") + MAIN, "ollama/smol", ["xai/grok"]),
    "one model moved off loopback": (
        LOCAL + 'models.far.base_url = "http://x.test"\n' + MAIN,
        "local/far",
        ["xai/grok"],
    ),
    "a route above the catch-all": (route("kimi/k", "ollama/*") + MAIN, "ollama/smol", ["kimi/k"]),
    "the same for a routed target": (route("kimi/k", "*/small") + SMALL + MAIN, "groq/small", ["kimi/k"]),
    "a catch-all that keeps the model": (SMALL + route("openrouter"), "groq/small", ["openrouter/groq/small"]),
    "the same for loopback": (route("openrouter"), "ollama/smol", ["openrouter/ollama/smol"]),
    "no such upstream": (MAIN, "olama/smol", ["xai/grok"]),
    "a profile with no address": (MAIN, "chat/smol", ["xai/grok"]),
    "an engine": ('[upstreams.searxng]\nbase_url = "http://127.0.0.1:8888"\n' + MAIN, "searxng/a", ["xai/grok"]),
    "an upstream with no model": (MAIN, "ollama/", ["xai/grok"]),
    "a bare model": (SMALL + MAIN, "small", ["xai/grok"]),
    "a glob": (SMALL + MAIN, "claude-haiku-4-5", ["groq/small"]),
}


@pytest.mark.parametrize(("settings", "model", "expected"), CASES.values(), ids=CASES)
def test_a_name_reaches_its_target_only_if_that_is_routed_or_on_loopback(load, settings, model, expected):
    destination = load(settings).find(model)

    assert (destination and [str(target) for target in destination.targets]) == expected


@pytest.mark.parametrize(
    ("model", "search", "window"),
    [("groq/small", "brave", 1000), ("xai/grok", "tavily", 3000), ("ollama/smol", "tavily", None)],
)
def test_a_named_target_has_the_search_and_limits_of_its_route(load, model, search, window):
    router = load(
        route("groq/small", "a", 'search = "brave"\ncontext_window = 1000')
        + route("xai/grok", "b", "context_window = 2000")
        + route(["xai/grok", "groq/small"], extra='search = "tavily"\ncontext_window = 3000')
    )

    destination = router.find(model)

    assert [str(target) for target in destination.search] == [search]
    assert destination.targets[0].profile.limits.context_window == window


def test_each_listed_model_is_answered_by_the_target_that_it_was_listed_for(load):
    router = load(SMALL + route("kimi/k", "exact") + MAIN)

    assert router.models() == ["groq/small", "exact", "grok"]
    assert router.nameable() == ["groq/small", "kimi/k", "xai/grok"]
