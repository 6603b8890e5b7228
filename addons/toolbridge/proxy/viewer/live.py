"""Keeps what is on the screen true while a flow runs, and after it is replayed, resumed or reverted.

mitmweb does not say which flow is open, but it asks for that flow's view. So whenever a view is made, the flow is
noted as open. When there is something new, the note is dropped and the page is made to ask again. That goes on for as
long as the tab is open, and a flow that nobody has open costs nothing.
"""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from mitmproxy import command, ctx, exceptions, http
from mitmproxy.addons.view import View
from mitmproxy.flow import Flow

from toolbridge.proxy import record
from toolbridge.proxy.running import RunningFlow, RunningFlows
from toolbridge.proxy.viewer import is_mitmweb

INTERVAL = 0.25  # seconds between looks at the running flows
_REST = 150  # a view rests for this many times the CPU time that it took, since every request waits for it
_LONGEST_REST = 4  # seconds
# Seconds of CPU time in which mitmweb tells the page of a change, and answers its request for the view.
_SERVING = 0.003


@dataclass(frozen=True, slots=True)
class _OpenTab:
    report: object  # the one that it shows. Each change to a flow's report makes a new object.
    is_running: bool
    due_at: float


class Live:
    def __init__(self, running: RunningFlows) -> None:
        self._running = running
        self._open: WeakKeyDictionary[Flow, _OpenTab] = WeakKeyDictionary()
        self._timer: asyncio.TimerHandle | None = None

    @property
    def _flow_list(self) -> View:
        flow_list: View = ctx.master.addons.get("view")
        return flow_list

    def running(self) -> None:
        if self._flow_list is not None:
            self._running.watch(self._set_timer)
            self._flow_list.sig_view_update.connect(self._flow_changed)

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        """Give a stream an empty body. With none, mitmweb says "Content is missing" and asks no view."""
        if flow.response and flow.response.raw_content is None and self._running.get(flow):
            flow.response.data.content = b""

    @command.command("toolbridge.stop")  # type: ignore[untyped-decorator]
    def stop(self, number: int) -> None:
        """Stop the flow whose comment says "running" and this number. It stays in the list."""
        for running in self._running:
            if running.number == number and running.flow.killable:
                running.flow.kill()
                self._refresh(running)
                return
        raise exceptions.CommandError(f'No flow is running as {number}. Look for "running" in the Comment column.')

    # Open tabs

    @contextmanager
    def showing(self, flow: http.HTTPFlow) -> Iterator[None]:
        """Bring a flow up to date for a view that is about to be made, and then note that it is open."""
        running = self._running.get(flow)
        if running and time.monotonic() - (running.refreshed_at or 0) > INTERVAL:
            is_news = running.has_stale_row
            running.refresh()
            if is_news:
                asyncio.get_running_loop().call_soon(self._flow_list.update, [flow])
        cpu_before = time.process_time()
        yield
        cost = time.process_time() - cpu_before + _SERVING + (running.refresh_cost if running else 0)
        due_at = time.monotonic() + min(cost * _REST, _LONGEST_REST)
        self._open[flow] = _OpenTab(flow.metadata.get(record.KEY), running is not None, due_at)

    def _flow_changed(self, flow: Flow) -> None:
        tab = self._open.get(flow)
        if tab is None or not isinstance(flow, http.HTTPFlow):
            return
        has_ended = tab.is_running and self._running.get(flow) is None
        if has_ended or tab.report is not flow.metadata.get(record.KEY):
            del self._open[flow]
            asyncio.get_running_loop().call_soon(self._redraw, flow)

    def _redraw(self, flow: http.HTTPFlow) -> None:
        """Make mitmweb ask for a flow's view again.

        The page asks only when the hash of a body changes, and a request's body stays the same while its upstream side
        moves on. So the page is told of bodies with the time added. Nothing else runs while they are changed, and no
        addon's hook is called. Telling it of the real ones makes it ask once more, so that waits until the flow's end.
        """
        if not is_mitmweb():
            self._flow_list.update([flow])
            return
        bodies = [(message, message.raw_content) for message in (flow.request, flow.response) if message]
        try:
            for message, body in bodies:
                message.data.content = (body or b"") + b"%d" % time.monotonic_ns()
            self._flow_list.update([flow])
        finally:
            for message, body in bodies:
                message.data.content = body
        if self._running.get(flow) is None:
            self._flow_list.update([flow])

    # Running flows

    def _set_timer(self) -> None:
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(INTERVAL, self._look)

    def _look(self) -> None:
        self._timer = None
        for running in self._running:
            self._set_timer()
            if running.has_stale_row or self._is_due(running.flow):
                self._refresh(running)

    def _is_due(self, flow: http.HTTPFlow) -> bool:
        """Whether the flow is open, and its view has rested. The console reuses views, but it has a focus to go by."""
        tab = self._open.get(flow)
        if tab:
            return time.monotonic() >= tab.due_at
        return not is_mitmweb() and self._flow_list.focus.flow is flow

    def _refresh(self, running: RunningFlow) -> None:
        running.refresh()
        if self._open.pop(running.flow, None):
            self._redraw(running.flow)
        else:
            self._flow_list.update([running.flow])
