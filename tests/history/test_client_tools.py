"""Tools that a vendor defines and the client runs work on any upstream, through the SDKs' own runners."""

import asyncio
from typing import get_args
from unittest.mock import create_autospec

import agents
import anthropic
import jsonschema_rs
import openai
import pytest
from anthropic.lib.tools import BetaBuiltinFunctionTool
from anthropic.tools.computer import BetaAbstractComputerToolset20260801
from anthropic.tools.memory import BetaLocalFilesystemMemoryTool
from anthropic.types import beta
from openai.types.responses import ComputerAction, ResponseComputerToolCall

from tests.exchange.driver import send
from tests.exchange.spelling import function, request, user
from tests.history.sdk_types import alternatives, fields_of
from tests.media import samples
from tests.support import requests, strict, wire
from tests.support.dialects import PROTOCOLS
from tests.support.model import calling
from tests.support.script import Call, Text
from tests.support.upstream import Response

on_every_upstream = pytest.mark.parametrize("protocol", PROTOCOLS)
streamed_and_json = pytest.mark.parametrize("stream", [True, False], ids=["streamed", "json"])


def script(upstream, client, *answers):
    """Queue answers that a strict server gives. Returns the list that will hold its rejections."""
    rejections = []
    upstream.enqueue(*(strict.text_only(answer, client, rejections) for answer in answers))
    return rejections


def run_anthropics_runner(bridge, protocol, tool, stream):
    with anthropic.Anthropic(base_url=bridge.url, api_key="unused", max_retries=0) as sdk:
        runner = sdk.beta.messages.tool_runner(
            model=protocol, max_tokens=1000, messages=[user("Go.")], tools=[tool], stream=stream
        )
        return runner.until_done().content[0].text


@on_every_upstream
@streamed_and_json
def test_anthropics_runner_keeps_a_memory(bridge, upstream, tmp_path, protocol, stream):
    note = {"command": "create", "path": "/memories/tides.txt", "file_text": "06:12"}
    view = {"command": "view", "path": "/memories/tides.txt"}
    rejections = script(upstream, "messages", calling("memory", note), calling("memory", view), Text("Noted."))

    answer = run_anthropics_runner(bridge, protocol, BetaLocalFilesystemMemoryTool(str(tmp_path)), stream)

    assert (answer, rejections) == ("Noted.", [])
    assert "06:12" in requests.last_result(upstream.requests[-1].json)


class Recorder(BetaBuiltinFunctionTool):
    """The SDK has a runner for bash, the text editor and the computer, and leaves what they do to its user."""

    def __init__(self, declaration):
        self._declaration, self.inputs = declaration, []

    def to_dict(self):
        return self._declaration

    def call(self, input):
        self.inputs.append(input)
        return f"Did step {len(self.inputs)}."


# Each declaration, with calls that hold every argument that Anthropic's guides give it.
GUIDED = [
    ({"type": "bash_20250124", "name": "bash"}, [{"command": "ls"}, {"restart": True}]),
    (
        {"type": "text_editor_20250728", "name": "str_replace_based_edit_tool", "max_characters": 1000},
        [
            {"command": "view", "path": "/tides", "view_range": [1, -1]},
            {"command": "create", "path": "/tides", "file_text": "06:12"},
            {"command": "str_replace", "path": "/tides", "old_str": "06:12", "new_str": ""},
            {"command": "insert", "path": "/tides", "insert_line": 0, "insert_text": "Brest"},
        ],
    ),
    (
        {"type": "computer_20251124", "name": "computer", "display_width_px": 9, "display_height_px": 9}
        | {"enable_zoom": True},
        [
            {"action": "left_click_drag", "start_coordinate": [1, 2], "coordinate": [3, 4]},
            {"action": "scroll", "coordinate": [3, 4], "scroll_direction": "down", "scroll_amount": 2},
            {"action": "hold_key", "text": "shift", "duration": 0.5},
            {"action": "zoom", "region": [1, 2, 3, 4]},
        ],
    ),
]


