"""What each answer of the token endpoint means. Codex reads them the same way."""

import json

import pytest

from toolbridge.config.grant import read_answer
from toolbridge.model.errors import Code, Failure


@pytest.mark.parametrize(
    ("status", "answer", "code"),
    [
        (401, None, Code.login_expired),
        (400, {"error": "invalid_grant"}, Code.login_expired),
        (400, {"error": {"code": "refresh_token_expired"}}, Code.login_expired),
        (403, {"error": "Refresh_Token_Reused"}, Code.login_expired),
        (403, {"code": "refresh_token_invalidated"}, Code.login_expired),
        (400, {"error": "invalid_request"}, Code.upstream_unreachable),
        (403, {"error": {"code": "unsupported_country_region_territory"}}, Code.upstream_unreachable),
        (429, [], Code.upstream_unreachable),
        (500, {"error": "invalid_grant"}, Code.upstream_unreachable),
        (200, {"access_token": 1, "refresh_token": ""}, Code.upstream_unreachable),
    ],
)
def test_only_a_dead_token_asks_for_a_new_login(status, answer, code):
    with pytest.raises(Failure) as raised:
        read_answer(status, json.dumps(answer).encode())
    assert raised.value.code is code


def test_an_unusable_token_does_not_cost_the_others():
    answer = {"access_token": "a\r\nb", "refresh_token": "next", "id_token": None, "expires_in": 1}
    assert read_answer(200, json.dumps(answer).encode()) == {"refresh_token": "next"}


@pytest.mark.parametrize("body", [b"<html>", b"\xff", b"[" * 100_000], ids=["a-page", "not-text", "too-deep"])
def test_an_answer_that_is_not_json_is_a_passing_fault(body):
    with pytest.raises(Failure, match="holds no token"):
        read_answer(200, body)
