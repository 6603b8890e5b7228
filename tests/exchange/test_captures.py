"""Every request that the real clients sent works on every profile."""

import pytest

from tests.exchange.driver import send
from tests.exchange.spelling import of_type
from tests.support import requests
from tests.support.bridge import CHAT_PROFILES, PROFILES
from tests.support.samples import CAPTURES, capture

TURNS = [name for name in CAPTURES if name not in ("codex-alpha-search", "codex-compaction")]


@pytest.mark.parametrize("profile", [*PROFILES, "llamacpp"])
@pytest.mark.parametrize("name", TURNS)
def test_every_capture_is_answered_on_every_profile_with_its_history_whole(name, profile):
    body = capture(name)

    outcome = send("messages" if name.startswith("claude") else "responses", body, profile)

    if name.startswith("claude-search") and profile in [*CHAT_PROFILES, "llamacpp", "minimax"]:
        assert "search =" in outcome.refusal("search_unavailable")
        return
    if name.startswith("claude-search") and profile in ("genai", "gemini"):
        assert "--search" in outcome.refusal("allowed_domains")
        return
    sent = outcome.sent
    assert outcome.reply.text.startswith("Done.")
    assert [call.arguments for call in requests.calls(sent)] == [call.arguments for call in requests.calls(body)]
    assert len(requests.results(sent)) == len(requests.results(body))
    seen = requests.text(sent)
    for part in of_type(body.get("messages") or body["input"], "text") + of_type(body.get("input"), "input_text"):
        assert part["text"] in seen
    for tool in requests.tools(body).values():
        if "name" in tool and not tool.get("defer_loading"):
            assert any(declared.endswith(tool["name"]) for declared in requests.tools(sent))


@pytest.mark.parametrize("profile", ["responses", "chat"])
def test_safeguards_are_dropped_with_a_notice_and_no_verdict_is_invented(profile):
    outcome = send("messages", capture("claude-main") | {"safeguards": [{"type": "tool_use"}]}, profile)

    assert "safeguards" in outcome.noticed
    assert "safeguards" not in outcome.sent
    assert b"safeguard" not in outcome.result.body
