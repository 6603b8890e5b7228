"""A provider that carries out orders, from a process of its own.

The tests' upstream keeps every request and writes chunk by chunk. This one keeps nothing, and sends a burst at once.
"""

import json
import multiprocessing
import re
import time
from contextlib import contextmanager, suppress
from functools import lru_cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.benchmarks.bodies import is_whole
from tests.benchmarks.orders import Order
from tests.support import wire


@contextmanager
def upstream(protocol, tls):
    """Yields the origin of a mock that speaks only `protocol`, so a request that was not translated is refused."""
    with _Server(("127.0.0.1", 0), _Connection) as server:
        server.protocol = protocol
        server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        process = multiprocessing.get_context("fork").Process(target=server.serve_forever, daemon=True)
        process.start()
    try:
        yield f"https://127.0.0.1:{server.server_port}"
    finally:
        process.kill()
        process.join()


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024


class _Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):
            super().handle()

    def log_message(self, *_):
        pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        order = Order.find(body)
        if wire.protocol_at(self.path) != self.server.protocol or not order:
            self._refuse("the path is wrong, or the last message was lost")
        elif not is_whole(body, order):
            self._refuse("tools, results or images were lost")
        elif ":stream" in self.path or re.search(rb'"stream": ?true', body):
            self._send_stream(order)
        else:
            self._send_json(200, wire.reply(self.server.protocol, order.script()))

    def _refuse(self, why):
        self._send_json(400, wire.error(self.server.protocol, f"the mock upstream: {why}"))

    def _send_json(self, status, reply):
        body = json.dumps(reply).encode()
        self._send_head(status, "application/json", "content-length", len(body))
        self.wfile.write(body)

    def _send_stream(self, order):
        first, *later = _writes(self.server.protocol, order)
        self._send_head(200, "text/event-stream", "transfer-encoding", "chunked")
        self.wfile.write(first)
        for chunk in later:
            time.sleep(order.gap_ms / 1000)
            self.wfile.write(chunk)

    def _send_head(self, status, content_type, *framing):
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header(*framing)
        self.end_headers()


@lru_cache(maxsize=32)
def _writes(protocol, order):
    """One HTTP chunk for each event. All up to the first token go at once, so that pacing hides no proxy's delay."""
    chunks = [b"%x\r\n%b\r\n" % (len(event), event) for event in [*wire.stream(protocol, order.script()), b""]]
    if not order.gap_ms:
        return [b"".join(chunks)]
    at_once = next(count for count, chunk in enumerate(chunks, 1) if order.word(0).encode() in chunk)
    return [b"".join(chunks[:at_once]), *chunks[at_once:]]
