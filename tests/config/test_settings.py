"""A settings file works as people save it, or the error names the file, the key and the fix."""

import pytest

from tests.support.bridge import StartupError
from tests.support.samples import ROOT
from toolbridge.config import routing
from toolbridge.config.settings import BadSetting

FIRST_VERSION = ROOT / "fixtures/settings/0.1.toml"
TABLE = '[upstreams.gw]\nprofile = "chat"\nbase_url = "http://gw.test/v1"\n'
ROUTE = '\n[[routes]]\nto = "gw/model"\n'
SECRET = "Ab3dEf6hIj9kLm2nOp5qRs8tUv1wXy4z"


def values(profile):
    """A profile's values as the file has them, in one table."""
    return {"protocol": profile.protocol} | profile.values()


def test_the_first_versions_settings_file_keeps_its_meaning():
    router = routing.load(FIRST_VERSION)
    settings = router.settings
    assert (settings.connect_timeout, settings.timeout, settings.keep_alive) == (2.5, 900, 20)
    assert settings.client_key_env == "BRIDGE_KEY"
    assert "llm.example.com" in router.hosts

    haiku = router.find("claude-haiku-4-5")
    [coder] = haiku.targets
    assert (str(coder), str(haiku.search[0])) == ("gateway/qwen3-coder", "openai/gpt-5.5")
    assert haiku.search[0].profile.search.supports_blocked_domains
    expected = {
        "protocol": "chat",
        "base_url": "http://127.0.0.1:8000/v1",
        "api_key_env": "GATEWAY_KEY",
        "headers": {"x-team": "tools"},
        "tool_aliases": {"tool_search": "search_tools"},
        "remove": ["temperature"],
        "max_output_tokens": 32768,
        "context_window": 131072,
    }
    assert {key: values(coder.profile)[key] for key in expected} == expected

    [local] = router.find("local-llama").targets
    assert (str(local), local.profile.limits.max_output_tokens) == ("gateway/local-llama", 8192)
    first, second = router.find("anything-else").targets
    assert (str(first), str(second)) == ("chatgpt/gpt-5.5", "openai/gpt-5.5")
    assert (first.profile.connection.auth_file, second.profile.limits.efforts) == ("~/work/auth.json", ["low", "high"])


@pytest.mark.parametrize(
    "save",
    [
        pytest.param(lambda text: text.encode("utf-8-sig"), id="byte-order-mark"),
        pytest.param(lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), id="crlf"),
        pytest.param(lambda text: text.replace("\n", " \t\n  "), id="stray-spaces"),
        pytest.param(lambda text: text.replace("= 900", '= "900"').rstrip(), id="quoted-number"),
    ],
)
def test_a_file_means_the_same_however_it_was_saved(load, save):
    assert load(save(FIRST_VERSION.read_text())).settings == routing.load(FIRST_VERSION).settings


@pytest.mark.parametrize(
    ("profile", "written", "meant"),
    [
        ("chat", "http://gw.test/v1/", "http://gw.test/v1"),
        ("chat", " http://gw.test/v1\\n", "http://gw.test/v1"),
        ("chat", "HTTP://gw.test/", "http://gw.test"),
        ("chat", "http://[::1]:8000/v1/chat/completions", "http://[::1]:8000/v1"),
        ("chat", "http://gw.test/v1/chat/completions/?api-version=2#docs", "http://gw.test/v1?api-version=2"),
        ("chat", "http://gw.test/messages/v1", "http://gw.test/messages/v1"),
        ("responses", "https://gw.test/v1/responses", "https://gw.test/v1"),
        ("responses", "https://gw.test/v1/responses/compact", "https://gw.test/v1"),
        ("messages", "https://gw.test/anthropic/v1/messages", "https://gw.test/anthropic/v1"),
    ],
)
def test_a_base_url_may_be_pasted_with_a_slash_or_its_endpoint(load, profile, written, meant):
    router = load(f'[upstreams.gw]\nprofile = "{profile}"\nbase_url = "{written}"{ROUTE}')
    assert router.find("any").targets[0].profile.connection.base_url == meant


