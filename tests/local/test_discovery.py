"""What each kind of server is asked, and what becomes of its answers."""

import json
import urllib.request

import pytest

from tests import offline
from tests.exchange import spelling
from tests.local.scripted import ScriptedOllama
from tests.media.samples import media_in
from tests.support.bridge import KEY, eventually, route, upstream_table
from tests.support.script import Text
from tests.support.upstream import Response, Stall
from toolbridge.config import routing
from toolbridge.config.settings import BadSetting
from toolbridge.discovery import SERVERS
from toolbridge.discovery.inquiry import Answer, Facts, Question

PROPS = {
    "default_generation_settings": {"n_ctx": 8192},
    "modalities": {"vision": False},
    "chat_template_caps": {"supports_tools": True, "reasoning_effort_levels": ["high", "turbo", "low"]},
}
VLLM = {"data": [{"id": "base", "max_model_len": 4096}, {"id": "lora", "parent": "base", "max_model_len": None}]}
LMSTUDIO = {
    "models": [
        {"key": "idle", "loaded_instances": [], "max_context_length": 131072, "capabilities": {"vision": True}},
        {
            "key": "busy",
            "loaded_instances": [{"id": "mine", "config": {"context_length": 4096}}],
            "capabilities": {"trained_for_tool_use": False, "reasoning": {"allowed_options": ["off", "on"]}},
        },
    ]
}
OPENROUTER = {
    "data": [
        {
            "id": "lab/big",
            "context_length": 1000000,
            "top_provider": {"context_length": 65536, "max_completion_tokens": 8192},
            "architecture": {"input_modalities": ["text"]},
            "supported_parameters": ["tools"],
            "reasoning": {"mandatory": True, "supported_efforts": ["high", "low", "none"]},
        },
        {"id": "lab/old", "context_length": None, "supported_parameters": ["temperature"]},
    ]
}
BIG = {"context_window": 65536, "max_output_tokens": 8192, "images": False, "efforts": ["low", "high"]}


@pytest.mark.parametrize(
    ("kind", "model", "body", "facts"),
    [
        ("llamacpp", "any", PROPS, Facts({"context_window": 8192, "images": False, "efforts": ["low", "high"]})),
        ("llamacpp", "any", {"default_generation_settings": {"n_ctx": 0}}, Facts()),
        ("vllm", "lora", VLLM, Facts({"context_window": 4096})),
        ("vllm", "typo", VLLM, Facts(is_missing=True)),
        ("lmstudio", "idle", LMSTUDIO, Facts({"images": True})),
        ("lmstudio", "idle@q4_k_m", LMSTUDIO, Facts({"images": True})),
        ("lmstudio", "mine", LMSTUDIO, Facts({"context_window": 4096})),
        ("lmstudio", "typo", {"models": LMSTUDIO["models"][:1]}, Facts(is_missing=True)),
        ("openrouter", "lab/big:nitro", OPENROUTER, Facts(BIG)),
        ("openrouter", "lab/old", OPENROUTER, Facts(lacks_tools=True)),
        ("openrouter", "@preset/mine", OPENROUTER, Facts()),
    ],
)
def test_an_answer_becomes_profile_values(kind, model, body, facts):
    assert offline.carry_out(SERVERS[kind].survey(model), lambda _: Answer(200, body)) == facts


@pytest.mark.parametrize(
    ("is_loaded", "parameters", "window"),
    [(True, "", 1000), (False, "", None), (False, "top_k  4\nnum_ctx   2048", 2048), (False, "num_ctx 99999", 8192)],
)
def test_ollamas_window_is_the_one_in_use_and_not_the_models_longest(is_loaded, parameters, window):
    details = {"general.architecture": "llama", "llama.context_length": 8192}
    shown = {"capabilities": ["vision", "thinking"], "parameters": parameters, "model_info": details}
    server = ScriptedOllama(is_loaded=is_loaded, shown=shown)

    facts = offline.carry_out(SERVERS["ollama"].survey("library/Upstream-Model"), server)

    assert (facts.window, facts.values["images"], facts.lacks_tools) == (window, True, True)
    assert facts.values["efforts"] == ["none", "low", "medium", "high"]


def test_a_question_goes_to_the_root_of_the_base_url_and_keeps_its_query():
    assert Question("/props?model=m").url_at("https://h.test/gpu/v1?v=2") == "https://h.test/gpu/props?v=2&model=m"


@pytest.mark.parametrize(
    ("setting", "address"),
    [
        ("", "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":8000", "http://127.0.0.1:8000"),
        (' "gpu.test:8000" ', "http://gpu.test:8000"),
        ("gpu.test:99999", "http://gpu.test:11434"),
        ("http://gpu.test", "http://gpu.test:80"),
        ("https://gpu.test/ollama/", "https://gpu.test:443/ollama"),
        ("::", "http://[::1]:11434"),
        ("[fd00::1]:8000", "http://[fd00::1]:8000"),
        ("ollama.com", "https://ollama.com:443"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, setting, address):
    monkeypatch.setenv("OLLAMA_HOST", setting)

    assert routing.load(None, "ollama/m").targets()[0].connection.base_url == f"{address}/v1"


def test_a_bad_ollama_host_is_named_unless_the_settings_have_an_address(monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", "ftp://gpu.test")

    with pytest.raises(BadSetting, match=r"^OLLAMA_HOST"):
        routing.load(None, "ollama/m")
    assert offline.router(offline.settings("ollama")).targets()[0].connection.base_url == "http://main.test/v1"


@pytest.mark.parametrize(
    ("name", "port", "table", "kind"),
    [
        ("gpu", 11434, "", "ollama"),
        ("ollama", 80, "", "ollama"),
        ("gpu", 80, "", "none"),
        ("gpu", 11434, "none", "none"),
    ],
)
def test_ollama_is_recognised_under_a_plain_profile(name, port, table, kind):
    settings = f'[upstreams.{name}]\nprofile = "responses"\nbase_url = "http://h.test:{port}/v1"\n'
    settings += f'discovery = "{table}"' if table else ""

    assert offline.router(settings + route(name)).targets()[0].connection.discovery == kind


def test_the_bridge_uses_what_it_discovers_and_goes_on_without_an_answer(start_bridge, start_upstream):
    talker, mute = start_upstream(), start_upstream()
    talker.facts["/props"], mute.facts["/api/ps"] = Response(PROPS), Stall()
    settings = upstream_table("found", talker, "llamacpp") + upstream_table("told", talker, "llamacpp", "images = true")
    settings += upstream_table("mute", mute, "ollama")
    bridge = start_bridge(settings + "".join(route(f"{name}/m", name) for name in ("found", "told", "mute")))

    def sends_image(model, server):
        server.enqueue(Text("Done."))
        body = spelling.request("chat", spelling.user([spelling.image("chat")]), model=model)
        urllib.request.urlopen(f"{bridge.base_url}/chat/completions", json.dumps(body).encode()).close()
        return bool(media_in(server.requests[-1].json))

    assert eventually(lambda: len(talker.questions) == 2, 10), "it asks at start-up"
    assert eventually(lambda: not sends_image("found", talker), 10)
    assert sends_image("told", talker)
    assert talker.questions[0].headers["authorization"] == f"Bearer {KEY}"
    assert len(talker.questions) == 2

    assert mute.questions[0].peer_closed(10)
    assert sends_image("mute", mute)
    assert len(mute.questions) == 1
