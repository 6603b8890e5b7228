import pytest

from toolbridge.cli import demo


def test_it_shows_both_sides_of_a_search_a_renamed_tool_and_a_refusal(toolbridge):
    run = toolbridge("demo")

    assert (run.returncode, run.stderr) == (0, "")
    introduction, search, renamed, refusal, _ = run.stdout.split("\n\n")
    assert "SCRIPTED" in introduction
    for scene, received, reply in [
        (search, "max_tool_calls: 8", "web_search_tool_result"),
        (renamed, "search_tools", "tool_search_call"),
        (refusal, "nothing", "blocked_domains"),
    ]:
        assert "client sent" in scene
        assert received in scene.partition("upstream got")[2].partition("client got")[0]
        assert reply in scene.partition("client got")[2].partition("ok:")[0]
    assert len(run.stdout.splitlines()) < 60


def test_it_ignores_the_users_settings_and_proxy_and_leaves_nothing_behind(toolbridge, upstream):
    toolbridge.configure("not TOML")
    (toolbridge.home / ".mitmproxy").mkdir()
    (toolbridge.home / ".mitmproxy/config.yaml").write_text(f"mode: ['upstream:{upstream.url}']")
    before = set(toolbridge.folder.rglob("*"))

    run = toolbridge("demo", env=dict.fromkeys(["http_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"], upstream.url))

    assert run.returncode == 0
    assert upstream.requests == []
    assert set(toolbridge.folder.rglob("*")) == before


@pytest.mark.parametrize(
    ("right", "wrong", "scene"),
    [
        pytest.param('"responses"', '"responses"\nlimits_search = false', "1.", id="a-limit-is-not-sent"),
        pytest.param('"commandcode"', '"chat"', "2.", id="the-tool-is-not-renamed"),
        pytest.param('"responses"', '"responses"\nsupports_blocked_domains = true', "3.", id="nothing-is-refused"),
    ],
)
def test_it_fails_when_the_bridge_does_something_else(monkeypatch, capsys, right, wrong, scene):
    monkeypatch.setitem(demo.SCRIPT, "settings", demo.SCRIPT["settings"].replace(right, wrong))

    assert demo.demo() == 1
    assert [shown[:2] for shown in capsys.readouterr().out.split("\n\n") if "WRONG" in shown] == [scene]


def test_it_fails_when_only_the_reply_is_wrong(monkeypatch, capsys):
    [source] = demo.SCRIPT["scenes"][0]["answer"]["output"][0]["action"]["sources"]
    monkeypatch.setitem(source, "url", "https://example.com/other")

    assert demo.demo() == 1
    assert "2 of 3 are right" in capsys.readouterr().out