@pytest.mark.parametrize(
    ("text", "key", "fix"),
    [
        ("timout = 3", "timout", 'Did you mean "timeout"?'),
        ("timeout = 0", "timeout", "greater than 0"),
        ('timeout = "30s"', "timeout", "number"),
        ('to = "openai/gpt-5.5"', "to", "Move it under [[routes]]."),
        ('intercept = ["*.example.com"]', "intercept", "in full"),
        ('[[route]]\nto = "openai"', "route", 'Did you mean "routes"?'),
        ('[routes]\nto = "openai"', "routes", "[[routes]]"),
        ('[[upstreams]]\nname = "gw"', "upstreams", "[upstreams.NAME]"),
        ('[upstreams]\nprofile = "chat"', "upstreams.profile", "[upstreams.NAME]"),
        ('[upstreams."a/b"]\nprofile = "openai"', "upstreams.a/b", "slash"),
        (TABLE.replace("base_url", "baseURL"), "upstreams.gw.baseURL", 'Did you mean "base_url"?'),
        (TABLE.replace('"chat"', '"CHAT"'), "upstreams.gw.profile", 'Did you mean "chat"?'),
        (TABLE.replace("profile", "profle"), "upstreams.gw.profle", 'Did you mean "profile"?'),
        ('[upstreams.gw]\napi_key_env = "GW_KEY"', "upstreams.gw.profile", "is missing"),
        ('[upstreams.gw]\nprofile = "chat"', "upstreams.gw.base_url", "Add it."),
        (TABLE.replace("http://", ""), "upstreams.gw.base_url", "https://host/v1"),
        (TABLE.replace("gw.test", "gw..test"), "upstreams.gw.base_url", "https://host/v1"),
        (TABLE.replace("gw.test", "gw.test:port"), "upstreams.gw.base_url", "https://host/v1"),
        (TABLE.replace("gw.test", f":{SECRET}@gw.test"), "upstreams.gw.base_url", "api_key_env"),
        (TABLE.replace("/v1", "/v1/responses"), "upstreams.gw.base_url", 'Set profile = "responses"'),
        (f"{TABLE}timeout = 3", "upstreams.gw.timeout", "Move it above the first table."),
        (f'{TABLE}search = "openai"', "upstreams.gw.search", "Move it under [[routes]]."),
        (f'{TABLE}token_url = "auth.test"', "upstreams.gw.token_url", "URL"),
        (f'{TABLE}name_pattern = "("', "upstreams.gw.name_pattern", "regular expression"),
        (f'{TABLE}api_key = "{SECRET}"', "upstreams.gw.api_key", 'Did you mean "api_key_env"?'),
        (f'{TABLE}api_key_env = "{SECRET}"', "upstreams.gw.api_key_env", "not the key itself"),
        (f'{TABLE}api_key_env = "$GW_KEY"', "upstreams.gw.api_key_env", "bare name"),
        (f'client_key_env = "sk-{SECRET}"', "client_key_env", "not the key itself"),
        (f'{TABLE}headers.x-key = "{SECRET}\\n"', "upstreams.gw.headers.x-key", "line break"),
        (f'{TABLE}headers = "a"\nmodels."*".headers.a = "b"', "upstreams.gw.headers", "dictionary"),
        (f'{TABLE}models = ["a"]', "upstreams.gw.models", "one table for each model"),
        (f'{TABLE}models."a*".max_output_token = 1', 'upstreams.gw.models."a*".max_output_token', "Did you mean"),
        (f"{TABLE}models.gpt-5.5.max_output_tokens = 1", "upstreams.gw.models.gpt-5", "in quotes"),
        ('[[routes]]\nmodel = "a"', "routes[0].to", "Add it."),
        ("[[routes]]\nto = []", "routes[0].to", "at least 1"),
        ('[[routes]]\nto = "gpt-5.5"', "routes[0].to", "Write UPSTREAM/MODEL."),
        ('[[routes]]\nto = ["openai", "OpenRouter/a"]', "routes[0].to", 'Did you mean "openrouter"?'),
        ('[[routes]]\nto = "openai/a, groq/b"', "routes[0].to", "Fallbacks are a list"),
        (f'{TABLE}{ROUTE}search = "brave, tavily"', "routes[0].search", "as a list"),
        (f'{TABLE}api_key_env = "GW_A, GW_B"', "upstreams.gw.api_key_env", '["KEY_A", "KEY_B"]'),
        ('[[routes]]\nto = "chat/a"', "routes[0].to", "Add [upstreams.chat] with a base_url."),
        (f'{TABLE}{ROUTE}search = "gw/a"', "routes[0].search", "no hosted web search"),
        (f'{TABLE}{ROUTE}efforts = ["hihg"]', "routes[0].efforts[0]", "'high'"),
        (f'{TABLE}{ROUTE}tool_aliases.a = "b"', "routes[0].tool_aliases", "Move it under [upstreams.NAME]."),
    ],
)
def test_a_bad_setting_is_named_with_its_file_and_its_fix(load, tmp_path, text, key, fix):
    with pytest.raises(BadSetting) as raised:
        load(text)
    assert str(raised.value).startswith(f"{tmp_path / 'toolbridge.toml'}: {key}: ")
    assert fix in str(raised.value)
    assert SECRET not in str(raised.value)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TABLE.encode("utf-16"), "Save it as UTF-8."),
        (f"```toml\n{TABLE}```", "Remove the Markdown fence."),
        (f"{TABLE}headers.x-key = \u201c{SECRET}\u201d", "Use straight quotes."),
        ("timeout =\u00a03", "invisible character"),
        (TABLE + r'auth_file = "C:\Users\me\auth.json"', "single quotes"),
        (TABLE + TABLE, "line 4"),
        ('intercept = ["a",', "end of document"),
    ],
)
def test_a_file_that_is_not_toml_is_refused_with_the_cause(load, content, cause):
    with pytest.raises(BadSetting, match=r"toolbridge\.toml: is not") as raised:
        load(content)
    assert cause in str(raised.value)
    assert SECRET not in str(raised.value)


