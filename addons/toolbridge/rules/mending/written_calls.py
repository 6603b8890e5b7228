"""The stage that turns calls written as text into calls."""

import re
from collections.abc import Iterable

from toolbridge.model.events import Close, Delta, End, Event, Open, Stage
from toolbridge.model.json import Json
from toolbridge.model.parts import Call, Reasoning, Text
from toolbridge.model.request import Request
from toolbridge.model.tools import Tool, ToolName
from toolbridge.rules.mending.arguments import fits
from toolbridge.rules.mending.finder import CallFinder
from toolbridge.rules.mending.formats import END_OF_CALL
from toolbridge.rules.mending.markup import WrittenCall
from toolbridge.rules.mending.quotations import any_is_quoted
from toolbridge.rules.mending.record import MendLog
from toolbridge.rules.mending.syntax import write
from toolbridge.rules.mending.toolbox import Toolbox, name_for_call
from toolbridge.rules.mending.values import retyped

type _Meant = tuple[Tool, Json]  # the tool that a written call names, and its arguments with their types

_LONGEST_TAG = 100  # characters


class WrittenCalls(Stage):
    """Holds back the end of a text while it may be calls. Only the end of the reply shows whether it is.

    The calls are taken all together or not at all, since one may depend on another.
    """

    rewrites = True

    def __init__(self, request: Request, toolbox: Toolbox, log: MendLog) -> None:
        self._request = request
        self._toolbox = toolbox
        self._log = log
        self._finder: CallFinder | None = None
        self._watched: _WatchedText | None = None
        self._has_real_call = False

    def feed(self, event: Event) -> Iterable[Event]:
        watched = self._watched
        if isinstance(event, Delta):
            if watched and event.part is watched.part:
                return watched.read(event)
            return [event]
        match event:
            case Open(part=Text() as text) if not self._has_real_call:
                return self._watch(text)
            case Open(part=part) if not isinstance(part, Reasoning):
                self._has_real_call |= isinstance(part, Call)
                return [*self._leave_as_text(), event]
            case Close(part=part) if watched and part is watched.part:
                return watched.close()
            case End(stop="done") if watched:
                return [*self._take_calls(watched), event]
            case End():
                return [*self._leave_as_text(), event]
        return [event]

    def _watch(self, text: Text) -> list[Event]:
        """Go on to the next text. One finder serves them all, as a code fence may span several."""
        events = self._leave_as_text()
        self._finder = self._finder or CallFinder([name.name for name in self._toolbox.given])
        self._watched = _WatchedText(text, self._finder)
        return events

    def _leave_as_text(self) -> list[Event]:
        watched, self._watched = self._watched, None
        return watched.end_as_text() if watched else []

    def _take_calls(self, watched: "_WatchedText") -> list[Event]:
        prose, written = watched.finder.finish()
        events = watched.say(prose)
        calls = [meant for meant in map(self._meaning, written) if meant]
        are_all_sound = calls and len(calls) == len(written) and not watched.follows_broken_call()
        if not are_all_sound or self._is_quoted(written, calls):
            return events + watched.end_as_text()

        events += watched.end_before_calls()
        for source, (tool, arguments) in zip(written, calls, strict=True):
            call = Call("", name_for_call(tool, "function"), write(arguments))
            self._log.add("call", str(tool.name), source.source, call.arguments)
            events += [Open(call), Delta(call, call.arguments), Close(call)]
        return events

    def _meaning(self, written: WrittenCall) -> _Meant | None:
        """What a written call asks for, or None if it may not be run."""
        name = ToolName(written.name)
        tool = self._toolbox.find(name) or self._toolbox.find_under_debris(name)
        if tool is None or not self._toolbox.may_call(tool):
            return None
        schema = tool.schema or {}
        arguments = retyped(written.arguments, schema)
        if arguments is not written.arguments and fits(written.arguments, schema):
            arguments = written.arguments
        if written.is_bare and not fits(arguments, schema):
            return None
        return tool, arguments

    def _is_quoted(self, written: list[WrittenCall], calls: list[_Meant]) -> bool:
        return any_is_quoted(written, self._request, lambda quoted: self._meaning(quoted) in calls)


class _WatchedText:
    """One text on its way through the finder.

    It opens only when it has words, so that the white space before a call does not become a text of its own.
    """

    def __init__(self, part: Text, finder: CallFinder) -> None:
        self.part = part
        self.finder = finder
        self._space: list[str] | None = []  # what waits for the first word. None once the text is open.
        self._closing: list[Event] = []  # its Close, while that waits

    def read(self, delta: Delta) -> list[Event]:
        prose = self.finder.feed(delta.text)
        if prose is delta.text and self._space is None:
            return [delta]
        return self.say(prose)

    def say(self, prose: str) -> list[Event]:
        if self._space is None:
            return [Delta(self.part, prose)] if prose else []
        self._space.append(prose)
        return self._open() if prose.strip() else []

    def close(self) -> list[Event]:
        self._closing = [Close(self.part)]
        return [] if self.finder.is_holding else self.end_as_text()

    def follows_broken_call(self) -> bool:
        """Whether the held calls come straight after one that could not be read, on which they may depend."""
        prose = self.part.text[: len(self.part.text) - self.finder.held_length].rstrip()
        return re.search(rf"(?:{END_OF_CALL})\Z", prose[-_LONGEST_TAG:]) is not None

    def end_as_text(self) -> list[Event]:
        events = self.say(self.finder.release()) + self._open()
        closing, self._closing = self._closing, []
        return events + closing

    def end_before_calls(self) -> list[Event]:
        """End the text where the finder's calls begin."""
        markup = self.finder.release()
        if self._space is not None:
            return []
        self.part.text = self.part.text.removesuffix(markup)
        length = len(self.part.text)
        self.part.citations = tuple(
            each._replace(start=min(each.start, length), end=min(each.end, length)) for each in self.part.citations
        )
        return self._closing

    def _open(self) -> list[Event]:
        if self._space is None:
            return []
        said, self._space = "".join(self._space), None
        return [Open(self.part), Delta(self.part, said)] if said else [Open(self.part)]
