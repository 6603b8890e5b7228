"""A ChatGPT account: Codex's `auth.json`, and a backend on which each refresh token works once."""

import base64
import json
import threading
import time

from tests.support import wire
from tests.support.script import Text
from tests.support.upstream import Response

HOUR = 3600
ANSWER = "Hello."


def jwt(**claims):
    return f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.c2ln"


class Account:
    def __init__(self, path, server):
        self.path = path
        self.server = server
        self.grants = 0
        self.accepted = None  # the access token that the backend takes
        self.during_refresh = lambda: None
        self._lock = threading.Lock()
        server.always(self._answer)

    @staticmethod
    def settings(server):
        return f"""
            [upstreams.chatgpt]
            base_url = "{server.url}/backend-api/codex"
            token_url = "{server.url}/oauth/token"

            [[routes]]
            to = "chatgpt/gpt-5.5"
        """

    def log_in(self, expires_in=HOUR, **tokens):
        self.accepted = jwt(exp=time.time() + expires_in)
        tokens = {"access_token": self.accepted, "refresh_token": "refresh-0", "account_id": "account-1"} | tokens
        document = {
            "OPENAI_API_KEY": None,
            "tokens": tokens,
            "last_refresh": "2020-01-01T00:00:00Z",
            "new": ["é", 2**70],
        }
        self.path.write_text(json.dumps(document))
        return document

    @property
    def saved(self):
        return json.loads(self.path.read_bytes())

    @property
    def refreshes(self):
        return [json.loads(each.body) for each in self.server.requests if each.path == "/oauth/token"]

    @property
    def calls(self):
        return [each for each in self.server.requests if each.path != "/oauth/token"]

    def _answer(self, request):
        if request.path == "/oauth/token":
            self.during_refresh()
            return self._grant(json.loads(request.body)["refresh_token"])
        if request.headers["authorization"] != f"Bearer {self.accepted}":
            return Response(wire.error("responses", "Your token has expired.", "token_expired"), 401)
        return Text(ANSWER)

    def _grant(self, refresh_token):
        with self._lock:
            if refresh_token != f"refresh-{self.grants}":
                return Response({"error": {"code": "refresh_token_reused"}}, 401)
            self.grants += 1
            self.accepted = jwt(exp=time.time() + HOUR)
            return Response({"access_token": self.accepted, "refresh_token": f"refresh-{self.grants}", "expires_in": 1})
