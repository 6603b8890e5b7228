"""The real Claude Code and Codex, in a terminal under `run`: the name on the screen, and `/model`."""

import json
import os

import pytest

from tests.support import requests
from tests.support.bridge import KEY, route, upstream_table
from tests.support.script import Text, Usage
from tests.support.terminal import Terminal

FIRST, SECOND = "Please name the tallest lighthouse.", "And how tall is that one?"


@pytest.fixture
def servers(toolbridge, start_upstream):
    """Two upstreams of different protocols. The far one is the catch-all."""
    far, near = start_upstream(), start_upstream()
    far.always([Text("It is in Jeddah."), Usage(input=2000, cached=500)])
    near.always(Text("It has 133 metres."))
    upstreams = upstream_table("far", far, "chat") + upstream_table("near", near, "messages")
    routes = route("near/smol", "claude-haiku-*", "context_window = 150000")
    toolbridge.configure(upstreams + routes + route("far/qwen3-coder", extra="context_window = 200000"))
    return far, near


def started(toolbridge, client):
    command = [toolbridge.program, "run", "--config", toolbridge.settings, client.binary]
    return Terminal(command, client.project, {"PATH": os.defpath, "HOME": client.home, "UPSTREAM_KEY": KEY})


def turn(server, question):
    """The request for the turn that ends in this question. Those for titles have next to no tools."""
    bodies = [request.json for request in server.requests if request.body]
    [body] = [body for body in bodies if len(body.get("tools", ())) > 3 and question in requests.text(body)]
    return body


def tool_names(body):
    return {tool.get("function", tool)["name"] for tool in body["tools"]}


def test_claude_code_shows_the_real_name_and_switches_upstream(toolbridge, claude, servers):
    far, near = servers
    state = {"hasCompletedOnboarding": True, "projects": {str(claude.project): {"hasTrustDialogAccepted": True}}}
    (claude.home / ".claude.json").write_text(json.dumps(state))

    with started(toolbridge, claude) as terminal:
        banner = terminal.wait_for("for shortcuts")
        terminal.enter(FIRST)
        terminal.wait_for("It is in Jeddah.")
        terminal.enter("/model")
        picker = terminal.wait_for("Through toolbridge to near/smol")
        terminal.press("Down", "Enter")
        terminal.wait_for("Yes, switch to near/smol")
        terminal.press("Enter")
        terminal.wait_for("Set model to near/smol")
        terminal.enter(SECOND)
        terminal.wait_for("It has 133 metres.")
        terminal.enter("/exit")
        closing = terminal.wait_for('saved "near/smol" as its default')

    before, after = turn(far, FIRST), turn(near, SECOND)
    assert "far/qwen3-coder ·" in banner
    assert "Opus" not in banner + picker
    assert "per Mtok" not in picker
    assert "powered by the model far/qwen3-coder" in requests.text(before)
    assert "Co-Authored-By: Claude Opus" not in json.dumps(before)
    assert (before["model"], after["model"]) == ("qwen3-coder", "smol")
    assert FIRST in requests.text(after)
    assert "It is in Jeddah." in requests.text(after)
    assert {"Bash", "Edit", "Agent"} <= tool_names(before) & tool_names(after)
    assert not any(SECOND in request.body.decode() for request in far.requests)
    assert "(25% cached)" in closing


def test_codex_shows_the_real_name_and_switches_upstream(toolbridge, codex, servers):
    far, near = servers
    settings = "analytics.enabled = false\nfeatures.apps = false\nfeatures.plugins = false\n"
    settings += f'[projects."{codex.project}"]\ntrust_level = "trusted"\n'
    (codex.home / ".codex/config.toml").write_text(settings)

    with started(toolbridge, codex) as terminal:
        banner = terminal.wait_for("far/qwen3-coder default")
        terminal.enter(FIRST)
        terminal.wait_for("Worked for")
        terminal.enter("/model")
        picker = terminal.wait_for("Through toolbridge to near/smol")
        terminal.press("Down", "Enter")
        terminal.wait_for("Select Reasoning Level for near/smol")
        terminal.press("s")  # for this session only
        terminal.wait_for("near/smol medium")
        terminal.enter(SECOND)
        terminal.wait_for("It has 133 metres.")

    before, after = turn(far, FIRST), turn(near, SECOND)
    assert "GPT" not in banner + picker
    assert "a coding agent based on qwen3-coder" in requests.text(before)
    assert (before["model"], after["model"]) == ("qwen3-coder", "smol")
    assert FIRST in requests.text(after)
    assert "It is in Jeddah." in requests.text(after)
    assert {"exec_command", "apply_patch", "tool_search"} <= tool_names(before) & tool_names(after)
    assert "exec" not in tool_names(before)
    assert "smol" not in (codex.home / ".codex/config.toml").read_text()
