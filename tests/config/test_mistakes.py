"""Every mistake in a settings file is shown at once, and none twice."""

import pytest

from toolbridge.config import routing
from toolbridge.config.settings import BadSetting

TABLE = '[upstreams.gw]\nprofile = "chat"\nbase_url = "http://gw.test/v1"\n'


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        pytest.param(
            f'timout = 3\n{TABLE}max_output_tokens = "many"\n[[routes]]\nto = "opnai/gpt-5.5"',
            ["timout", "upstreams.gw.max_output_tokens", "routes[0].to"],
            id="one-of-each-table",
        ),
        pytest.param(
            '[[routes]]\ntoo = "openai"\n[[routes]]\nto = ["openai", "gorq/a"]\nserch = 1\nvision = "xai"',
            ["routes[0].too", "routes[1].serch", "routes[1].to", "routes[1].vision"],
            id="routes",
        ),
        pytest.param(
            f'{TABLE}images = "some"\napi_key_env = 3\n[[routes]]\nto = "gw/a"\nsearch = "gw/b"\nvision = "gw/c"',
            ["upstreams.gw.images", "upstreams.gw.api_key_env"],
            id="a-route-is-not-blamed-for-its-upstream",
        ),
        pytest.param(
            'intercept = ["*.a.test", "*.b.test"]\n[upstreams.brave]\nimages = false\nmend = true\nbase_url = "x"',
            ["intercept", "intercept", "upstreams.brave.images", "upstreams.brave.mend", "upstreams.brave.base_url"],
            id="hosts-and-an-engine",
        ),
        pytest.param(
            '[upstreams.groq]\nbase_url = "groq.test"\nmnd = true\napi_key_env = ["A", "$B"]\nmodels.a.files = 7',
            [f"upstreams.groq.{key}" for key in ("base_url", "mnd", "api_key_env", 'models."a".files')],
            id="one-upstream",
        ),
        pytest.param('routes = [3, {to = "x/y"}]', ["routes[0]", "routes[1].to"], id="no-table"),
    ],
)
def test_each_mistake_has_a_line_with_its_file_and_key(load, tmp_path, text, keys):
    with pytest.raises(BadSetting) as raised:
        load(text)

    lines = [line.split(": ") for line in str(raised.value).splitlines()]
    assert {line[0] for line in lines} == {str(tmp_path / "toolbridge.toml")}
    assert sorted(line[1] for line in lines) == sorted(keys)


def test_a_mistake_in_an_option_is_shown_once_and_without_the_file(tmp_path):
    file = tmp_path / "toolbridge.toml"
    file.write_text('[[routes]]\nmodel = "a"\nto = "opnai"')

    with pytest.raises(BadSetting) as raised:
        routing.load(file, "gorq/a", "tavly")

    assert [line.partition(": ")[0] for line in raised.value.mistakes] == [
        "toolbridge_search",
        str(file),
        "toolbridge_to",
    ]
