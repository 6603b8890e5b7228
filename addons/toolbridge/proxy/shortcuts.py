"""Faster ways through mitmproxy. The bridge behaves the same without them: `--set toolbridge_shortcuts=false`.

Each one saves at least a tenth on some row of the benchmark, and its docstring says what it relies on. Check those when
adopting a new version of mitmproxy. `tests/proxy/test_shortcuts.py` compares the two ways, byte for byte.
"""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from copy import copy
from dataclasses import dataclass
from typing import Any

from mitmproxy import ctx, exceptions, hooks, http
from mitmproxy.addonmanager import safecall, traverse
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.layers.http import Http1Server, RequestHeaders

from toolbridge.exchange.commands import Respond
from toolbridge.exchange.report import keep
from toolbridge.model.limits import MB
from toolbridge.proxy.http_objects import response_fields
from toolbridge.proxy.layer import BridgeLayer
from toolbridge.proxy.live_reply import LiveReply, Steps
from toolbridge.proxy.stream import BridgeStream

# 1. Writing a token straight to the client's socket


class FastReply(LiveReply):
    """Writes a stream's chunks to a plain HTTP/1.1 client itself, in place of a trip through every layer for each.

    It relies on `Http1Server` doing nothing with a piece of a chunked body but to frame it, and on no layer but the
    proxy mode's standing between the HTTP layer and the socket when there is no TLS and no tunnel.
    """

    _writer: asyncio.StreamWriter | None = None

    def _respond(self, head: Respond) -> Steps:
        yield from super()._respond(head)
        response, socket = self._response, self._handler.transports.get(self._handler.client)
        is_plain = isinstance(self._speaker, Http1Server) and len(self._stream.context.layers) == 3
        is_unfiltered = response.stream is True and response.headers.get("transfer-encoding") == "chunked"
        if is_plain and is_unfiltered and socket and isinstance(socket.writer, asyncio.StreamWriter):
            self._writer = socket.writer

    def send(self, data: bytes) -> None:
        if self._writer is None or self._undelivered or self._stream.flow.error or self._writer.is_closing():
            super().send(data)
            return
        if self.kept is not None:
            keep(self.kept, data)
        self._writer.write(b"%x\r\n%b\r\n" % (len(data), data))

    def _new_response(self, head: Respond, request: http.Request) -> http.Response:
        response = _copy_of(_ANY_RESPONSE)
        vars(response.data).update(response_fields(head, request))
        return response


# 2. Calling a bridged flow's hooks in place


class FastStream(BridgeStream):
    """Calls the addons' hooks itself, in the same order as mitmproxy.

    mitmproxy starts a task for each hook, and then a coroutine and a context manager for each of some forty addons.
    This relies on what `AddonManager.handle_lifecycle` and `ProxyConnectionHandler.handle_hook` do: call the hook,
    then `update`, then wait while the flow is intercepted.
    """

    reply_class = FastReply

    def _handle_event(self, event: events.Event) -> Steps:
        if isinstance(event, RequestHeaders) and event.request.method == "POST":
            event.request = _copy_of(event.request)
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

_listeners: dict[str, list[Listener]] = {}  # by the name of their hook
_known_addons: list[object] = []


def _call_in_place(hook: commands.StartHook, flow: http.HTTPFlow) -> Steps:
    """Most hooks never suspend, and then neither does the stream."""
    task = asyncio.Task(_dispatch(hook.name, flow), loop=asyncio.get_running_loop(), eager_start=True)
    if not task.done():
        yield ToolbridgeWaitHook(task)
    task.result()


async def _dispatch(name: str, flow: http.HTTPFlow) -> None:
    addons = list(ctx.master.addons.lookup.values())
    if addons != _known_addons:  # one has come, gone or been reloaded
        _known_addons[:] = addons
        _listeners.clear()
    await _tell(name, flow)
    await _tell(hooks.UpdateHook.name, [flow])
    await flow.wait_for_resume()


async def _tell(name: str, argument: object) -> None:
    if name not in _listeners:
        methods = (getattr(addon, name, None) for addon in traverse(ctx.master.addons.chain))
        _listeners[name] = [method for method in methods if callable(method)]
    for listener in _listeners[name]:
        try:
            result = listener(argument)
            if result is not None and inspect.isawaitable(result):
                await result
        except exceptions.AddonHalt:
            return
        except Exception:
            with safecall():  # which logs it as mitmproxy would
                raise


# 3. Keeping bodies out of reference cycles


def _copy_of[M: http.Message](message: M) -> M:
    """A shallow copy that no constructor made.

    mitmproxy's constructors check types by raising and catching exceptions. Their tracebacks hold the message and its
    callers' frames in a reference cycle, so its body would stay in memory until the next garbage collection. This
    relies on a message keeping all of its fields in `data`, a plain dataclass.
    """
    copied = object.__new__(type(message))
    copied.data = copy(message.data)
    return copied


_ANY_RESPONSE = http.Response.make()


# 4. Letting the allocator keep the memory that a long history needs


class Shortcuts:
    """The sub-addon for what the shortcuts need of the whole process."""

    def running(self) -> None:
        """Allocate and free one large block.

        This relies on glibc, which keeps up to twice as much free memory as the largest block that it has seen freed.
        With less than a request needs, each request would fault its pages in again. Elsewhere it has no effect.
        """
        if ctx.options.toolbridge_shortcuts:
            bytes(8 * MB)

    async def toolbridge_wait(self, task: asyncio.Future[None]) -> None:
        await asyncio.wait([task])
