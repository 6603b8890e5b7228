"""From a client's model to its targets, and which table has the last word on a value."""

import pytest

from toolbridge.config import routing
from toolbridge.config.upstreams import PROFILES

ROUTES = """
    [[routes]]
    model = "claude-haiku-*"
    to = "groq/openai/gpt-oss-120b"

    [[routes]]
    model = "claude-*"
    to = ["anthropic", "openrouter/anthropic/claude-opus"]
    search = "openai/gpt-5.5"

    [[routes]]
    model = "gpt-5.5"
    to = "chatgpt"
"""


def targets(router, model):
    destination = router.find(model)
    return destination and [(target.upstream, target.model) for target in destination.targets]


def profile(router, model="any"):
    return router.find(model).targets[0].profile


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("claude-haiku-4-5", [("groq", "openai/gpt-oss-120b")]),
        ("claude-opus-5[1m]", [("anthropic", "claude-opus-5[1m]"), ("openrouter", "anthropic/claude-opus")]),
        ("gpt-5.5", [("chatgpt", "gpt-5.5")]),
        ("gpt-5.5-mini", None),
        ("gpt-5x5", None),
        ("Claude-opus", None),
        ("", None),
    ],
)
def test_the_first_route_whose_glob_matches_wins(load, model, expected):
    assert targets(load(ROUTES), model) == expected


def test_routes_after_a_catch_all_load_and_are_never_reached(load):
    assert targets(load(f'[[routes]]\nto = "xai/grok"{ROUTES}'), "gpt-5.5") == [("xai", "grok")]


def test_the_option_serves_the_models_that_the_file_has_no_route_for(load):
    router = load(ROUTES, to="xai/grok")
    assert (targets(router, "other"), targets(router, "gpt-5.5")) == ([("xai", "grok")], [("chatgpt", "gpt-5.5")])


def test_the_option_replaces_the_files_catch_all_and_keeps_its_search_but_not_its_limits(load):
    router = load(f'{ROUTES}[[routes]]\nto = "ollama"\nsearch = "openai/gpt-5.5"\ncontext_window = 9', to="xai/grok")
    assert targets(router, "other") == [("xai", "grok")]
    assert str(router.find("other").search[0]) == "openai/gpt-5.5"
    assert profile(router, "other").limits.context_window != 9


@pytest.mark.parametrize("name", [name for name, table in PROFILES.items() if "base_url" in table])
def test_a_vendors_name_works_with_no_file(name):
    assert profile(routing.load(None, f"{name}/some-model")).connection.base_url == PROFILES[name]["base_url"]


@pytest.mark.parametrize(
    ("table", "route", "expected"),
    [
        pytest.param("", "", PROFILES["openai"]["models"]["gpt-4o*"]["max_output_tokens"], id="built-in-model"),
        pytest.param("max_output_tokens = 1", "", 1, id="upstream"),
        pytest.param('max_output_tokens = 1\nmodels."o*".max_output_tokens = 2', "", 1, id="another-model"),
        pytest.param('max_output_tokens = 1\nmodels."gpt-*".max_output_tokens = 2', "", 2, id="model"),
        pytest.param('models."gpt-*".max_output_tokens = 2\nmodels."*".max_output_tokens = 9', "", 2, id="first-glob"),
        pytest.param('models."gpt-*".max_output_tokens = 2', "max_output_tokens = 3", 3, id="route"),
    ],
)
def test_a_route_overrides_a_model_which_overrides_its_upstream_and_its_profile(load, table, route, expected):
    router = load(f'[upstreams.openai]\n{table}\n[[routes]]\nto = "openai/gpt-4o"\n{route}')
    assert profile(router).limits.max_output_tokens == expected


def test_a_routes_limits_hold_for_its_fallbacks_and_not_for_its_search_or_other_routes(load):
    limited = '[[routes]]\nmodel = "a"\nto = ["openai/x", "groq/y"]\nsearch = "openai/x"\nefforts = ["max"]\n'
    router = load(f'{limited}[[routes]]\nto = "openai/x"')
    assert [target.profile.limits.efforts for target in router.find("a").targets] == [["max"], ["max"]]
    assert (
        router.find("a").search[0].profile.limits.efforts
        == profile(router, "b").limits.efforts
        == PROFILES["openai"]["efforts"]
    )


def test_an_upstreams_aliases_add_to_its_profiles_and_reach_no_other_upstream(load):
    table = 'profile = "commandcode"\nbase_url = "http://gw.test/v1"'
    router = load(
        f'[upstreams.one]\n{table}\ntool_aliases = {{ tool_search = "find", Bash = "shell" }}\n'
        f'[upstreams.two]\n{table}\n[[routes]]\nto = ["one", "two"]'
    )
    one, two = (target.profile.tools.tool_aliases for target in router.find("any").targets)
    assert two["tool_search"] == "search_tools"
    assert one == two | {"tool_search": "find", "Bash": "shell"}


@pytest.mark.parametrize("entry", ["llm.test", "LLM.test.", " llm.test:8443 ", "https://llm.test/v1"])
def test_a_host_to_intercept_may_be_written_as_people_copy_it(load, entry):
    assert load(f'intercept = "{entry}"').hosts == {*routing.API_HOSTS, "llm.test"}
