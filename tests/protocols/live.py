"""An offline exchange that a test feeds by hand, to see what the client has had so far."""

from tests import offline
from tests.protocols.hearing import answer, question
from tests.support.replies import read_result
from toolbridge.exchange.commands import Closed, Head, Respond, SendClient


class Live:
    def __init__(self, client, to, headers=None, **request):
        self._client = client
        self._exchange = offline.start(client, question(client, **request), to, headers=headers)
        self._now = 0
        self.result = offline.Result(self._exchange.report)
        self._exchange.start(0)
        self._exchange.receive(0, Head(200, {"content-type": "text/event-stream"}), 0)

    @property
    def reply(self):
        return read_result(self._client, self.result)

    def feed(self, *frames):
        for data in answer(frames).body:
            if not self._exchange.done:
                self._take(self._exchange.receive(0, data, self._now))

    def close(self):
        if not self._exchange.done:
            self._take(self._exchange.receive(0, Closed(), self._now))

    def wait(self):
        """Let time pass until the exchange's next timer."""
        self._now = self._exchange.wake_at
        self._take(self._exchange.wake(self._now))

    def _take(self, commands):
        for command in commands:
            match command:
                case Respond(status, headers, body):
                    self.result.status, self.result.headers, self.result.body = status, headers, body or b""
                case SendClient(data):
                    self.result.body += data
