"""The rules and the exchange know no protocol, and a request's own JSON is read by its protocol and never changed."""

import ast
import json
import re
from copy import deepcopy

import pytest

from tests import offline
from tests.exchange.spelling import image, request, user
from tests.support import dialects
from tests.support.bridge import PROFILES
from tests.support.samples import CAPTURES, ROOT, capture
from toolbridge.exchange.outgoing import prepare
from toolbridge.exchange.retrying.attempts import Attempt
from toolbridge.model.parts import Media
from toolbridge.protocols import PROTOCOLS
from toolbridge.protocols.base.interface import Action, Endpoint
from toolbridge.rules.plan import Situation

SOURCE = ROOT / "addons/toolbridge"
NEUTRAL = sorted(path for package in ("rules", "exchange", "model") for path in (SOURCE / package).rglob("*.py"))


def read(client, body):
    return PROTOCOLS[client].read_request(body, Endpoint(PROTOCOLS[client], Action.ANSWER))


def nodes():
    """Every node of the neutral code but the docstrings, with where it stands."""
    for path in NEUTRAL:
        tree = ast.parse(path.read_text(encoding="utf-8"))
        docstrings = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        for node in ast.walk(tree):
            if id(node) not in docstrings:
                yield f"{path.relative_to(SOURCE)}:{getattr(node, 'lineno', 0)}", node


def test_no_protocol_is_named_outside_its_package():
    name = re.compile(rf"(^|[./])({'|'.join(PROTOCOLS)})($|[./])", re.IGNORECASE)
    named = [
        where
        for where, node in nodes()
        for text in (getattr(node, field, None) for field in ("value", "module", "name", "id", "attr"))
        if isinstance(text, str) and name.search(text)
    ]
    assert named == []


def test_nothing_outside_a_protocol_looks_into_an_original():
    def is_original(node):
        return isinstance(node, ast.Attribute) and node.attr == "original"

    looks = [
        where for where, node in nodes() if isinstance(node, ast.Subscript | ast.Attribute) and is_original(node.value)
    ]
    assert looks == []


@pytest.mark.parametrize("client", dialects.PROTOCOLS)
def test_an_image_is_seen_whichever_upstream_it_will_go_to(client):
    assert [type(part) for part in read(client, request(client, user([image(client)]))).parts()] == [Media]


@pytest.mark.parametrize("name", [name for name in CAPTURES if name != "codex-alpha-search"])
def test_no_rule_or_writer_changes_the_json_that_a_request_was_read_from(name):
    body = capture(name)
    untouched = json.dumps(deepcopy(body))
    for profile in PROFILES:
        settings = offline.settings(profile, 'web_search = true\ntool_aliases = { WebSearch = "find", exec = "run" }')
        attempt = Attempt(offline.router(settings).find("any").targets[0], key=None)
        request = read("messages" if name.startswith("claude") else "responses", body)
        if not (request.search and attempt.target.profile.protocol in ("chat", "genai")):  # no domain lists
            prepare(request, attempt, Situation())

    assert json.dumps(body) == untouched
