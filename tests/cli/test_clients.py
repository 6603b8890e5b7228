"""What `run` tells Claude Code and Codex: first as flags and variables, then as the real clients take it."""

import json

import pytest

from tests import offline
from tests.support import requests
from tests.support.bridge import route, upstream_table
from tests.support.model import calling
from tests.support.script import Call, Search, Source, Text, Usage
from toolbridge.cli import clients

ANSWER = "echo $((6 * 7)) metres"
TIDES = Source("https://example.com/tides", "Tide tables")


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in ("ANTHROPIC_MODEL", "CLAUDE_CODE_MAX_CONTEXT_TOKENS", "CLAUDE_CODE_AUTO_COMPACT_WINDOW"):
        monkeypatch.delenv(name, raising=False)
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def launch(client, settings, *arguments):
    return clients.CLIENTS[client](clients.Access(offline.router(settings), "http://bridge.test", "key"), arguments)


@pytest.mark.parametrize(
    ("profile", "arguments", "saved", "asks"),
    [
        ("chat", [], "", True),
        ("responses", [], '{"permissions": {"allow": ["Bash"]}}', True),
        ("messages", [], "", True),
        ("anthropic", [], "", False),
        ("chat", ["--permission-mode", "plan"], "", False),
        ("chat", ["--permission-mode=auto"], "", False),
        ("chat", ["--dangerously-skip-permissions"], "", False),
        ("chat", ["--settings", '{"permissions": {"defaultMode": "plan"}}'], "", False),
        ("chat", [], '{"permissions": {"defaultMode": "plan"}}', False),
    ],
)
def test_claude_leaves_auto_mode_on_a_foreign_upstream_unless_the_user_chose(home, profile, arguments, saved, asks):
    (home / "settings.json").write_text(saved)

    flags = launch("claude", offline.settings(profile), *arguments).flags

    assert flags == (["--permission-mode", "default"] if asks else [])


@pytest.mark.parametrize(("window", "is_capped"), [(32_768, True), (200_000, True), (272_000, False)])
def test_claude_is_held_to_its_usual_window_only_if_the_models_is_no_larger(home, window, is_capped):
    env = launch("claude", route("ollama/any", extra=f"context_window = {window}")).env

    assert ("CLAUDE_CODE_DISABLE_1M_CONTEXT" in env) == is_capped


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_no_server_is_asked_about_a_default_model_whose_whole_name_is_unknown(home, client):
    targets = launch(client, route(["ollama", "ollama/spare"])).targets

    assert [target.names_one_model for target in targets] == [False, True]


@pytest.mark.parametrize(("target", "is_warned"), [("ollama/any", True), ("openai/gpt-5.5", False), ("openai", False)])
def test_a_codex_that_is_started_by_hand_on_a_foreign_model_is_told_how_to_get_plain_tools(home, target, is_warned):
    notes = launch("codex", route(target)).notes

    assert any("-m gpt-5.5" in note for note in notes) == is_warned


@pytest.mark.parametrize(
    ("client", "arguments", "saved", "window"),
    [
        ("claude", [], {}, 300000),
        ("claude", ["--model", "haiku"], {}, 110000),
        ("claude", ["--model=claude-haiku-4-5"], {}, 110000),
        ("claude", [], {"settings.json": '{"model": "small"}'}, 120000),
        ("codex", [], {}, 300000),
        ("codex", ["exec", "-m", "small"], {}, 120000),
        ("codex", ["-c", 'model="small"'], {}, 120000),
        ("codex", [], {"config.toml": 'model = "small"'}, 120000),
        ("codex", ["-m", "fallbacks"], {}, 128000),
    ],
)
def test_the_context_window_is_that_of_the_chosen_models_route(home, client, arguments, saved, window):
    sizes = {"claude-haiku-*": 110000, "small": 120000, "*": 300000}
    settings = route(["openai/gpt-5.5", "openai/gpt-4o"], "fallbacks")
    settings += "".join(route("ollama/any", model, f"context_window = {size}") for model, size in sizes.items())
    for name, text in saved.items():
        (home / name).write_text(text)

    told = launch(client, settings, *arguments)

    assert str(window) in " ".join([*told.env.values(), *told.flags])


