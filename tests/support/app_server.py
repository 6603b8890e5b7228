"""Codex's `app-server`, which its terminal and desktop interfaces drive. It speaks JSON-RPC, one message on a line."""

import json
import queue
import subprocess
import threading
from itertools import count

_PATIENCE = 60  # seconds


class AppServer:
    def __init__(self, process):
        self._process = process
        self._ids = count(1)
        self._incoming = queue.Queue()
        self._notifications = []
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        self.thread = None

    def __enter__(self):
        client = {"name": "tests", "version": "1"}
        self.call("initialize", clientInfo=client, capabilities={"experimentalApi": True})
        self._send({"method": "initialized"})
        started = self.call("thread/start", approvalPolicy="never", sandbox="read-only")
        self.thread = started["thread"]["id"]
        return self

    def __exit__(self, *_):
        self._process.stdin.close()
        try:
            self._process.wait(5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._reader.join(5)
        self._process.stdout.close()

    def call(self, method, **params):
        """Send a request about the thread, and return its result."""
        request_id = next(self._ids)
        about = {"threadId": self.thread} if self.thread else {}
        self._send({"id": request_id, "method": method, "params": about | params})
        while True:
            message = self._incoming.get(timeout=_PATIENCE)
            if message.get("id") == request_id and "method" not in message:
                assert "result" in message, message
                return message["result"]
            self._notifications.append(message)

    def turn(self, *said, **params):
        """Run one turn to its end. Each of `said` is a text or an input in Codex's own form."""
        inputs = [{"type": "text", "text": each} if isinstance(each, str) else each for each in said]
        self.call("turn/start", input=inputs, **params)
        return self.finish()

    def finish(self):
        """Wait for the end of the thread's turn, and return that turn."""
        while True:
            message = self._notifications.pop(0) if self._notifications else self._incoming.get(timeout=_PATIENCE)
            if message.get("method") == "turn/completed" and message["params"]["threadId"] == self.thread:
                return message["params"]["turn"]

    def _send(self, message):
        self._process.stdin.write(json.dumps(message) + "\n")
        self._process.stdin.flush()

    def _read(self):
        for line in self._process.stdout:
            self._incoming.put(json.loads(line))
