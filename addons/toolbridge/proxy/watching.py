"""The sub-addon that notices an edit of the settings file.

It polls the path, and holds no handle on the file. So it follows an editor that saves by renaming, a link that is
pointed elsewhere, and a file that is deleted and comes back.
"""

import asyncio
import os
from collections.abc import Callable

from mitmproxy import ctx
from mitmproxy.addonmanager import Loader

_INTERVAL = 0.5  # seconds

type Stamp = tuple[int, ...] | None  # what changes whenever a file does. A file that cannot be found has None.


class Edits:
    """Tells from one look after another when a file has been edited, and has then been left alone."""

    def __init__(self, path: str) -> None:
        self._path = os.path.expanduser(path)
        self._reported = self._last_seen = self._stamp()

    def has_new_version(self) -> bool:
        """True once for each version, when two looks in a row have seen it. One that is being written is not."""
        stamp = self._stamp()
        has_settled = stamp == self._last_seen
        self._last_seen = stamp
        if not has_settled or stamp == self._reported:
            return False
        self._reported = stamp
        return True

    def _stamp(self) -> Stamp:
        try:
            status = os.stat(self._path)
        except (OSError, ValueError):
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class SettingsWatcher:
    def __init__(self, file_in_force: Callable[[], str | None], reread: Callable[[], None]) -> None:
        """The file in force is not the option's value while that holds a mistake, or is being typed in mitmweb."""
        self._file_in_force = file_in_force
        self._reread = reread
        self._path: str | None = None
        self._edits: Edits | None = None
        self._timer: asyncio.TimerHandle | None = None

    def load(self, loader: Loader) -> None:
        loader.add_option("toolbridge_reload", bool, True, "Read toolbridge_config again whenever it is edited.")

    def follow(self, path: str | None) -> None:
        """Watch this file from now on. At start-up this comes before the file is read, so that no edit is missed."""
        if path != self._path:
            self._path = path
            self._edits = Edits(path) if path else None

    def running(self) -> None:
        if self._timer is None:
            self._look()

    def done(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _look(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(_INTERVAL, self._look)
        self.follow(self._file_in_force())
        if ctx.options.toolbridge_reload and self._edits and self._edits.has_new_version():
            self._reread()
