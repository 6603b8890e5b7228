"""A mitmproxy script that stands in for the vendors. A client behind HTTPS_PROXY asks them for more than replies."""

import json

from mitmproxy import http

# With a ChatGPT login, Codex sends no turn until it knows which host serves the account.
ACCOUNT = {
    "id": "account",
    "plan_type": "plus",
    "workspace_backend_origin": "https://chatgpt.com",
    "account_routing_override": "NO_CONSTRAINT",
}


def request(flow):
    endpoint = flow.request.path_components[-1]
    if endpoint == "check":
        flow.response = http.Response.make(200, json.dumps({"accounts": [ACCOUNT]}))
    elif endpoint not in ("messages", "responses", "models"):
        flow.response = http.Response.make(404)
