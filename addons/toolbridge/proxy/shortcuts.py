"""Faster ways through mitmproxy. The bridge behaves the same without them: `--set toolbridge_shortcuts=false`.

Each one saves at least a tenth on some row of the benchmark, and its docstring says what it relies on. Check those when
adopting a new version of mitmproxy. `tests/proxy/test_shortcuts.py` compares the two ways, byte for byte.
"""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from mitmproxy import ctx, exceptions, hooks, http
from mitmproxy.addonmanager import AddonManager, safecall, traverse
from mitmproxy.flow import Flow
from mitmproxy.net.http import http1
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.layers.http import Http1Server

from toolbridge.model.limits import MB
from toolbridge.proxy.layer import BridgeLayer
from toolbridge.proxy.live_reply import LiveReply, Steps
from toolbridge.proxy.stream import BridgeStream

# 1. Writing a token straight to the client's socket


class FastReply(LiveReply):
    """Writes a stream to a plain HTTP/1.1 client itself, in place of a trip through every layer for each piece.

    It relies on `Http1Server` doing nothing with a chunked reply but to remember its head and frame its pieces, and on
    no layer but the proxy mode's standing between the HTTP layer and the socket when there is no TLS and no tunnel.
    """

    _writer: asyncio.StreamWriter | None = None
    _head = b""  # it leaves in one write with the first piece, which always follows at once

    def _send_head(self) -> Steps:
        writer = self._plain_writer()
        if writer is None or not isinstance(self._speaker, Http1Server):
            yield from super()._send_head()
            return
        self._writer = writer
        self._head = http1.assemble_response_head(self._response)
        self._speaker.response = self._response

    def _plain_writer(self) -> asyncio.StreamWriter | None:
        """The client's socket, if the reply's chunks would reach it unchanged and nothing is queued for it."""
        response, socket = self._response, self._handler.transports.get(self._handler.client)
        is_direct = len(self._stream.context.layers) == 3
        is_unfiltered = response.stream is True and response.headers.get("transfer-encoding") == "chunked"
        is_first = self._undelivered == 1  # pieces queue up behind a head that a hook holds back
        if is_direct and is_unfiltered and is_first and socket and isinstance(socket.writer, asyncio.StreamWriter):
            return socket.writer
        return None

    def send(self, data: bytes) -> None:
        if self._writer is None or self._undelivered or self._stream.flow.error or self._writer.is_closing():
            super().send(data)
            return
        self._keep(data)
        self._writer.write(b"%b%x\r\n%b\r\n" % (self._head, len(data), data))
        self._head = b""

    def _post(self, steps: Steps) -> None:
        if self._head and self._writer:  # whatever takes the long way must not overtake it
            self._writer.write(self._head)
            self._head = b""
        super()._post(steps)


# 2. Calling hooks in place, from a list of the addons that have them


class FastStream(BridgeStream):
    """Calls a bridged flow's hooks itself, where mitmproxy would pause the stream and start a task for each.

    It relies on what `ProxyConnectionHandler.handle_hook` does: tell the addons, then wait while the flow is
    intercepted.
    """

    reply_class = FastReply

    def _handle_event(self, event: events.Event) -> Steps:
        steps, answer = super()._handle_event(event), None
        while True:
            try:
                command = steps.send(answer)
            except StopIteration:
                return
            if self._claim and isinstance(command, commands.StartHook):
                yield from _call_in_place(command, self.flow)
            else:
                answer = yield command


class FastLayer(BridgeLayer):
    stream_class = FastStream


@dataclass
class ToolbridgeWaitHook(commands.StartHook):
    """A stream waits for a task. A hook is the only way in which a layer can."""

    task: asyncio.Future[None]


type Listener = Callable[[Any], Awaitable[None] | None]

_listeners: dict[str, list[list[Listener]]] = {}  # by the name of their hook
_known_addons: list[object] = []


def _call_in_place(hook: commands.StartHook, flow: http.HTTPFlow) -> Steps:
    """Most hooks never suspend, and then neither does the stream."""

    async def call() -> None:
        await _announce(ctx.master.addons, hook.name, flow)
        await flow.wait_for_resume()

    task = asyncio.Task(call(), loop=asyncio.get_running_loop(), eager_start=True)
    if not task.done():
        yield ToolbridgeWaitHook(task)
    task.result()


async def _handle_lifecycle(addons: AddonManager, hook: hooks.Hook) -> None:
    """Stands in for mitmproxy's own, which starts a coroutine and a context manager for each of some forty addons.

    It relies on what that does: call the hook with its one argument, and then `update` if that is a flow.
    """
    [subject] = hook.args()
    await _announce(addons, hook.name, subject)


async def _announce(addons: AddonManager, name: str, subject: object) -> None:
    present = list(addons.lookup.values())
    if present != _known_addons:  # one has come, gone or been reloaded
        _known_addons[:] = present
        _listeners.clear()
    await _tell(addons, name, subject)
    if isinstance(subject, Flow):
        await _tell(addons, hooks.UpdateHook.name, [subject])


async def _tell(addons: AddonManager, name: str, argument: object) -> None:
    if name not in _listeners:
        _listeners[name] = _find_listeners(addons, name)
    for family in _listeners[name]:
        try:
            for listener in family:
                result = listener(argument)
                if result is not None and inspect.isawaitable(result):
                    await result
        except exceptions.AddonHalt:
            return
        except Exception:
            with safecall():  # which logs it as mitmproxy would
                raise


def _find_listeners(addons: AddonManager, name: str) -> list[list[Listener]]:
    """The hooks of one name, in families: an addon with its sub-addons. An exception skips the rest of its family."""
    families = []
    for addon in addons.chain:
        methods = (getattr(member, name, None) for member in traverse([addon]))
        families.append([method for method in methods if callable(method)])
    return [family for family in families if family]


# 3. Keeping bodies out of reference cycles


def _skip_type_checks(message: http.MessageData) -> None:
    """Stands in for a check that mitmproxy makes of each new message, and leaves out under `python -O`.

    That check works by raising and catching exceptions. Their tracebacks hold the message and its callers' frames in a
    reference cycle, so its body would stay in memory until the next garbage collection.
    """


# 4. Letting the allocator keep the memory that a long history needs


def _keep_free_memory() -> None:
    """Allocate and free one large block.

    This relies on glibc, which keeps up to twice as much free memory as the largest block that it has seen freed.
    With less than a request needs, each request would fault its pages in again. Elsewhere it has no effect.
    """
    bytes(8 * MB)


# Turning them on and off

_STAND_INS: dict[tuple[type, str], object] = {
    (AddonManager, "handle_lifecycle"): _handle_lifecycle,
    (http.MessageData, "__post_init__"): _skip_type_checks,
}
_STOCK = {(owner, name): getattr(owner, name, None) for owner, name in _STAND_INS}


class Shortcuts:
    """The sub-addon for the shortcuts that bear on the whole process."""

    def configure(self, updated: set[str]) -> None:
        _listeners.clear()  # the order of the scripts may have changed
        for (owner, name), method in (_STAND_INS if ctx.options.toolbridge_shortcuts else _STOCK).items():
            setattr(owner, name, method)

    def running(self) -> None:
        if ctx.options.toolbridge_shortcuts:
            _keep_free_memory()

    async def toolbridge_wait(self, task: asyncio.Future[None]) -> None:
        await asyncio.wait([task])
