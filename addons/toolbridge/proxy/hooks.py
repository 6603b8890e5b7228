"""Calling the addons' hooks for a bridged flow, and for its upstream's connection.

Every addon gets the calls that mitmproxy would make, in the same order. But mitmproxy's own dispatch, a task and then
a coroutine and a context manager for each of some forty addons, would be a third of the wait for a first token.
"""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from mitmproxy import ctx, exceptions, flow, hooks
from mitmproxy.addonmanager import safecall, traverse
from mitmproxy.proxy import commands, layer

WATCH_INTERVAL = 0.5  # seconds between looks at a flow that someone may have killed

type Listener = Callable[[Any], Awaitable[None] | None]

_found: dict[str, tuple[list[object], list[Listener]]] = {}


@dataclass
class ToolbridgeWaitHook(commands.StartHook):
    """A request waits for a task. A hook is the only way in which a layer can."""

    task: asyncio.Future[None]


class Waiter:
    async def toolbridge_wait(self, task: asyncio.Future[None]) -> None:
        await asyncio.wait([task])


def call(hook: commands.StartHook) -> layer.CommandGenerator[None]:
    """Most hooks never suspend, and then neither does the layer."""
    task = asyncio.Task(dispatch(hook), loop=asyncio.get_running_loop(), eager_start=True)
    if not task.done():
        yield ToolbridgeWaitHook(task)
    task.result()


async def dispatch(hook: commands.StartHook) -> None:
    about = hook.flow if hasattr(hook, "flow") else hook.args()[0]
    registered = list(ctx.master.addons.lookup.values())
    await _tell(_listeners(hook.name, registered), about)
    if isinstance(about, flow.Flow):
        await _tell(_listeners(hooks.UpdateHook.name, registered), [about])
        while about.intercepted:  # aborting it in mitmweb clears that, and resumes nothing
            with suppress(TimeoutError):
                await asyncio.wait_for(about.wait_for_resume(), WATCH_INTERVAL)


async def _tell(listeners: list[Listener], argument: object) -> None:
    for listener in listeners:
        try:
            result = listener(argument)
            if result is not None and inspect.isawaitable(result):
                await result
        except exceptions.AddonHalt:
            return
        except Exception:
            with safecall():  # which logs it as mitmproxy would
                raise


def _listeners(event: str, registered: list[object]) -> list[Listener]:
    """Found again whenever an addon has come, gone or been reloaded."""
    if event not in _found or _found[event][0] != registered:
        addons = traverse(ctx.master.addons.chain)
        _found[event] = registered, [found for addon in addons if callable(found := getattr(addon, event, None))]
    return _found[event][1]