@on_every_upstream
@streamed_and_json
@pytest.mark.parametrize(("declaration", "inputs"), GUIDED, ids=["bash", "text_editor", "computer"])
def test_anthropics_runner_gets_each_call_as_its_guide_has_it(bridge, upstream, protocol, stream, declaration, inputs):
    tool = Recorder(declaration)
    rejections = script(upstream, "messages", [Call(tool.name, each) for each in inputs], Text("Done."))

    answer = run_anthropics_runner(bridge, protocol, tool, stream)

    last = upstream.requests[-1].json
    assert (answer, tool.inputs, rejections) == ("Done.", inputs, [])
    assert requests.last_result(last) == f"Did step {len(inputs)}."
    schema = requests.schema(requests.tools(last)[tool.name])
    assert set(schema["properties"]) == {name for each in inputs for name in each}
    for each in inputs:
        jsonschema_rs.validate(schema, each)


class Desk(BetaAbstractComputerToolset20260801):
    clicked = None

    def left_click(self, context, input):
        self.clicked = input.coordinate


@pytest.mark.parametrize("protocol", [protocol for protocol in PROTOCOLS if protocol != "messages"])
@streamed_and_json
def test_anthropics_runner_uses_the_members_of_a_toolset_that_are_enabled(bridge, upstream, protocol, stream):
    desk = Desk()
    rejections = script(upstream, "messages", calling("left_click", {"coordinate": [3, 4]}), Text("Clicked."))

    answer = run_anthropics_runner(bridge, protocol, desk, stream)

    assert (answer, desk.clicked, rejections) == ("Clicked.", [3, 4], [])
    last = upstream.requests[-1].json
    assert list(requests.tools(last)) == [call.name for call in requests.calls(last)] == ["computer__left_click"]


@pytest.mark.parametrize("family", ["computer", "browser"])
def test_each_member_of_a_toolset_has_the_arguments_that_the_sdk_reads(family):
    members = fields_of(getattr(beta, f"Beta{family.title()}ToolsetConfigsParam"))
    toolset = {"type": f"{family}_toolset_20260801", "configs": {name: {"enabled": True} for name in members}}

    declared = requests.tools(send("messages", request("messages", tools=[toolset]), "chat").sent)

    assert set(declared) == {f"{family}__{name}" for name in members}
    for name in members:
        fields = fields_of(getattr(beta, f"Beta{family.title()}{name.title().replace('_', '')}Input"))
        schema = requests.schema(declared[f"{family}__{name}"])
        assert set(schema["properties"]) == set(fields), name
        assert set(schema["required"]) == {key for key, (_, is_required) in fields.items() if is_required}, name


def test_the_browsers_riskier_members_stay_off_unless_they_are_enabled():
    declared = requests.tools(
        send("messages", request("messages", tools=[{"type": "browser_toolset_20260801"}]), "chat").sent
    )

    assert "browser__navigate" in declared
    assert not {"browser__javascript_exec", "browser__file_upload"} & set(declared)


def test_the_memory_tool_has_every_argument_that_the_sdk_reads():
    tool = {"type": "memory_20250818", "name": "memory"}
    wanted = {key for command in alternatives(beta.BetaMemoryTool20250818Command) for key in fields_of(command)}

    declared = requests.tools(send("messages", request("messages", tools=[tool]), "chat").sent)

    assert set(requests.schema(declared["memory"])["properties"]) == wanted


def test_a_tools_examples_and_a_screens_size_reach_the_model():
    screen = {"type": "computer_20251124", "name": "computer", "display_width_px": 1280, "display_height_px": 800}
    tools = [function("messages", "read", input_examples=[{"path": "tides.txt"}]), screen]

    declared = requests.tools(send("messages", request("messages", tools=tools), "chat").sent)

    assert declared["read"]["description"].endswith('{"path":"tides.txt"}')
    assert "1280 pixels wide" in declared["computer"]["description"]


def run_openais_runner(bridge, protocol, tools, stream):
    async def run():
        async with openai.AsyncOpenAI(base_url=bridge.base_url, api_key="unused", max_retries=0) as sdk:
            agent = agents.Agent("tides", model=agents.OpenAIResponsesModel(protocol, sdk), tools=tools)
            if not stream:
                return await agents.Runner.run(agent, "Go.")
            result = agents.Runner.run_streamed(agent, "Go.")
            async for _ in result.stream_events():
                pass
            return result

    agents.set_trace_processors([])  # the default one uploads to OpenAI
    agents.set_tracing_disabled(True)
    return asyncio.run(run()).final_output


class Editor:
    def __init__(self, folder):
        self._folder = folder

    def create_file(self, operation):
        (self._folder / operation.path).write_text(agents.apply_diff("", operation.diff, mode="create"))
        return "Created."


