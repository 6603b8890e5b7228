"""A provider that says what a test tells it to, and remembers what it was asked.

An answer is one of:

- a script or a single step, sent in the protocol of the request's path, and streamed if the request asks for that;
- a `Response`, sent as it stands;
- `Stall()`, `Close()` or `Reset()`, in place of any headers;
- a function from the `Request` to one of these.
"""

import json
import select
import socket
import struct
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import wire

_QUESTIONS = ("/api/ps", "/api/show", "/api/chat", "/api/generate", "/props", "/v1/models", "/api/v1/models")


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes = field(repr=False)
    peer_port: int
    _peer_closed: threading.Event = field(repr=False)

    @cached_property
    def json(self):
        return json.loads(self.body)

    @property
    def protocol(self):
        return wire.protocol_at(self.path)

    def peer_closed(self, timeout=5):
        """Whether the other side closes this request's connection within `timeout` seconds."""
        return self._peer_closed.wait(timeout)


@dataclass
class Response:
    """A dict is JSON. A list is an event stream: each `bytes` in it is one HTTP chunk, and faults go between them."""

    body: dict | bytes | list = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0


@dataclass
class Pause:
    """Be silent for a number of seconds, or until a `threading.Event` is set."""

    until: float | threading.Event


class Stall:
    """Be silent until the other side gives up."""


class Close:
    """Close the connection cleanly, without ending the HTTP body."""


class Reset:
    """Break the connection with a TCP reset."""


class Upstream(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Connection)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.port = self.server_address[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.base_url = f"{self.url}/v1"
        self.forget()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def enqueue(self, *answers):
        """Answer the next requests, one each."""
        self._queue.extend(answers)

    def always(self, answer):
        """Answer every request that finds the queue empty."""
        self._standing = answer

    def forget(self):
        self.requests = []
        self.questions = []  # the requests about its models, which are kept apart
        self.facts = {}  # by path, the answers to those. Any other gets a 404.
        self._queue = deque()
        self._standing = Response(wire.error("messages", "the test scripted no answer for this request"), 424)

    def respond(self, request):
        path = request.path.partition("?")[0]
        if path in _QUESTIONS and "toolbridge" in request.headers.get("user-agent", ""):
            self.questions.append(request)
            fact = self.facts.get(path, Response(b"not found", 404))
            return fact(request) if callable(fact) else fact
        self.requests.append(request)
        try:
            answer = self._queue.popleft()
        except IndexError:
            answer = self._standing
        if callable(answer):
            answer = answer(request)
        if isinstance(answer, Response | Stall | Close | Reset):
            return answer
        return Response(wire.answer(request.protocol, request.path, request.json, answer))


class _Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.peer_closed = threading.Event()
        self.hung_up = False
        with suppress(OSError):
            super().handle()
        if not self.hung_up:
            self.peer_closed.set()

    def log_message(self, *_):
        pass

    def do_POST(self):
        request = Request(self.command, self.path, self.headers, self._body(), self.client_address[1], self.peer_closed)
        answer = self.server.respond(request)
        if not isinstance(answer, Response):
            self._play(answer)
            return
        self._wait(answer.delay)
        body = json.dumps(answer.body).encode() if isinstance(answer.body, dict) else answer.body
        if isinstance(body, bytes):
            self._send_head(answer, {"content-type": "application/json", "content-length": len(body)})
            self.wfile.write(body)
        else:
            self._send_head(answer, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
            for step in body:
                self._play(step)
            self.wfile.write(b"0\r\n\r\n")

    do_GET = do_HEAD = do_POST

    def _body(self):
        if self.headers.get("transfer-encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:size])
        self.rfile.readline()
        return b"".join(chunks)

    def _send_head(self, answer, defaults):
        self.send_response_only(answer.status)
        for name, value in (defaults | {name.lower(): value for name, value in answer.headers.items()}).items():
            self.send_header(name, str(value))
        self.end_headers()

    def _play(self, step):
        match step:
            case bytes() if step:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(step), step))
            case Pause(until):
                self._wait(until)
            case Stall():
                self._wait(float("inf"))
            case Close() | Reset():
                self.hung_up = True
                if isinstance(step, Reset):
                    self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                self.rfile.close()
                self.connection.close()
                raise ConnectionAbortedError

    def _wait(self, until):
        start = time.monotonic()
        while not (until.is_set() if isinstance(until, threading.Event) else time.monotonic() - start >= until):
            # A peer that is waiting for its reply sends nothing, so anything readable is its goodbye.
            if select.select([self.connection], [], [], 0.01)[0]:
                raise ConnectionResetError
