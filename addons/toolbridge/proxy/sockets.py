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

    def __init__(self, clients: ConnectionHandler, upstream: UpstreamConnection, bare: bool) -> None:
        vars(self).update(vars(clients))
        # Its own count. mitmproxy's five to a host for each client would stall Codex's sub-agents.
        self.max_conns = defaultdict(clients.max_conns.default_factory)
        self.upstream = upstream
        self.bare = bare  # the client has no TLS and no tunnel, so bytes for it need no further layer

    def open(self, command: commands.OpenConnection) -> None:
        self.transports[command.connection] = ConnectionIO(asyncio.create_task(self.open_connection(command)))

    async def handle_hook(self, hook: commands.StartHook) -> None:
        with self.timeout_watchdog.disarm():
            await hooks.dispatch(hook)

    async def handle_connection(self, connection: Connection) -> None:
        io, client = self.transports[connection], self.transports.get(self.client)
        if connection is self.upstream.socket and client and isinstance(client.writer, asyncio.StreamWriter):
            Tap(self, io, client.writer.transport)
        await super().handle_connection(connection)


class Tap(asyncio.Protocol):
    """Puts itself between a socket and its stream reader."""

    def __init__(self, handler: SocketHandler, io: ConnectionIO, client: asyncio.WriteTransport) -> None:
        transport = cast(asyncio.StreamWriter, io.writer).transport
        self._stock = cast(asyncio.Protocol, transport.get_protocol())
        self._handler, self._reader, self._client = handler, io.reader, client
        transport.set_protocol(self)

    def data_received(self, data: bytes) -> None:
        handler, client, upstream = self._handler, self._client, self._handler.upstream
        # asyncio has no public way to ask whether a reader is waited on, or a lock is waited for.
        reading = getattr(self._reader, "_waiter", None)
        queued = not reading or reading.done() or getattr(handler._server_event_lock, "_waiters", True)
        if queued or client.get_write_buffer_size() or client.is_closing():
            return self._stock.data_received(data)
        event: events.Event = events.DataReceived(upstream.socket, data)
        if upstream.streaming:
            match list(upstream.outermost.handle_event(event)):
                case []:
                    return None
                case [commands.SendData() as write] if write.connection is handler.client and handler.bare:
                    return client.write(write.data)
                case rest:
                    event = Heard(upstream.socket, rest)
        asyncio.Task(handler.server_event(event), loop=asyncio.get_running_loop(), eager_start=True)  # ends at once
        return None

    def eof_received(self) -> bool | None:
        return self._stock.eof_received()

    def connection_lost(self, error: Exception | None) -> None:
        self._stock.connection_lost(error)

    def pause_writing(self) -> None:
        self._stock.pause_writing()

    def resume_writing(self) -> None:
        self._stock.resume_writing()
