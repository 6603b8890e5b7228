"""The real clients read, edit and run, with a model that makes a different slip on every turn."""

import json

from tests.mending.asking import calling, saying
from tests.protocols.frames.chat import chunk
from tests.protocols.hearing import answer
from tests.support import requests

SCRIPT = "echo depth $((6 * 6))\n"
UNMENDABLE = r'{"KEY": "type C:\dir\new"}'
# Reasoning falls between the two halves of a word.
LAST_WORDS = [chunk(reasoning="Don"), chunk(content="The dep"), chunk(reasoning="e."), *saying("th is 42.")]


def play(upstream, *turns):
    upstream.enqueue(*(answer(frames) for frames in turns))


def in_pieces(text):
    return [text[start : start + 7] for start in range(0, len(text), 7)]


def cumulative(arguments):
    text = json.dumps(arguments)
    return [text[: len(text) // 3], text[: len(text) // 2], text]


def results(upstream):
    """What the model was told of each call, by the last request."""
    return [message["content"] for message in upstream.requests[-1].json["messages"] if message["role"] == "tool"]


def test_claude_code_finishes_its_task(claude, bridge_to, upstream):
    script = claude.project / "depth.sh"
    script.write_text(SCRIPT)
    parameters = f"<parameter=file_path>\n{script}\n</parameter>\n<parameter=limit>\n5\n</parameter>"
    read = f"<function=Read>\n{parameters}\n</function>"
    edit = {"file_path": str(script), "old_string": "6 * 6", "new_string": "6 * 7", "replace_all": "false"}
    play(
        upstream,
        saying(*in_pieces(f"<think>Read it first.</think>\n<tool_call>\n{read}\n</tool_call>")),
        [chunk(reasoning="Now to edit."), *saying()],
        calling("functions.Edit:1", *cumulative(edit)),
        calling("Bash", UNMENDABLE.replace("KEY", "command")),
        calling("Bash", "{}", r'{"command": "sh depth.sh | grep -o \"depth\s42\""}'),
        LAST_WORDS,
    )

    run = claude.run(bridge_to("chat"), "Fix the depth.", "--allowedTools", "Read,Edit,Bash")

    was_read, _, rejected, ran = results(upstream)
    assert "6 * 6" in was_read
    assert script.read_text() == SCRIPT.replace("6 * 6", "6 * 7")
    assert "InputValidationError" in rejected
    assert ran.startswith("depth 42")
    assert "<think>Read it first.</think>" in requests.text(upstream.requests[-1].json, "assistant")
    assert run.stdout.strip() == "The depth is 42."


def test_codex_finishes_its_task(codex, bridge_to, upstream):
    script = codex.project / "depth.sh"
    script.write_text(SCRIPT)
    patch = f"*** Begin Patch ***\n*** Update File: depth.sh\n@@\n-{SCRIPT}+echo depth $((6 * 7))\n*** End Patch ***"
    read = "<tool_call>exec_command<arg_key>cmd</arg_key><arg_value>cat depth.sh</arg_value></tool_call>"
    run_it = '{"cmd": "sh depth.sh", "yield_time_ms": 3000.0}'
    play(
        upstream,
        saying(*in_pieces(f"I will read it.\n{read}")),
        saying(),
        calling("apply_patch<|channel|>commentary", json.dumps({"command": ["apply_patch", patch]})),
        calling("exec_command", UNMENDABLE.replace("KEY", "cmd")),
        calling("exec_command", run_it, run_it),
        LAST_WORDS,
    )

    run = codex.run(bridge_to("chat"), "Fix the depth.", "--sandbox", "workspace-write", model="gpt-5.5")

    was_read, _, rejected, ran = results(upstream)
    assert "6 * 6" in was_read
    assert script.read_text() == SCRIPT.replace("6 * 6", "6 * 7")
    assert "failed to parse" in rejected
    assert "depth 42" in ran
    assert run.stdout.strip() == "The depth is 42."
