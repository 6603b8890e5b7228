"""A loopback relay that makes a server seem far away.

Bytes arrive half a round trip after they were sent, however many are on their way. TLS passes through, so its
handshake pays for its own round trips. TCP's handshake is answered at once by the kernel, so the relay charges for it
by holding a new connection for one round trip. Bandwidth, loss and TCP's slow start are not modelled.
"""

import asyncio
import socket
import threading
from contextlib import closing, contextmanager, suppress

ROUND_TRIP_S = 0.1


@contextmanager
def distant(server_port):
    """Yields a port that leads to `server_port`, a round trip away."""
    loop, stop = asyncio.new_event_loop(), asyncio.Event()
    listener = socket.create_server(("127.0.0.1", 0))

    def run():
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(_serve(listener, server_port, stop))

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield listener.getsockname()[1]
    finally:
        loop.call_soon_threadsafe(stop.set)
        thread.join()


async def _serve(listener, server_port, stop):
    async def connect(from_client, to_client):
        # Without this, asyncio leaves Nagle's algorithm on for a listener that it did not make.
        to_client.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with closing(to_client), suppress(asyncio.CancelledError):
            await asyncio.sleep(ROUND_TRIP_S)
            from_server, to_server = await asyncio.open_connection("127.0.0.1", server_port)
            with closing(to_server):
                await asyncio.gather(_carry(from_client, to_server), _carry(from_server, to_client))

    with closing(await asyncio.start_server(connect, sock=listener)):
        await stop.wait()


async def _carry(reader, writer):
    """Pass on each read, and then the end of the stream, half a round trip late."""
    loop = asyncio.get_running_loop()
    with suppress(OSError):
        while data := await reader.read(1 << 20):
            loop.call_later(ROUND_TRIP_S / 2, _deliver, writer, data)
    await asyncio.sleep(ROUND_TRIP_S / 2)
    writer.close()


def _deliver(writer, data):
    if not writer.is_closing():
        writer.write(data)
