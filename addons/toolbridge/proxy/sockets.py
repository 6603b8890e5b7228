"""The sockets that the bridge itself opens, and a short way from them to the client.

mitmproxy gives each read a turn of the event loop, two locks and a walk through every layer: a fifth of the cost of a
token. No other addon has a part in these sockets, so a read is handled where it arrives. Whenever anything is queued or
the client is slow, the read takes mitmproxy's way, which keeps the order and holds the upstream back.
"""

import asyncio
from collections import defaultdict
from typing import cast

from mitmproxy.connection import Connection
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.mode_servers import ProxyConnectionHandler
from mitmproxy.proxy.server import ConnectionHandler, ConnectionIO

from toolbridge.proxy import hooks
from toolbridge.proxy.upstream import Heard, UpstreamConnection


class SocketHandler(ProxyConnectionHandler):
    """Runs one upstream socket. It shares the layers and sockets of the client's handler, which it leaves as it is."""

    def __init__(self, client_handler: ConnectionHandler, upstream: UpstreamConnection, bare: bool) -> None:
        vars(self).update(vars(client_handler))
        # Its own count. mitmproxy's five to a host for each client would stall Codex's sub-agents.
        self.max_conns = defaultdict(client_handler.max_conns.default_factory)
        self.upstream = upstream
        self.bare = bare  # the client has no TLS and no tunnel, so bytes for it need no further layer

    def open(self, command: commands.OpenConnection) -> None:
        self.transports[command.connection] = ConnectionIO(asyncio.create_task(self.open_connection(command)))

    async def handle_hook(self, hook: commands.StartHook) -> None:
        with self.timeout_watchdog.disarm():
            await hooks.dispatch(hook)

    async def handle_connection(self, connection: Connection) -> None:
        io, client = self.transports[connection], self.transports.get(self.client)
        if connection is not self.upstream.socket:  # an unbridged request's, which began in this handler's turn
            return await super().handle_connection(connection)
        transport = cast(asyncio.StreamWriter, io.writer).transport
        if client and isinstance(client.writer, asyncio.StreamWriter):
            transport.set_protocol(Tap(self, io, transport.get_protocol(), client.writer.transport))
        try:
            await super().handle_connection(connection)
        finally:  # mitmproxy skips this if the socket is closed while it waits for the layers
            transport.close()
            self.transports.pop(connection, None)


class Tap(asyncio.Protocol):
    """Stands between a socket and the stream reader that mitmproxy gave it."""

    def __init__(
        self, handler: SocketHandler, io: ConnectionIO, stock: asyncio.BaseProtocol, client: asyncio.WriteTransport
    ) -> None:
        self._handler, self._reader, self._client = handler, io.reader, client
        self._stock = cast(asyncio.Protocol, stock)

    def data_received(self, data: bytes) -> None:
        if not self._is_clear():
            self._stock.data_received(data)
        elif event := self._hear(data):
            asyncio.Task(self._handler.server_event(event), loop=asyncio.get_running_loop(), eager_start=True)

    def _is_clear(self) -> bool:
        """Nothing waits in the reader, for the layers or for the client. asyncio keeps the first two private."""
        reading = getattr(self._reader, "_waiter", None)
        if not reading or reading.done() or getattr(self._handler._server_event_lock, "_waiters", True):
            return False
        return not (self._client.get_write_buffer_size() or self._client.is_closing())

    def _hear(self, data: bytes) -> events.Event | None:
        """What is left for the client's layers. Most reads of a stream come to one write, and leave nothing."""
        handler, upstream = self._handler, self._handler.upstream
        event = events.DataReceived(upstream.socket, data)
        if not upstream.streaming:
            return event
        rest = list(upstream.entrance.handle_event(event))
        write = rest[0] if len(rest) == 1 and handler.bare else None
        if type(write) is commands.SendData and write.connection is handler.client:
            self._client.write(write.data)
            return None
        return Heard(upstream.socket, rest) if rest else None

    def eof_received(self) -> bool | None:
        return self._stock.eof_received()

    def connection_lost(self, error: Exception | None) -> None:
        self._stock.connection_lost(error)

    def pause_writing(self) -> None:
        self._stock.pause_writing()

    def resume_writing(self) -> None:
        self._stock.resume_writing()
