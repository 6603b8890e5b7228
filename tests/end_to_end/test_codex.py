"""The real Codex connects, waits and compacts. Its exit code says little, so its next request is the proof."""

import pytest

from tests.support import requests, wire
from tests.support.bridge import route, upstream_table
from tests.support.script import Call, Reasoning, Text, Usage
from tests.support.upstream import Pause, Response

FOREIGN = ["messages", "chat"]
QUESTION = "When is high tide in Brest?"
SUMMARY = "The user wants the tides, and the gauge read 7.1 metres."
PATIENT = "This answer comes slowly, but it comes whole, and it is worth the wait."

on_both_providers = pytest.mark.parametrize("built_in", [False, True], ids=["custom-provider", "built-in-provider"])


def test_the_built_in_provider_gives_up_its_websocket_after_one_try(codex, start_bridge, upstream):
    bridge = start_bridge(upstream_table("chat", upstream) + route("chat/upstream-model"))
    upstream.enqueue(Text("At 06:12."))

    run = codex.run(bridge, QUESTION, built_in=True)

    assert run.stdout.strip() == "At 06:12."
    assert len(upstream.requests) == 1
    bridge.stop()
    assert bridge.log.count("<< 426") == 1


@pytest.mark.parametrize(
    ("profile", "replayed"), [("messages", '"signature":"b3BhcXVl"'), ("deepseek", '"reasoning_content":"Hm."')]
)
def test_reasoning_returns_to_the_upstream_that_made_it(codex, bridge_to, upstream, profile, replayed):
    upstream.enqueue([Reasoning("Hm.", "b3BhcXVl"), Call("exec_command", {"cmd": "true"})], Text("Done."))

    codex.run(bridge_to(profile), QUESTION, model="gpt-5.5")

    assert replayed in upstream.requests[1].body.decode()


@pytest.mark.parametrize("protocol", FOREIGN)
@pytest.mark.parametrize("cause", ["usage", "overflow"])
@on_both_providers
def test_a_full_context_is_compacted_and_the_work_goes_on(codex, bridge_to, upstream, protocol, cause, built_in):
    def turn(prompt, *arguments):
        return codex.run(bridge_to(protocol), prompt, *arguments, model="gpt-5.5", built_in=built_in)

    full = {
        "usage": [Text("A later answer."), Usage(input=270_000, cached=200_000)],
        "overflow": Response(wire.overflow(protocol), 400),
    }
    upstream.enqueue(Text("An early answer."), full[cause], Text(SUMMARY), Text("At 06:12."))
    turn("An early question.")
    turn("A later question.", "resume", "--last")

    run = turn(QUESTION, "resume", "--last")

    _, _, summarising, after = (requests.text(request.json) for request in upstream.requests)
    assert "An early answer." in summarising
    assert SUMMARY in after
    assert "An early answer." not in after
    assert run.stdout.strip() == "At 06:12."


@on_both_providers
def test_a_history_too_long_even_to_summarise_does_not_end_the_thread(codex, bridge_to, upstream, built_in):
    answers = [Text("ebb " * 10_000)] * 3 + [Text("At 06:12.")]

    def small_model(request):
        if request.body.count(b"ebb ") >= 25_000:
            return Response(wire.overflow("chat"), 400)
        return answers.pop(0) if request.json.get("tools") else Text(SUMMARY)  # no tools come with a call to summarise

    upstream.always(small_model)
    for arguments in [[]] + [["resume", "--last"]] * 4:  # three long answers, the overflow, and the turn that compacts
        run = codex.run(bridge_to("chat"), QUESTION, *arguments, model="gpt-5.5", built_in=built_in)

    assert SUMMARY in requests.text(upstream.requests[-1].json)
    assert run.stdout.strip() == "At 06:12."


@pytest.mark.parametrize("protocol", wire.PROTOCOLS)
@pytest.mark.parametrize("events_before", [0, 5], ids=["before-any-text", "in-mid-text"])
def test_keep_alives_hold_it_through_a_long_silence(codex, bridge_to, upstream, protocol, events_before):
    run = wait_through_silence(
        codex, bridge_to(protocol, settings="keep_alive = 0.3"), upstream, protocol, events_before
    )

    assert run.stdout.strip() == PATIENT


def test_without_keep_alives_it_gives_up_on_that_silence(codex, bridge_to, upstream):
    run = wait_through_silence(codex, bridge_to("chat", settings="keep_alive = 60"), upstream, "chat", 5)

    assert run.stdout.strip() == "Asked again."


def wait_through_silence(codex, bridge, upstream, protocol, events_before):
    events = wire.stream(protocol, [Text(PATIENT)])
    events.insert(events_before, Pause(3))
    upstream.enqueue(Response(events), Text("Asked again."))
    return codex.run(bridge, QUESTION, model="gpt-5.5", config={"model_providers.lab.stream_idle_timeout_ms": 2000})
