"""One HTTP/2 connection through the bridge as a proxy, which is how Codex runs its sub-agents."""

import json
import socket

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection

from tests.faults.client import PATIENCE, Reply, question
from tests.support import wire

HOST = "api.vendor.test"
INTERCEPT = f'intercept = ["{HOST}"]\n'


class Multiplexed:
    def __init__(self, bridge, authority):
        tunnel = socket.create_connection(("127.0.0.1", bridge.port), PATIENCE)
        tunnel.sendall(f"CONNECT {HOST}:443 HTTP/1.1\r\nhost: {HOST}:443\r\n\r\n".encode())
        assert b" 200 " in tunnel.recv(4096)
        context = authority.client_context()
        context.set_alpn_protocols(["h2"])
        self._socket = context.wrap_socket(tunnel, server_hostname=HOST)
        self._h2 = H2Connection(H2Configuration(header_encoding="latin-1"))
        self._h2.initiate_connection()
        self._h2.increment_flow_control_window(2**30)
        self.replies = {}
        self.ended = set()
        self.unread = set()  # streams whose window is never opened again

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._socket.close()

    def send(self, protocol, model, text="Hello?", headers=None, cancel=False, **fields):
        """With `cancel`, the request's end and its reset leave in one packet."""
        stream = self._h2.get_next_available_stream_id()
        asked = question(protocol, model, text, **fields)
        target = {":method": "POST", ":scheme": "https", ":authority": HOST, ":path": wire.path_for(protocol, asked)}
        self._h2.send_headers(stream, list((target | (headers or {})).items()))
        self.replies[stream] = Reply(0, {}, b"")
        body = memoryview(json.dumps(wire.body_for(protocol, asked)).encode())
        while body:
            self.read_until(lambda: self._h2.local_flow_control_window(stream))
            size = min(self._h2.local_flow_control_window(stream), self._h2.max_outbound_frame_size)
            self._h2.send_data(stream, bytes(body[:size]), end_stream=len(body) <= size)
            body = body[size:]
        if cancel:
            self._h2.reset_stream(stream)
        self._flush()
        return stream

    def cancel(self, stream):
        self._h2.reset_stream(stream)
        self._flush()

    def receive(self, stream):
        self.read_until(lambda: stream in self.ended)
        return self.replies[stream]

    def read_until(self, condition):
        while self._flush() or not condition():
            data = self._socket.recv(65536)
            assert data, "the bridge closed the connection"
            for event in self._h2.receive_data(data):
                self._take(event)

    def _take(self, event):
        match event:
            case events.ResponseReceived(stream_id=stream, headers=headers):
                self.replies[stream].headers = dict(headers)
                self.replies[stream].status = int(dict(headers)[":status"])
            case events.DataReceived(stream_id=stream, data=data):
                self.replies[stream].body += data
                if stream not in self.unread:
                    self._h2.acknowledge_received_data(len(data), stream)
            case events.StreamEnded(stream_id=stream) | events.StreamReset(stream_id=stream):
                self.ended.add(stream)

    def _flush(self):
        self._socket.sendall(self._h2.data_to_send())
