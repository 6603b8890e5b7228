"""What each provider answers with a 400, as assertions. The limits are the vendors', and not read from the profiles."""

import json
import re

from tests.support import requests
from tests.support.dialects import DIALECTS
from tests.support.dialects.checks import assert_all_match, assert_unique


def check(body, headers, protocol, vendor):
    """A vendor that has no patterns of its own for names and ids is held to its protocol's."""
    assert not re.search(r'"tb\d+\.|_tb1_', json.dumps(body)), "an envelope or a minted id reached the upstream"
    contract = DIALECTS[protocol].contract
    names, ids = contract.check(body, headers, vendor)
    assert_all_match(contract.NAMES.get(vendor, contract.NAMES[protocol]), names, "tool name")
    assert_all_match(contract.CALL_IDS.get(vendor, contract.CALL_IDS[protocol]), ids, "call id")
    assert_unique(ids, "call id")
    assert requests.tools(body) or "tool_choice" not in body, "`tool_choice` without tools"
