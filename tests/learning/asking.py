"""Offline exchanges that share one memory, as those of one running bridge do."""

from tests import offline
from tests.exchange import spelling
from tests.support import wire
from tests.support.upstream import Response
from toolbridge.exchange.memory import Memory

KEYS = {"KEY_A": "the-first-key", "KEY_B": "the-second-key"}


def rejecting(message, status=400, headers=None, code=None):
    """An answer that is an error in the protocol of the request."""
    codes = [code] if code else []
    return lambda sent: Response(wire.error(sent.protocol, message, *codes), status, headers or {})


class Running:
    def __init__(self, settings, memory=None):
        self.settings = settings
        self.memory = memory or Memory()

    def ask(self, *answers, client="messages", body=None, now=0, **options):
        body = body or spelling.request(client)
        return offline.run(client, body, self.settings, *answers, memory=self.memory, keys=KEYS, now=now, **options)
