"""The official SDKs against the real Ollama and llama.cpp, on each protocol that those serve."""

import json
import urllib.request
from types import SimpleNamespace

import pytest

from tests.cli.command import Toolbridge, executable
from tests.exchange import spelling
from tests.exchange.spelling import assistant, user
from tests.local.servers import WINDOW, LlamaCpp, Ollama, free_port
from tests.media import samples
from tests.support import replies
from tests.support.bridge import Bridge, route, upstream_table
from tests.support.dialects import DIALECTS

SERVED = ["chat", "responses", "messages"]
CAPITAL = user("What is the capital of France?")
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}

every_server = pytest.mark.parametrize("server", ["ollama", "llamacpp"])
every_protocol = pytest.mark.parametrize("protocol", SERVED)


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    with Ollama(tmp_path_factory.mktemp("ollama")) as running:
        yield running


@pytest.fixture(scope="module")
def llamacpp(tmp_path_factory):
    with LlamaCpp(tmp_path_factory.mktemp("llamacpp")) as running:
        yield running


@pytest.fixture(scope="module")
def bridge(tmp_path_factory, authority, ollama, llamacpp):
    """A client's model is `SERVER-PROTOCOL`, which may have `-missing`, `-stopped` or `-plain` after it."""
    stopped = SimpleNamespace(base_url=f"http://127.0.0.1:{free_port()}/v1")
    settings = ""
    for profile, server in [("ollama", ollama), ("llamacpp", llamacpp)]:
        for protocol in SERVED:
            name, speaks = f"{profile}-{protocol}", f'protocol = "{protocol}"'
            settings += upstream_table(name, server, profile, speaks) + route(f"{name}/small", name)
            settings += route(f"{name}/absent", f"{name}-missing")
            for suffix, table in [("stopped", (stopped, profile, speaks)), ("plain", (server, protocol))]:
                settings += upstream_table(f"{name}-{suffix}", *table)
                settings += route(f"{name}-{suffix}/small", f"{name}-{suffix}")
    with Bridge(tmp_path_factory.mktemp("bridge"), authority, settings) as running:
        yield running


@pytest.fixture
def ask(bridge):
    def ask(client, model, *history, streamed=True, limit=16, **fields):
        sdk = DIALECTS[client].sdk
        fields |= {spelling.LIMIT[client]: limit} | (spelling.usage_in_stream(client) if streamed else {})
        body = spelling.request(client, *history, model=model, **fields)
        whole = sdk.ask(sdk.connect(bridge.url, api_key="dummy", max_retries=0), body, streamed)
        return replies.read(client, whole.model_dump(mode="json", warnings=False))

    return ask


def refusal(ask, client, *arguments, **fields):
    """The code and the words of an error that comes before any of the reply."""
    with pytest.raises(DIALECTS[client].sdk.ERROR) as raised:
        ask(client, *arguments, **fields)
    return raised.value.response.headers["x-toolbridge-error"], raised.value.message


def clients_of(protocol):
    """A peer, and a client whose requests are translated."""
    return [protocol, SERVED[SERVED.index(protocol) - 1]]


def chatter(exchanges):
    """A history of about 300 tokens for each exchange."""
    return [user("The tide is high at noon. " * 40), assistant("I have noted that.")] * exchanges


@every_protocol
@every_server
def test_a_turn_is_answered(ask, server, protocol):
    for client in clients_of(protocol):
        reply = ask(client, f"{server}-{protocol}", CAPITAL)

        assert "Paris" in reply.text
        assert reply.stop == "end"
        assert min(reply.tokens) > 0


@every_protocol
@every_server
def test_a_call_is_made_and_its_result_is_taken(ask, server, protocol):
    client, model = clients_of(protocol)[1], f"{server}-{protocol}"
    question, tools = user("What time is it in Paris?"), [spelling.function(client, "get_time", CITY)]

    reply = ask(client, model, question, tools=tools, limit=40)
    assert reply.called[0] == ("get_time", {"city": "Paris"})

    made = reply.calls[0]
    history = [question, spelling.calls(client, made), spelling.results(client, (made, "It is noon."))]
    assert ask(client, model, *history, tools=tools, limit=2).usage.input > reply.usage.input


@every_protocol
@every_server
def test_a_history_that_outgrew_the_window_is_an_overflow(ask, server, protocol):
    for client in SERVED:
        code, words = refusal(ask, client, f"{server}-{protocol}", chatter(2), CAPITAL)

        assert code == "context_length_exceeded"
        assert "prompt is too long" in words


