"""Engines in the settings, and their keys."""

import re
import tomllib

import pytest

from toolbridge.config.credentials import Keyring
from toolbridge.config.routing import Router
from toolbridge.config.settings import BadSetting, Settings


def router(text="", to="ollama/qwen", search=None):
    return Router(Settings.model_validate(tomllib.loads(text)), to, search)


def engine(name, table=""):
    [found] = router(f"[upstreams.{name}]\n{table}", search=name).find("any").search
    return found


@pytest.mark.parametrize(
    ("name", "variable", "header"),
    [
        ("brave", "BRAVE_API_KEY", {"x-subscription-token": "a-long-key"}),
        ("tavily", "TAVILY_API_KEY", {"authorization": "Bearer a-long-key"}),
        ("exa", "EXA_API_KEY", {"x-api-key": "a-long-key"}),
        ("ollama-search", "OLLAMA_API_KEY", {"authorization": "Bearer a-long-key"}),
    ],
)
def test_each_engines_key_goes_in_its_own_header_and_is_redacted(name, variable, header):
    keyring = Keyring({variable: "a-long-key"})

    assert keyring.credential(engine(name).connection).headers == header
    assert keyring.redact("Wrong: a-long-key") == "Wrong: [redacted]"


def test_tavily_needs_no_key_unless_the_user_names_one():
    assert Keyring({}).credential(engine("tavily").connection).headers == {"x-tavily-access-mode": "keyless"}
    assert Keyring({}).missing([engine("tavily", 'api_key_env = "MINE"')])


def test_a_missing_key_is_found_at_start_up():
    [failure] = Keyring({}).missing(router(search="tavily,exa").reached())

    assert "EXA_API_KEY is not set" in str(failure)


@pytest.mark.parametrize(
    ("name", "given", "used"),
    [
        ("searxng", "http://h.test/searx/search/", "http://h.test/searx"),
        ("brave", "http://h.test", "http://h.test/res/v1"),
        ("ollama-search", "http://h.test/api/experimental", "http://h.test/api/experimental"),
    ],
)
def test_a_base_url_may_be_a_bare_host_or_a_whole_endpoint(name, given, used):
    assert engine(name, f'base_url = "{given}"').connection.base_url == used


def test_an_engine_can_have_any_name_and_a_models_upstream_can_have_an_engines():
    assert engine("work", 'profile = "searxng"\nbase_url = "http://h.test"').api.cached
    assert router('[upstreams.exa]\nprofile = "chat"\nbase_url = "http://h.test"', to="exa/m").targets()


def test_the_option_serves_the_catch_all_and_each_route_with_no_search_of_its_own():
    routes = [("a", 'search = "exa"'), ("b", ""), ("*", 'search = "exa"')]
    text = "".join(f'[[routes]]\nmodel = "{model}"\nto = "ollama"\n{search}\n' for model, search in routes)

    found = router(text, to=None, search="brave, openai/gpt-5.5")

    chosen = ["brave", "openai/gpt-5.5"]
    assert [list(map(str, found.find(model).search)) for model in "abc"] == [["exa"], chosen, chosen]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"search": "tavly"}, 'toolbridge_search: "tavly" is neither a search engine nor an UPSTREAM/MODEL. Did you'),
        ({"search": "searxng"}, "Add [upstreams.searxng] with a base_url"),
        ({"search": "brave/x"}, "has no models"),
        ({"search": "ollama"}, "ollama-search"),
        ({"to": "brave"}, "is a search engine"),
        ({"text": "[upstreams.searxng]"}, "upstreams.searxng.base_url: is missing"),
        ({"text": "[upstreams.brave]\nbaseurl = 1"}, 'Did you mean "base_url"'),
        ({"text": '[upstreams.exa]\napi_key_env = "a-key"'}, "not the key itself"),
    ],
)
def test_a_mistake_is_named_with_its_fix(given, words):
    with pytest.raises(BadSetting, match=re.escape(words)):
        router(**given)
