"""`check --live` against the real Ollama and llama.cpp. Their small model can talk, and cannot call a tool."""

import json

from tests.cli.command import Toolbridge
from tests.local.servers import LlamaCpp, Ollama
from tests.support.bridge import route, upstream_table


def check(folder, profile, server, models):
    """The exit status, and for each model each probe's result with its remarks."""
    toolbridge = Toolbridge(folder)
    targets = [f"{profile}/{model}" for model in models]
    toolbridge.configure(upstream_table(profile, server) + route(targets, extra="max_output_tokens = 40"))
    done = toolbridge("check", "--live", "--json")
    found = [
        {probe["probe"]: " ".join([f"{probe['result']}:", *probe["remarks"]]) for probe in target["probes"]}
        for target in json.loads(done.stdout)["targets"]
    ]
    return done.returncode, found


def test_ollamas_refusals_are_told_from_its_models_mistakes(tmp_path):
    with Ollama(tmp_path) as ollama:
        status, (small, plain, absent) = check(tmp_path, "ollama", ollama, ["small", "plain", "absent"])

    assert status == 1
    assert small["streamed turn"] == "ok:"
    assert small["call and result"].startswith("model wrong: ")
    assert small["image"].startswith("bridge helped: the model got a line")
    assert small["output schema"] == "ok:"
    assert plain["call and result"].startswith("server refused: HTTP 400")
    assert "does not support tools" in plain["call and result"]
    assert "ollama pull" in absent["streamed turn"]


def test_llama_cpp_is_not_blamed_for_its_model(tmp_path):
    with LlamaCpp(tmp_path) as llamacpp:
        status, [small] = check(tmp_path, "llamacpp", llamacpp, ["small"])

    assert status == 1
    assert small["streamed turn"] == "ok:"
    assert small["call and result"].startswith("model wrong: ")
    assert small["image"].startswith("bridge helped: ")
    assert small["output schema"] == "ok:"
