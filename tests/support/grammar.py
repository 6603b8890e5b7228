"""What makes a reply well-formed, in any protocol."""

from tests.support.dialects import DIALECTS
from tests.support.dialects.checks import framed_events


def check(protocol, result, thorough):
    """Unless `thorough`, only the framing and the ending: a same-protocol route passes the upstream's oddities on."""
    grammar = DIALECTS[protocol].grammar
    if result.status != 200:
        _check_error(result)
        assert grammar.ERROR_TYPE is None or result.json["type"] == grammar.ERROR_TYPE
    elif "event-stream" in result.headers["content-type"]:
        events = framed_events(result.body, named=thorough and grammar.NAMED_EVENTS)
        grammar.check_ending(events, result.body, failed=result.error is not None)
        if thorough:
            grammar.check_events(events)
    else:
        assert result.error is None
        assert isinstance(result.json, dict)
        if thorough:
            grammar.REPLY.model_validate(result.json, strict=True)


def _check_error(result):
    assert 400 <= result.status < 600
    assert result.headers["x-toolbridge-error"] == result.error
    assert isinstance(result.json["error"]["message"], str)
    assert result.json["error"]["message"]
