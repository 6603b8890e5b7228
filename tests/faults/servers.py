"""Servers that work below HTTP, and answers that stop half-way."""

import select
import socket
import threading
import time
from collections import deque
from contextlib import suppress
from http.client import parse_headers
from socketserver import StreamRequestHandler, ThreadingTCPServer
from types import SimpleNamespace
from urllib.parse import urlsplit

from tests.support import wire
from tests.support.script import Text
from tests.support.upstream import Close, Pause, Response

OPENING = "First words."  # exactly one fragment of a scripted stream
FAR = "far.test"
WHOLE = f"{OPENING} And then the rest."
CHUNKED = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"


def halves(protocol, text=WHOLE):
    """The events of a stream up to and including `OPENING`, and those after it."""
    events = wire.stream(protocol, [Text(text)])
    cut = next(index for index, event in enumerate(events) if OPENING.encode() in event) + 1
    return events[:cut], events[cut:]


def interrupted(*steps, text=WHOLE):
    """An answer with `steps` after its first words."""

    def answer(request):
        before, after = halves(request.protocol, text)
        return Response([*before, *steps, *after])

    return answer


def chunked(pieces, end=b"0\r\n\r\n"):
    return b"".join(b"%x\r\n%b\r\n" % (len(piece), piece) for piece in pieces) + end


class _Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, handler, listening=True):
        super().__init__(("127.0.0.1", 0), handler, bind_and_activate=False)
        self.server_bind()
        self.port = self.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.base_url = f"{self.url}/v1"
        self._listening = False
        if listening:
            self.listen()

    def listen(self):
        """Until then its port is taken, and refuses connections."""
        self.server_activate()
        self._listening = True
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        if self._listening:
            self.shutdown()
        self.server_close()


class Early(list):
    """Writes that do not wait for the request's body, which is then read and thrown away."""


class RawUpstream(_Server):
    """Each answer is an iterable of writes, HTTP's own framing included. `Close()` among them hangs up."""

    def __init__(self, listening=True, tls=None):
        self.tls = tls
        self.answers = deque()
        self.peers = []  # the port that each request came from
        self.closed = set()  # those that have hung up
        super().__init__(_Raw, listening)
        if tls:
            self.base_url = self.base_url.replace("http", "https")

    def get_request(self):
        connection, peer = super().get_request()
        if self.tls:
            connection = self.tls.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
        return connection, peer


class _Raw(StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):
            while self.rfile.readline():
                length, answer = int(parse_headers(self.rfile)["content-length"]), self.server.answers.popleft()
                unread = length if isinstance(answer, Early) else 0
                self.rfile.read(length - unread)
                self.server.peers.append(self.client_address[1])
                for write in answer:
                    if isinstance(write, Close):
                        if self.server.tls:  # its close_notify, with no wait for the answer
                            self.connection.setblocking(False)
                            self.connection.unwrap()
                        return
                    if isinstance(write, Pause):
                        time.sleep(write.until)
                    else:
                        self.wfile.write(write)
                self.rfile.read(unread)
        self.server.closed.add(self.client_address[1])


def far_away(server):
    """`server` under a name that only a `Proxy` can reach. Loopback itself never goes through a proxy."""
    base_url = server.base_url.replace("127.0.0.1", FAR)
    return SimpleNamespace(base_url=base_url, url=base_url.removesuffix("/v1"))


class Proxy(_Server):
    """A company's proxy. It takes any host for this machine, reaches the ports in `allowed`, and refuses the rest."""

    def __init__(self, *allowed):
        self.allowed = allowed
        self.tunnels = []  # the target and the headers of each CONNECT, or of the first plain request on a connection
        super().__init__(_Tunnel)


class _Tunnel(StreamRequestHandler):
    def handle(self):
        method, target, _ = self.rfile.readline().decode().split()
        self.server.tunnels.append((target, headers := parse_headers(self.rfile)))
        port = urlsplit(f"//{target}" if method == "CONNECT" else target).port
        if port not in self.server.allowed:
            self.wfile.write(b"HTTP/1.1 403 Forbidden\r\ncontent-length: 0\r\n\r\n")
            return
        with socket.create_connection(("127.0.0.1", port)) as far, suppress(OSError):
            if method == "CONNECT":
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:  # one request, without the proxy's own login
                lines = [f"{name}: {value}" for name, value in headers.items() if name.lower() != "proxy-authorization"]
                head = "\r\n".join([f"{method} {urlsplit(target).path} HTTP/1.1", *lines, "connection: close", "", ""])
                far.sendall(head.encode() + self.rfile.read(int(headers["content-length"])))
            other = {far: self.connection, self.connection: far}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                if method != "CONNECT" and ready is self.connection:
                    return
                other[ready].sendall(data)
