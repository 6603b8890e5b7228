"""What `run` finds out before its client starts, and the real clients in a small window."""

import json
from types import SimpleNamespace

import pytest

from tests.cli.command import Toolbridge, executable
from tests.local.scripted import ScriptedOllama
from tests.local.servers import free_port
from tests.support import requests
from tests.support.bridge import route, upstream_table
from tests.support.model import calling
from tests.support.script import Text, Usage
from tests.support.upstream import Response
from toolbridge.discovery.inquiry import Question

WINDOW = 32768


@pytest.fixture
def toolbridge(tmp_path):
    return Toolbridge(tmp_path)


def play(upstream, ollama):
    def answer(request):
        said = ollama(Question(request.path, request.json if request.body else None))
        return Response(said.body, said.status)

    upstream.facts = dict.fromkeys(["/api/ps", "/api/show", "/api/generate", "/api/chat"], answer)


def test_a_stopped_server_stops_an_agent_unless_it_has_a_fallback(toolbridge, upstream):
    stopped = SimpleNamespace(base_url=f"http://127.0.0.1:{free_port()}/v1")
    tables = upstream_table("llamacpp", stopped) + upstream_table("chat", upstream)
    toolbridge.configure(tables + route(["llamacpp/m", "chat/m"], "spared") + route("llamacpp/m"))
    agent = executable(toolbridge.folder / "codex", "echo started")

    alone, spared = toolbridge("run", agent), toolbridge("run", agent, "-m", "spared")

    assert (alone.returncode, alone.stdout, spared.stdout) == (1, "", "started\n")
    assert "listen on port 8080" in alone.stderr
    assert "listen on port 8080" in spared.stderr


@pytest.mark.parametrize(("given", "told"), [(None, 65536), (40000, 40000), (90000, 65536)])
def test_the_client_is_told_the_window_of_a_model_that_was_not_loaded(toolbridge, upstream, given, told):
    play(upstream, ScriptedOllama(window=65536, is_loaded=False))
    agent = executable(toolbridge.folder / "claude", "echo $CLAUDE_CODE_MAX_CONTEXT_TOKENS")
    option = ["--context-window", str(given)] if given else []

    ended = toolbridge("run", "--to", "ollama/upstream-model", *option, agent, env={"OLLAMA_HOST": upstream.url})

    assert ended.stdout == f"{told}\n"


def test_check_asks_the_server_nothing(toolbridge, upstream):
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": "tide " * 5000}]})
    options = {"env": {"OLLAMA_HOST": upstream.url}, "input": body}

    assert "Nothing was sent" in toolbridge("check", "--to", "ollama/m", "-", **options).stderr
    assert upstream.questions == upstream.requests == []


def small_model(steps):
    """Takes these steps, and writes a summary when it is asked for one. It counts a token for every four bytes."""
    sizes, summaries = [], []

    def answer(request):
        size = len(request.body) // 4
        sizes.append(size + request.json.get("max_tokens", 0))
        last_words = json.dumps(requests.messages(request.json)[-1])
        if "summary" in last_words.lower() and ("Your task is to" in last_words or "CHECKPOINT" in last_words):
            summaries.append(size)
            return [Text("<summary>Some of the tables have been read.</summary>"), Usage(input=size)]
        return [steps.pop(0)(request) if steps else Text("All read."), Usage(input=size)]

    return answer, sizes, summaries


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_an_agent_finishes_a_task_that_is_longer_than_a_small_window(request, toolbridge, upstream, name):
    client = toolbridge.wrap(request.getfixturevalue(name))
    toolbridge.configure(upstream_table("chat", upstream) + route("chat/small", extra=f"context_window = {WINDOW}"))
    commands = [f"seq {number}00000 {number}00500" for number in range(1, 25)]
    if name == "claude":
        steps = [calling("Bash", {"command": command}) for command in commands]
        arguments = ["--allowedTools", "Bash"]
    else:
        steps = [calling("exec_command", {"cmd": command}) for command in commands]
        arguments = ["--dangerously-bypass-approvals-and-sandbox"]
    answer, sizes, summaries = small_model(steps)
    upstream.always(answer)

    ended = client.run(None, "Read the tables.", *arguments, model="small")

    assert "All read." in ended.stdout, ended.stdout + ended.stderr
    assert not steps
    assert summaries
    assert max(sizes) <= WINDOW
