"""The names that `run` gives each client for the routes' models."""

import json
import tomllib
from pathlib import Path

import pytest

from tests import offline
from tests.support.bridge import route
from toolbridge.cli import clients
from toolbridge.cli.clients.given import value_of

MAIN = route("xai/grok")
SMALL = route("groq/small", "claude-haiku-*")


@pytest.fixture
def launch(tmp_path, monkeypatch):
    """Sets a client up as `run` does, for a user whose files are in `tmp_path`."""
    for name in ("ANTHROPIC_MODEL", "OPENAI_MODEL", "OPENCODE_CONFIG_CONTENT", "QWEN_CODE_SYSTEM_SETTINGS_PATH"):
        monkeypatch.delenv(name, raising=False)
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "run").mkdir()

    def set_up(client, settings, *arguments, **more):
        access = clients.Access(offline.router(settings), "http://bridge.test", "key", folder=tmp_path / "run", **more)
        told = clients.CLIENTS[client](access, arguments)
        return told.env, [*told.flags, *(arguments if told.arguments is None else told.arguments)]

    return set_up


def claudes_settings(command):
    return json.loads(Path(value_of(command, "--settings")).read_text())


@pytest.mark.parametrize(
    ("settings", "arguments", "name"),
    [
        (MAIN, [], "xai/grok"),
        (SMALL + MAIN, [], "xai/grok"),
        (route("groq/small", "*haiku*") + MAIN, [], "xai/grok"),
        (route(["xai/grok", "groq/spare"]), [], "xai/grok"),
        (route("kimi/k", "claude-opus-*") + MAIN, [], "kimi/k"),
        (route("kimi/k", "claude-*"), [], "kimi/k"),
        (SMALL + MAIN, ["--model", "haiku"], "groq/small"),
        (SMALL + MAIN, ["--model=claude-haiku-4-5"], "groq/small"),
        (MAIN, ["--model", "anything"], "xai/grok"),
        (route("anthropic/claude-sonnet-5"), [], "claude-sonnet-5"),
        pytest.param(MAIN, ["--model", "ollama/smol"], None, id="already true"),
        pytest.param(route("anthropic"), [], None, id="the route keeps the model"),
        pytest.param(route("kimi/k", "claude-opus-5-6") + MAIN, [], None, id="a route for one version"),
        pytest.param(route("kimi/k", "claude-*-4-5") + MAIN, [], None, id="a glob for one version"),
        pytest.param(route(["xai/grok", "anthropic"]), [], None, id="a fallback keeps the model"),
        pytest.param(route("xai/grok", "claude-*", "context_window = 9") + MAIN, [], None, id="other limits"),
    ],
    ids=lambda value: "settings" if "\n" in str(value) else None,
)
def test_claude_code_is_given_the_true_name_only_where_that_is_routed_alike(launch, settings, arguments, name):
    _, command = launch("claude", settings, *arguments)

    assert claudes_settings(command)["env"].get("ANTHROPIC_MODEL") == name
    assert name is None or value_of(command, "--model") in (None, name)


def test_claude_codes_families_follow_their_routes_and_its_picker_lists_the_targets(launch):
    _, command = launch("claude", route("kimi/k", "claude-sonnet-*") + SMALL + MAIN)

    settings = claudes_settings(command)
    aliases = {name: value for name, value in settings["env"].items() if "_DEFAULT_" in name}
    assert aliases == {
        "ANTHROPIC_DEFAULT_OPUS_MODEL": "xai/grok",
        "ANTHROPIC_DEFAULT_SONNET_MODEL": "kimi/k",
        "ANTHROPIC_DEFAULT_FABLE_MODEL": "xai/grok",
    }
    assert [row["label"] for row in settings["modelPicker"]["options"]] == ["xai/grok", "kimi/k", "groq/small"]


@pytest.mark.parametrize(("glob", "name"), [("claude-opus-3*", "xai/grok"), ("claude-opus-[4-9]*", "kimi/k")])
def test_claude_code_is_asked_for_its_default_where_the_routes_tell_versions_apart(launch, claude, glob, name):
    env, _ = launch("claude", route("kimi/k", glob) + MAIN, program=str(claude.binary))

    assert env["ANTHROPIC_MODEL"] == name


def test_a_version_with_its_own_route_keeps_its_name_under_a_true_label(launch):
    _, command = launch("claude", route(["kimi/k", "anthropic"], "claude-opus-5-6") + MAIN)

    labels = {row["model"]: row["label"] for row in claudes_settings(command)["modelPicker"]["options"]}
    assert labels["claude-opus-5-6"] == "kimi/k"


