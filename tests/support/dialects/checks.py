"""Assertions that the contracts and grammars of several protocols make."""

import json
import re
from functools import cache
from typing import get_args

NAME_CHARACTER = "[A-Za-z0-9_-]"
_EVENT = re.compile(rb"(?:event: ([^\r\n]*)\n)?(?:data: ([^\r\n]*)\n\n|(\{\"error\"[^\r\n]*)\n\Z)")


def assert_unique(values, what):
    assert len(set(values)) == len(values), f"a {what} is repeated in {values}"


def assert_all_match(pattern, values, what):
    for value in values:
        assert re.fullmatch(pattern, value), f"bad {what} {value!r}"


def assert_portable_ids(ids):
    """The ids of a reply's calls differ, and every protocol would take them back."""
    assert_unique(ids, "call id")
    assert_all_match(NAME_CHARACTER + "{1,64}", ids, "call id")


def framed_events(body, named):
    """The events of a stream that must hold nothing else. If `named`, each must have an `event:` line."""
    found = list(_EVENT.finditer(body))
    assert b"".join(match[0] for match in found) == body
    events = [(match[1], json.loads(match[2] or match[3])) for match in found if match[2] != b"[DONE]"]
    assert all(name.decode() == event["type"] if name else not named for name, event in events)
    return [event for _, event in events]


def assert_one_ending(events, endings, failure, failed):
    """One of the types `endings` comes once, last of all. It is `failure` exactly when the exchange `failed`."""
    assert [event for event in events if event.get("type") in endings] == events[-1:]
    assert (events[-1]["type"] == failure) == failed


@cache
def models_by_type(union):
    """The members of an SDK's union of events, by the value of their `type`."""
    members = get_args(get_args(union)[0])
    return {kind: model for model in members for kind in get_args(model.model_fields["type"].annotation)}
