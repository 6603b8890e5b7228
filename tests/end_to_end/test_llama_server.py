"""The official SDKs against a server that this project did not write. Opt in by naming llama.cpp and a small model:

TOOLBRIDGE_LLAMA_SERVER=llama-server TOOLBRIDGE_LLAMA_MODEL=SmolLM2-135M-Instruct-f16.gguf uv run pytest -k llama
"""

import json
import os
import socket
import subprocess
import urllib.request
from contextlib import suppress
from types import SimpleNamespace

import anthropic
import openai
import pytest

from tests.support.bridge import Bridge, eventually, route, upstream_table
from tests.support.samples import ROOT

SERVER, MODEL = os.environ.get("TOOLBRIDGE_LLAMA_SERVER"), os.environ.get("TOOLBRIDGE_LLAMA_MODEL")
CAPITAL = [{"role": "user", "content": "What is the capital of France?"}]
WEATHER = [{"role": "user", "content": "What is the weather in Paris?"}]
CITY = {"type": "object", "properties": {"city": {"type": "string", "enum": ["Paris", "Rome"]}}, "required": ["city"]}
# The question invites the first, so a call to the second shows that it was forced.
TOOLS = {"get_weather": "The weather in a city.", "get_population": "How many people live in a city."}

pytestmark = pytest.mark.skipif(
    not (SERVER and MODEL), reason="needs TOOLBRIDGE_LLAMA_SERVER and TOOLBRIDGE_LLAMA_MODEL"
)


@pytest.fixture(scope="module")
def llama():
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        port = placeholder.getsockname()[1]

    def healthy():
        with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health"):
            return True

    command = [
        SERVER,
        "--model",
        MODEL,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--ctx-size",
        "2048",
        "--temp",
        "0",
    ]
    command += ["--threads", "1", "--jinja", "--chat-template-file", ROOT / "fixtures/chat-template.jinja"]
    with subprocess.Popen(command) as process:
        try:
            eventually(lambda: healthy() or process.poll() is not None, 120)
            assert healthy(), "llama-server did not start"
            yield SimpleNamespace(base_url=f"http://127.0.0.1:{port}/v1")
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def bridge(tmp_path_factory, authority, llama):
    settings = upstream_table("llamacpp", llama) + route("llamacpp")
    with Bridge(tmp_path_factory.mktemp("bridge"), authority, settings) as running:
        yield running


@pytest.fixture
def messages(bridge):
    return anthropic.Anthropic(base_url=bridge.url, api_key="dummy", max_retries=0).messages


@pytest.fixture
def responses(bridge):
    return openai.OpenAI(base_url=bridge.base_url, api_key="dummy", max_retries=0).responses


def test_a_messages_client_streams_a_turn(messages):
    with messages.stream(model="small", max_tokens=60, messages=CAPITAL) as stream:
        text = "".join(stream.text_stream)
        message = stream.get_final_message()

    assert "Paris" in text
    assert message.stop_reason == "end_turn"
    assert message.usage.output_tokens > 0


def test_a_responses_client_streams_a_turn(responses):
    with responses.stream(model="small", max_output_tokens=60, input=CAPITAL) as stream:
        text = "".join(event.delta for event in stream if event.type == "response.output_text.delta")
        response = stream.get_final_response()

    assert "Paris" in text
    assert (response.status, response.output_text) == ("completed", text)
    assert response.usage.output_tokens > 0


def test_a_messages_client_forces_a_call(messages):
    tools = [{"name": name, "description": purpose, "input_schema": CITY} for name, purpose in TOOLS.items()]
    choice = {"type": "tool", "name": "get_population"}

    with messages.stream(model="small", max_tokens=60, messages=WEATHER, tools=tools, tool_choice=choice) as stream:
        message = stream.get_final_message()

    assert message.stop_reason == "tool_use"
    assert (message.content[-1].name, message.content[-1].input) == ("get_population", {"city": "Paris"})


def test_a_responses_client_forces_a_call(responses):
    tools = [
        {"type": "function", "name": name, "description": purpose, "parameters": CITY}
        for name, purpose in TOOLS.items()
    ]
    choice = {"type": "function", "name": "get_population"}

    with responses.stream(
        model="small", max_output_tokens=60, input=WEATHER, tools=tools, tool_choice=choice
    ) as stream:
        call = stream.get_final_response().output[-1]

    assert (call.name, json.loads(call.arguments)) == ("get_population", {"city": "Paris"})


def test_its_overflow_is_worded_so_that_each_client_compacts(messages, responses):
    flood = [{"role": "user", "content": "tide " * 5000}]

    with pytest.raises(anthropic.APIStatusError, match="prompt is too long"):
        messages.create(model="small", max_tokens=60, messages=flood)
    with pytest.raises(openai.BadRequestError) as refusal:
        responses.create(model="small", input=flood)
    assert refusal.value.code == "context_length_exceeded"