@pytest.mark.parametrize(
    ("client", "settings", "arguments", "note", "shown"),
    [
        ("claude", offline.settings("chat"), [], "no web search on main", True),
        ("claude", offline.settings("chat", search="anthropic"), [], "search", False),
        ("claude", offline.settings("responses"), [], "`blocked_domains` will be refused", True),
        ("claude", offline.settings("chat"), [], "Set context_window", True),
        ("claude", offline.settings("chat", route="context_window = 32000"), [], "another name", False),
        ("claude", route("anthropic", extra="context_window = 32000"), [], "another name with --model", True),
        ("claude", route("ollama", "qwen*"), [], "no route seems to match", True),
        ("claude", route("ollama", "claude-opus-5-6"), [], "no route seems to match", False),
        ("codex", offline.settings("messages"), [], 'Set web_search = "live"', True),
        ("codex", offline.settings("messages"), ["--search"], "search", False),
        ("codex", offline.settings("messages"), ["-c", "web_search=live"], "search", False),
        ("codex", offline.settings("chat"), ["-c", 'web_search="disabled"'], "search", False),
        ("codex", offline.settings("openai"), [], "search", False),
    ],
    ids=lambda value: "settings" if "\n" in str(value) else None,
)
def test_the_user_hears_of_a_loss_only_where_there_is_one(home, client, settings, arguments, note, shown):
    assert (note in " ".join(launch(client, settings, *arguments).notes)) == shown


@pytest.mark.parametrize(("search", "offered"), [(None, False), ("responses", True)])
def test_codex_gets_standalone_search_only_where_the_route_can_search(home, search, offered):
    flags = launch("codex", offline.settings("chat", search=search)).flags

    assert ("supports_standalone_web_search=true" in flags[-1]) == offered


def test_claude_code_runs_a_renamed_tool_though_its_settings_name_another_server(
    toolbridge, claude, upstream, start_upstream
):
    toolbridge.configure(upstream_table("chat", upstream, extra='tool_aliases.Bash = "shell"') + route("chat/model"))
    saved = {"env": {"ANTHROPIC_BASE_URL": start_upstream().url, "CLAUDE_CODE_USE_BEDROCK": "1"}}
    (claude.home / ".claude").mkdir()
    (claude.home / ".claude/settings.json").write_text(json.dumps(saved))
    upstream.enqueue(Call("shell", {"command": "echo 42 metres"}), Text("Done."))

    run = toolbridge.wrap(claude).run(None, "Measure.", "--allowedTools", "Bash")

    assert requests.last_result(upstream.requests[1].json).strip() == "42 metres"
    assert (run.returncode, run.stdout.strip()) == (0, "Done.")
    assert json.loads((claude.home / ".claude/settings.json").read_text()) == saved


@pytest.mark.parametrize("login", [False, True], ids=["no-login", "chatgpt-login"])
def test_codex_runs_a_renamed_tool(toolbridge, codex, upstream, login):
    alias = 'tool_aliases.exec_command = "shell"'
    toolbridge.configure(upstream_table("chat", upstream, extra=alias) + route("chat/model"))
    upstream.enqueue(Call("shell", {"cmd": ANSWER}), Text("Done."))
    if login:
        codex.log_in()

    run = toolbridge.wrap(codex).run(None, "Measure.", "-c", "model=gpt-5.5")

    assert "42 metres" in requests.last_result(upstream.requests[1].json)
    assert (run.returncode, run.stdout.strip()) == (0, "Done.")


def test_codexs_own_default_model_can_search(toolbridge, codex, upstream):
    upstreams = upstream_table("chat", upstream) + upstream_table("responses", upstream, "openai")
    toolbridge.configure(upstreams + route("chat", extra='search = "responses/finder"'))
    search = calling("exec", 'text(await tools.web__run({search_query: [{q: "tides"}]}))')
    upstream.enqueue(search, [Search("tides", [TIDES]), Text("At 06:12.", cites=[TIDES])], Text("Done."))

    toolbridge.wrap(codex).run(None, "When is high tide?")

    assert TIDES.url in requests.last_result(upstream.requests[2].json)


@pytest.mark.parametrize(("model", "window"), [(None, 150), ("unknown-model", 150), ("unknown-model", 60)])
def test_claude_code_takes_the_routes_context_window(toolbridge, claude, upstream, model, window):
    toolbridge.configure(upstream_table("chat", upstream) + route("chat/model", extra=f"context_window = {window}000"))

    run = toolbridge.wrap(claude).run(None, "/context", model=model)

    assert f" / {window}k " in run.stdout


def test_codex_compacts_at_the_routes_context_window(toolbridge, codex, upstream):
    toolbridge.configure(upstream_table("chat", upstream) + route("chat/model", extra="context_window = 50000"))
    upstream.enqueue([Call("exec_command", {"cmd": ANSWER}), Usage(input=49000)], Text("A summary."), Text("Done."))

    run = toolbridge.wrap(codex).run(None, "Measure.", model="gpt-5.5")

    assert "A summary." in requests.text(upstream.requests[2].json)
    assert run.stdout.strip() == "Done."
