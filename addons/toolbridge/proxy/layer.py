"""One client connection: its streams, its upstream connections, and the timer that they share."""

import time
from collections.abc import Iterator
from itertools import count
from math import inf

from mitmproxy.connection import Connection
from mitmproxy.proxy import commands, events, layer
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layers.http import GetHttpConnection, Http1Server, HttpLayer, HTTPMode, HttpStream
from mitmproxy.proxy.server import ConnectionHandler

from toolbridge.proxy.claims import is_stranger
from toolbridge.proxy.http1 import FromClient
from toolbridge.proxy.http_objects import clone
from toolbridge.proxy.sockets import SocketHandler
from toolbridge.proxy.state import State
from toolbridge.proxy.stream import BridgeStream
from toolbridge.proxy.upstream import SMALL_WRITE, Crash, Dial, Heard, SendCall, UpstreamConnection


class Tick(commands.RequestWakeup):
    """A wake-up cannot be cancelled, so one serves all the requests of a connection."""

    def __init__(self, delay: float, owner: HttpLayer) -> None:
        super().__init__(delay)
        self.owner = owner  # inside a CONNECT tunnel it passes through another BridgeLayer


class BridgeLayer(HttpLayer):
    def __init__(
        self, context: Context, mode: HTTPMode, state: State, handler: ConnectionHandler | None = None
    ) -> None:
        """With no `handler`, as in a replay, its upstream sockets are left to mitmproxy."""
        super().__init__(context, mode)
        self.handler = handler
        self.bridge = state
        self.stranger = is_stranger(context.client)
        self.active: set[HttpStream] = set()
        self.call_ids: Iterator[int] = count(-1, -1)  # the stream ids of upstream requests. A client's are positive.
        self._upstreams: dict[Connection, UpstreamConnection] = {}  # by socket
        self._opening: dict[Connection, SocketHandler] = {}
        self._tick: Tick | None = None
        self._tick_at = inf

    @property
    def client_layer(self) -> layer.Layer:
        return self.connections[self.context.client]

    def handle_event(self, event: events.Event) -> layer.CommandGenerator[None]:
        if type(event) is events.DataReceived and self._collect(event):
            return
        for command in _joining_writes(super().handle_event(event), self.context.client):
            if type(command) is commands.OpenConnection and command.connection in self._opening:
                self._opening.pop(command.connection).open(command)
            else:
                yield command

    def _collect(self, event: events.DataReceived) -> bool:
        if not isinstance(child := self.connections.get(event.connection), Http1Server):
            return False
        stream = self.streams.get(child.stream_id)
        return isinstance(stream, BridgeStream) and stream.collect(child, event.data)

    def make_stream(self, stream_id: int) -> layer.CommandGenerator[None]:
        stream = self.streams[stream_id] = BridgeStream(_fork(self.context), stream_id, self)
        yield from self.event_to_child(stream, events.Start())

    def _handle_event(self, event: events.Event) -> layer.CommandGenerator[None]:
        if type(event) is events.Start and self._speaks_http1():
            client = self.connections.setdefault(self.context.client, FromClient(_fork(self.context)))
            return self.event_to_child(client, event)
        if isinstance(event, events.Wakeup) and isinstance(event.command, Tick) and event.command.owner is self:
            return self._wake(event)
        if type(event) is Heard and (upstream := self._upstreams.get(event.connection)):
            return self.event_to_child(upstream, event)
        return super()._handle_event(event)  # type: ignore[no-any-return]

    def _speaks_http1(self) -> bool:
        """Upstream mode has more to do at the start, and is left to mitmproxy."""
        return self.context.client.alpn in (None, b"", b"http/1.1") and self.mode is not HTTPMode.upstream

    def wake_by(self, deadline: float) -> layer.CommandGenerator[None]:
        now = time.monotonic()
        deadline = min(deadline, now + self.bridge.longest_sleep)
        if deadline < self._tick_at:
            self._tick_at, self._tick = deadline, Tick(max(0, deadline - now), self)
            yield self._tick

    async def wake_now(self) -> None:
        """Outer layers route only the wake-ups that they know of, so the pending one is delivered early."""
        if self.active and self._tick and self.handler:
            await self.handler.server_event(events.Wakeup(self._tick))

    def _wake(self, event: events.Wakeup) -> layer.CommandGenerator[None]:
        self.command_sources.pop(event.command, None)
        if event.command is not self._tick:
            return
        self._tick, self._tick_at = None, inf
        for connection in self._upstreams.values():
            if connection.call is None and connection.socket.connected and not connection.idle:
                yield commands.CloseConnection(connection.socket)  # its reply is over, and its HTTP body never ended
        for stream in list(self.active):
            yield from self.event_to_child(stream, event)

    def get_connection(self, event: GetHttpConnection, *, reuse: bool = True) -> layer.CommandGenerator[None]:
        if isinstance(event, Dial):
            return self._dial(event)
        ours = any(event.connection_spec_matches(connection.conn) for connection in self._upstreams.values())
        return super().get_connection(event, reuse=reuse and not ours)

    def _dial(self, call: Dial) -> layer.CommandGenerator[None]:
        try:
            yield from self._connect(call)
        except Exception as bug:
            yield from self.event_to_child(self.streams[call.stream_id], Crash(call.stream_id, bug))

    def _connect(self, call: Dial) -> layer.CommandGenerator[None]:
        for gone in [connection for connection in self._upstreams.values() if connection.gone]:
            del self._upstreams[gone.socket]
            self.connections.pop(gone.conn, None)
            self.connections.pop(gone.socket, None)
        reusable = (each for each in self._upstreams.values() if each.idle and call.connection_spec_matches(each.conn))
        connection = next(reusable, None) if call.may_reuse else None
        call.reused = connection is not None
        call.connection = connection = connection or self._new_connection(call)
        connection.call = call
        yield from self.event_to_child(connection.entrance, SendCall() if call.reused else events.Start())

    def _new_connection(self, call: Dial) -> UpstreamConnection:
        connection = UpstreamConnection.stack(call, _fork(self.context), self.handler)
        self.connections[connection.conn], self._upstreams[connection.socket] = connection.entrance, connection
        # Inside a CONNECT tunnel there are two HTTP layers, and both must learn of a socket. So the outer one opens it.
        outer = next(each for each in self.context.layers if isinstance(each, HttpLayer))
        if self.handler and isinstance(outer, BridgeLayer):
            bare = self.context.layers[1] is self  # directly under the proxy mode's layer
            outer._opening[connection.socket] = SocketHandler(self.handler, connection, bare)
        return connection


def _joining_writes(steps: layer.CommandGenerator[None], client: Connection) -> Iterator[commands.Command]:
    """Headers, a small body and its end leave as one packet, and wake the client once."""
    held: commands.SendData | None = None
    for command in steps:
        write = command if type(command) is commands.SendData and command.connection is client else None
        if held and write and len(held.data) + len(write.data) < SMALL_WRITE:
            held.data += write.data
            continue
        if held:
            yield held
        if not (held := write):
            yield command
    if held:
        yield held


def _fork(context: Context) -> Context:
    """`Context.fork` makes a whole server connection, only to throw it away."""
    forked = clone(context)
    forked.layers = context.layers.copy()
    return forked