@pytest.mark.parametrize("name", ["absent.toml", "."])
def test_a_file_that_cannot_be_read_is_named(tmp_path, name):
    with pytest.raises(BadSetting, match=f"{tmp_path / name}: cannot be read"):
        routing.load(tmp_path / name)


@pytest.mark.parametrize("name", ["KEY", "my_key_2", "AZURE_OPENAI_EASTUS2_PRODUCTION_GATEWAY_API_KEY_2027"])
def test_an_ordinary_variable_name_is_not_taken_for_a_key(load, name):
    assert load(f'{TABLE}api_key_env = "{name}"{ROUTE}').find("any").targets[0].profile.connection.api_key_env == name


def test_a_bad_option_is_not_blamed_on_the_file(load):
    with pytest.raises(BadSetting, match=r'^toolbridge_to: "opnai" .* Did you mean "openai"\?'):
        load(TABLE, to="opnai/gpt-5.5")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (TABLE.replace("base_url", "baseurl"), 'upstreams.gw.baseurl: is not a setting. Did you mean "base_url"?'),
        ('client_key_env = "ABSENT_KEY"', "client_key_env: the environment variable ABSENT_KEY is not set"),
    ],
)
def test_a_bad_setting_stops_mitmdump_as_it_starts(start_bridge, text, words):
    try:
        bridge = start_bridge(text)
    except StartupError as error:
        log = str(error)
    else:
        assert bridge.process.wait(30) != 0
        log = bridge.log
    assert f"toolbridge.toml: {words}" in log
    assert "Traceback" not in log