def test_the_users_own_settings_flag_is_kept_but_cannot_lead_past_the_bridge(launch):
    theirs = {"env": {"EDITOR": "ed", "ANTHROPIC_BASE_URL": "http://elsewhere.test"}, "theme": "dark"}

    _, command = launch("claude", MAIN, "--settings", json.dumps(theirs))

    settings = claudes_settings(command)
    assert command.count("--settings") == 1
    assert (settings["theme"], settings["env"]["EDITOR"]) == ("dark", "ed")
    assert settings["env"]["ANTHROPIC_BASE_URL"] == "http://bridge.test"


@pytest.mark.parametrize(("has_chosen_target", "name"), [(True, "xai/grok"), (False, None)])
def test_a_saved_pick_gives_way_to_a_target_on_the_command_line(launch, tmp_path, has_chosen_target, name):
    (tmp_path / "settings.json").write_text('{"model": "ollama/smol"}')

    env, _ = launch("claude", MAIN, has_chosen_target=has_chosen_target)

    assert env.get("ANTHROPIC_MODEL") == name


def codexs_view(command):
    """The model that Codex starts with, and its catalogue."""
    overrides = [text for text in command if text.startswith(("model=", "model_catalog_json="))]
    settings = {name: value for text in overrides for name, value in tomllib.loads(text).items()}
    entries = json.loads(Path(settings["model_catalog_json"]).read_text())["models"]
    return value_of(command, "-m") or settings.get("model"), {entry["slug"]: entry for entry in entries}


@pytest.mark.parametrize(
    ("arguments", "saved", "name"),
    [
        ([], "", "xai/grok"),
        ([], 'model = "gpt-5.5"', "kimi/k"),
        (["exec", "-m", "gpt-5.5"], "", "kimi/k"),
        (["-c", "model=gpt-5.5"], 'model = "other"', "kimi/k"),
        (["-m", "ollama/smol"], "", "ollama/smol"),
    ],
)
def test_codex_starts_with_the_true_name_and_plain_tools(launch, codex, tmp_path, arguments, saved, name):
    (tmp_path / "config.toml").write_text(saved)

    _, command = launch("codex", route("kimi/k", "gpt-5.5") + MAIN, *arguments, program=str(codex.binary))

    model, catalogue = codexs_view(command)
    assert model == catalogue[model]["display_name"] == name
    assert catalogue[model]["apply_patch_tool_type"]
    assert "tool_mode" not in catalogue[model]


def test_a_prompt_that_looks_like_one_of_codexs_settings_is_left_alone(launch, codex):
    _, command = launch("codex", MAIN, "exec", "model = None is wrong here", program=str(codex.binary))

    assert command[-1] == "model = None is wrong here"


def test_each_of_codexs_names_has_the_entry_and_window_of_the_model_that_answers(launch, codex):
    settings = route("openai/gpt-6-sol", "gpt-5.5") + route("xai/grok", extra="context_window = 64000")

    _, command = launch("codex", settings, program=str(codex.binary))

    _, catalogue = codexs_view(command)
    review = catalogue["codex-auto-review"]
    assert [slug for slug, entry in catalogue.items() if entry["visibility"] == "list"] == [
        "xai/grok",
        "openai/gpt-6-sol",
    ]
    assert catalogue["openai/gpt-6-sol"]["tool_mode"] == catalogue["gpt-5.5"]["tool_mode"] == "code_mode_only"
    assert (review["display_name"], review["context_window"], review.get("tool_mode")) == ("xai/grok", 64000, None)


def test_a_codex_that_prints_no_catalogue_starts_without_one(launch):
    _, command = launch("codex", MAIN, program="false")

    assert "model_provider=toolbridge" in command
    assert not any("model_catalog_json" in argument for argument in command)


def test_opencode_gets_a_provider_with_the_routes_models_and_keeps_the_users_own(launch, monkeypatch):
    monkeypatch.setenv("OPENCODE_CONFIG_CONTENT", '{"provider": {"mine": {}}, "share": "disabled"}')

    env, _ = launch("opencode", SMALL + route("xai/grok", extra="context_window = 64000"))

    settings = json.loads(env["OPENCODE_CONFIG_CONTENT"])
    models = settings["provider"]["toolbridge"]["models"]
    assert (settings["model"], settings["share"]) == ("toolbridge/xai/grok", "disabled")
    assert list(settings["provider"]) == ["mine", "toolbridge"]
    assert list(models) == ["xai/grok", "groq/small"]
    assert models["xai/grok"]["limit"] == {"context": 64000, "output": 8000}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], ["--auth-type", "openai", "--model", "xai/grok"]),
        (["--auth-type", "openai", "-m", "q"], ["--auth-type", "openai", "-m", "xai/grok"]),
        (["--auth-type", "anthropic", "-m", "q"], ["--auth-type", "anthropic", "-m", "q"]),
    ],
)
def test_qwen_code_gets_each_flag_once(launch, arguments, expected):
    _, command = launch("qwen", MAIN, *arguments)

    assert command == expected