@every_protocol
def test_a_first_turn_that_ollama_would_cut_names_the_setting_before_the_model_is_loaded(ask, ollama, protocol):
    ollama.unload()

    code, words = refusal(ask, "messages", f"ollama-{protocol}", user("7 " * WINDOW))  # half its tokens, by its size

    assert code == "window_too_small"
    assert f"window of {WINDOW} tokens" in words
    assert "OLLAMA_CONTEXT_LENGTH" in words


@every_protocol
def test_ollamas_window_is_used_to_its_end_and_no_further(ask, protocol):
    def history(padding):
        """By its size, the padding is several times as many tokens as it really is."""
        return [user("Note:" + " responsibilities" * padding), assistant("I have noted that."), CAPITAL]

    model = f"ollama-{protocol}"
    room = WINDOW - ask("chat", model, *history(0)).usage.input

    assert ask("chat", model, *history(room - 45)).usage.input == WINDOW - 45
    assert refusal(ask, "chat", model, *history(room + 1))[0] == "context_length_exceeded"


@every_protocol
@every_server
def test_a_conversation_goes_on_after_an_image_and_a_pdf(ask, server, protocol):
    client = clients_of(protocol)[1]
    image = samples.image(client, samples.png(64, 64))
    pdf = samples.file(client, samples.pdf("The capital of Freedonia is Zembla."))

    seen = ask(client, f"{server}-{protocol}", user([image]), assistant("I see."), CAPITAL)
    read = ask(client, f"{server}-{protocol}", user([pdf, spelling.text(client, "What is the capital of Freedonia?")]))

    assert "Paris" in seen.text
    assert "Zembla" in read.text


@every_protocol
def test_a_model_that_ollama_lacks_is_named_with_the_fix(ask, protocol):
    for client in clients_of(protocol):
        _, words = refusal(ask, client, f"ollama-{protocol}-missing", chatter(1), CAPITAL)

        assert "absent" in words
        assert "ollama pull" in words


@every_protocol
def test_llamacpp_answers_for_any_name_with_its_one_model(ask, protocol):
    assert "Paris" in ask("messages", f"llamacpp-{protocol}-missing", CAPITAL, streamed=False).text


@every_protocol
@pytest.mark.parametrize(("server", "advice"), [("ollama", "ollama serve"), ("llamacpp", "port 8080")])
def test_a_stopped_server_is_named_with_the_fix(ask, server, advice, protocol):
    code, words = refusal(ask, "messages", f"{server}-{protocol}-stopped", chatter(1), CAPITAL)

    assert code == "upstream_unreachable"
    assert advice in words


@every_server
@pytest.mark.parametrize("suffix", ["", "-plain"])
def test_codexs_items_and_an_effort_work_on_their_responses_endpoints(ask, bridge, server, suffix):
    model = f"{server}-responses{suffix}"
    namespace = {"type": "namespace", "name": "clock", "description": ""}
    namespace["tools"] = [spelling.function("responses", "get_time", CITY)]
    declared = {"type": "additional_tools", "role": "developer", "tools": [namespace]}
    history = [declared, user("Hello."), assistant("Hello."), user("What time is it in Paris?")]
    body = {"model": model, "input": history, "reasoning": {"effort": "high"}, "max_output_tokens": 40}
    sent = urllib.request.Request(f"{bridge.base_url}/responses", json.dumps(body).encode())

    with urllib.request.urlopen(sent) as reply:
        assert json.load(reply)["output"]
    thinking = {"thinking": {"type": "adaptive"}, "output_config": {"effort": "medium"}}
    assert "Paris" in ask("messages", model, CAPITAL, **thinking).text


@pytest.mark.parametrize(
    ("to", "said"),
    [
        ("ollama/small", f"a window of {WINDOW} tokens"),
        ("ollama/plain", "has no tools"),
        ("ollama/absent", "`ollama pull absent`"),
        ("llamacpp/small", "--ctx-size 32768"),
    ],
)
def test_run_says_what_is_wrong_and_starts_no_agent(tmp_path, ollama, llamacpp, to, said):
    toolbridge = Toolbridge(tmp_path)
    toolbridge.configure(upstream_table("llamacpp", llamacpp))
    agent = executable(tmp_path / "claude", "echo started")
    ollama.unload()

    ended = toolbridge("run", "--to", to, agent, env={"OLLAMA_HOST": f"0.0.0.0:{ollama.port}"})

    assert (ended.returncode, ended.stdout) == (1, "")
    assert said in ended.stderr
