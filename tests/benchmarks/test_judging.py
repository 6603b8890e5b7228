"""The benchmark gives no figure for a wrong run, and no pass to a missed target."""

import json
from subprocess import CompletedProcess

import pytest

from tests.benchmarks.goals import Goal
from tests.benchmarks.replies import Invalid
from tests.benchmarks.task import Task
from tests.support.script import Call
from tests.support.upstream import Request

SHELL = {"type": "function", "function": {"name": "shell"}}


def printed(command):
    return f"gauge={command.split()[-1]}"


def play(task, run_command=printed, remembers=None):
    """Act as an agent that speaks Chat, and that keeps its last `remembers` results or all of them."""
    results = []
    while True:
        kept = results[-remembers:] if remembers else results
        body = json.dumps({"tools": [SHELL], "messages": kept}).encode()
        step = task.answer(Request("POST", "/v1/chat/completions", {}, body, 1, None))
        if not isinstance(step, Call):
            return CompletedProcess([], 0, stdout=step.text, stderr="")
        results.append({"role": "tool", "tool_call_id": step.id, "content": run_command(step.arguments["command"])})


def test_a_task_that_was_done_right_is_measured():
    task = Task("shell", "command")
    task.check(play(task), "chat")
    assert task.gauges()["connections"] == 1


@pytest.mark.parametrize(
    ("agent", "protocol", "complaint"),
    [
        ({"run_command": "not allowed: {}".format}, "chat", "turn 2 has the wrong results"),
        ({"remembers": 5}, "chat", "turn 7 has the wrong results"),
        ({}, "responses", "turn 1 went to /v1/chat/completions"),
    ],
    ids=["command-not-run", "history-lost", "not-translated"],
)
def test_a_wrong_turn_voids_the_task_though_the_agent_ends_well(agent, protocol, complaint):
    task = Task("shell", "command")
    run = play(task, **agent)
    with pytest.raises(Invalid, match=complaint):
        task.check(run, protocol)


@pytest.mark.parametrize(
    ("goal", "figure", "result"),
    [
        (Goal("1/3", "1/2"), 0.333, "target met"),
        (Goal("1/3", "1/2"), 0.334, "within bound"),
        (Goal("1/3", "1/2"), 0.501, "past bound"),
        (Goal("3", "1.8", sign="≥"), 2, "within bound"),
        (Goal("1", sign="<"), 1, "target missed"),
        (Goal(bound="2"), 2, "within bound"),
        (Goal("1/3", "1/2"), None, ""),
    ],
)
def test_a_figure_is_judged_before_it_is_rounded(goal, figure, result):
    assert goal.cells(figure)[-1] == result
