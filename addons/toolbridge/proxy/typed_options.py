"""Changes to the routing options while the bridge runs.

mitmweb sets an option after every key that is typed, and never says that the user has finished. On the way to the
mistake `openai:gpt-5.5` lie an empty field and `openai`, both valid, and neither meant. So a change that one key could
have made waits for the typing to stop, and is given up if the text turns out to be wrong. Any other applies at once.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mitmproxy import ctx, exceptions, optmanager

from toolbridge.config.routing import Router
from toolbridge.config.settings import BadSetting
from toolbridge.proxy.state import State
from toolbridge.proxy.viewer import is_mitmweb
from toolbridge.proxy.views.text import first_difference

PAUSE = 2  # seconds without a key, after which the text counts as finished
PAUSE_WHEN_EMPTY = 10  # since people clear a field and then think, and an empty one may take all routes away
_LONGEST_HESITATION = 30  # seconds within which typing on into a mistake takes back what a pause had applied

type Values = dict[str, Any]  # by the option's name

logger = logging.getLogger("toolbridge")


@dataclass(frozen=True, slots=True)
class _Typing:
    """The text in one option's field, which differs from the option's value while it is invalid."""

    name: str
    text: str
    at: float
    before: tuple[Values, Router]  # the settings that were in force when this text was begun


class TypedOptions:
    def __init__(self, state: State, read: Callable[[Values], Router], apply: Callable[[Router], None]) -> None:
        """`read` makes settings from the options' values, or raises BadSetting. `apply` puts settings in force."""
        self.in_force: Values = {}
        self._state, self._read, self._apply = state, read, apply
        self._typing: _Typing | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._expected: Values | None = None  # of a change that only puts the options back
        self._accepted: Values = {}  # what mitmproxy goes back to when a change is rejected

    def start(self, values: Values) -> None:
        """Take the values that the bridge starts with, or raise BadSetting."""
        self.in_force = self._accepted = values
        self._apply(self._read(values))

    def changed(self, values: Values, updated: set[str]) -> None:
        """Take new values, or raise OptionsError with the reason."""
        expected, self._expected = self._expected, None
        if values == expected:
            self._accepted = values
            return
        if self._timer:
            self._timer.cancel()
        typing = self._typing = self._as_typing(values, updated)
        try:
            router = self._read(values)
        except BadSetting as problem:
            self._reject(problem, updated)
            raise exceptions.OptionsError(f"toolbridge: {problem}") from None
        self._accepted = values
        if typing:
            pause = PAUSE if typing.text else PAUSE_WHEN_EMPTY
            self._timer = asyncio.get_running_loop().call_later(pause, self._put_in_force, values, router)
        else:
            self._put_in_force(values, router)

    def _as_typing(self, values: Values, updated: set[str]) -> _Typing | None:
        """The change as a key typed into mitmweb's Options, if it could be one."""
        if len(updated) != 1 or not is_mitmweb():
            return None
        [name] = updated
        text, now = str(values[name] or ""), time.monotonic()
        last = self._typing if self._typing and self._typing.name == name else None
        shown = [str(self._accepted[name] or "")]  # what the field may have held before this key
        if last:
            shown.append(last.text)
        if not any(_is_one_key(old, text) for old in shown):
            return None
        if last and text.startswith(last.text) and now - last.at < _LONGEST_HESITATION:
            return _Typing(name, text, now, last.before)
        return _Typing(name, text, now, (self.in_force, self._state.router))

    def _put_in_force(self, values: Values, router: Router) -> None:
        self.in_force = values
        self._apply(router)

    def _reject(self, problem: BadSetting, names: set[str]) -> None:
        self._expected = self._accepted
        if self._typing and self._typing.before[0] != self.in_force:
            self._put_in_force(*self._typing.before)
        loop = asyncio.get_running_loop()
        loop.call_soon(_show_beside_fields, problem, names)  # after mitmproxy has put the options back
        self._timer = loop.call_later(PAUSE, self._give_up, problem, names)

    def _give_up(self, problem: BadSetting, names: set[str]) -> None:
        """Say why the text was not taken, and make the options show what is in force, and not a prefix of it."""
        log_kept(problem)
        if self._accepted != self.in_force:
            self._expected = self.in_force
            ctx.options.update(**self.in_force)
            _show_beside_fields(problem, names)


def log_kept(problem: BadSetting) -> None:
    for mistake in problem.mistakes:
        logger.warning(f"toolbridge: the old settings stay. {mistake}")


def _show_beside_fields(problem: BadSetting, names: set[str]) -> None:
    """Send the page a rejection's reason. It shows an option's `error` until its next change, but mitmweb sets none."""
    if not is_mitmweb():
        return
    from mitmproxy.tools.web.app import ClientConnection  # slow to import

    reason = f"The old settings stay. {problem}"
    options = optmanager.dump_dicts(ctx.options, names)
    ClientConnection.broadcast(
        type="options/update", payload={name: options[name] | {"error": reason} for name in names}
    )


def _is_one_key(old: str, new: str) -> bool:
    """Whether one key makes `new` of `old`. It may delete a selection, or type one character in its place."""
    same_start = first_difference(old, new)
    same_end = first_difference(old[same_start:][::-1], new[same_start:][::-1])
    return old != new and len(new) - same_start - same_end <= 1