@on_every_upstream
@streamed_and_json
def test_openais_runner_patches_a_file_and_uses_both_shells(bridge, upstream, tmp_path, protocol, stream):
    tools = [
        agents.ApplyPatchTool(editor=Editor(tmp_path)),
        agents.ShellTool(executor=lambda asked: f"ran {asked.data.action.commands[0]}"),
        agents.LocalShellTool(executor=lambda asked: f"started {asked.data.action.command[0]}"),
    ]
    rejections = script(
        upstream,
        "responses",
        calling("apply_patch", {"type": "create_file", "path": "tides.txt", "diff": "+06:12"}),
        Call("shell", {"commands": ["ls"]}),
        calling("local_shell", {"command": ["pwd"]}),
        Text("Done."),
    )

    answer = run_openais_runner(bridge, protocol, tools, stream)

    assert (answer, rejections) == ("Done.", [])
    assert (tmp_path / "tides.txt").read_text() == "06:12"
    results = [result.partition("\n")[0] for result in requests.results(upstream.requests[-1].json).values()]
    assert results == ["Created.", "ran ls", "started pwd"]


@on_every_upstream
@streamed_and_json
def test_openais_runner_uses_a_computer(bridge, upstream, protocol, stream):
    computer = create_autospec(agents.Computer, instance=True)
    computer.screenshot.return_value = samples.encoded(samples.png())
    actions = [{"type": "click", "button": "left", "x": 3, "y": 4}, {"type": "keypress", "keys": ["CTRL", "S"]}]
    upstream.enqueue(calling("computer", {"actions": actions}), Text("Saved."))

    answer = run_openais_runner(bridge, protocol, [agents.ComputerTool(computer)], stream)

    last = upstream.requests[-1]
    strict.check(last.json, last.headers, protocol, protocol, translated=protocol != "responses")
    assert (answer, len(samples.media_in(last.json))) == ("Saved.", 1)
    computer.click.assert_called_once_with(3, 4, "left")
    computer.keypress.assert_called_once_with(["CTRL", "S"])


def test_openais_computer_has_every_action_and_argument_that_the_sdk_reads():
    actions = [fields_of(action) for action in alternatives(ComputerAction)]

    declared = requests.tools(send("responses", request("responses", tools=[{"type": "computer"}]), "chat").sent)

    arguments = requests.schema(declared["computer"])["properties"]["actions"]["items"]["properties"]
    assert set(arguments) == {key for action in actions for key in action}
    assert set(arguments["type"]["enum"]) == {get_args(action["type"][0])[0] for action in actions}


@on_every_upstream
@streamed_and_json
def test_a_computers_actions_come_back_as_its_call_and_its_screenshot_reaches_the_model(protocol, stream):
    actions = [{"type": "click", "button": "left", "x": 3, "y": 4}]
    fields = {"tools": [{"type": "computer"}], "tool_choice": {"type": "computer"}, "stream": stream}

    first = send("responses", request("responses", **fields), protocol, calling("computer", {"actions": actions}))

    [item] = first.reply.entries
    assert ResponseComputerToolCall.model_validate(item).actions[0].x == 3
    screen = {"type": "computer_screenshot", "image_url": f"data:image/png;base64,{samples.encoded(samples.png())}"}
    output = {"type": "computer_call_output", "call_id": item["call_id"], "output": screen}
    second = send("responses", request("responses", user("Go."), item, output, **fields), protocol).sent
    assert requests.calls(second)[0].arguments == {"actions": actions}
    assert len(samples.media_in(second)) == 1


def test_openais_own_shell_call_passes_to_its_peer_and_back():
    call = {"type": "shell_call", "id": "sh_1", "call_id": "call_1", "action": {"commands": ["ls"]}}
    output = {"type": "shell_call_output", "call_id": "call_1", "output": []}
    fields = {"tools": [{"type": "shell"}], "tool_choice": "required", "parallel_tool_calls": False}
    reply = Response(wire.reply("responses", []) | {"output": [call]})

    first = send("responses", request("responses", **fields), "openai", reply)
    second = send("responses", request("responses", user("Go."), call, output, tools=fields["tools"]), "openai")

    assert first.reply.entries == [call]
    assert second.sent["input"][1:] == [call, output]
