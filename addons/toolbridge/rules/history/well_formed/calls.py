"""Every call has arguments that parse and a result, and every result has a call."""

from toolbridge.model.json import as_object, dumps
from toolbridge.model.parts import Call, Media, Opaque, Part, Result, Text
from toolbridge.model.request import Request, Turn

NO_RESULT = "[No result was given for this call, so it may not have run.]"


def pair_in_order(request: Request) -> None:
    """Give each call a result in the turn directly after it. A result with no call becomes text."""
    request.turns = _OrderedHistory(request).arrange()


class _OrderedHistory:
    """A history in which each assistant turn with calls is followed by a slot: a user turn that takes their results.

    A call that still has no result when the assistant next speaks gets a stand-in. That is what the model saw when it
    spoke, so a result that comes later still stays where it is, as text.
    """

    def __init__(self, request: Request) -> None:
        self._request = request
        self._turns: list[Turn] = []
        self._waiting: dict[str, tuple[Call, Turn]] = {}  # each call with no result yet and its slot, by the call's id
        self._others: list[tuple[Turn, list[Part]]] = []  # what a slot holds after its results
        self._called: set[str] = set()
        self._left_alone: set[str] = set()  # calls whose results a peer takes wherever they stand

    def arrange(self) -> list[Turn]:
        role_before = None
        for turn in self._request.turns:
            if turn.role != "assistant":
                self._add_other_turn(turn)
            else:
                if self._waiting and role_before != "assistant":
                    self._give_up_waiting()
                self._add_assistant_turn(turn)
            role_before = turn.role
        self._give_up_waiting()
        for slot, parts in self._others:
            slot.parts += parts
        return self._turns

    def _add_assistant_turn(self, turn: Turn) -> None:
        self._turns.append(turn)
        slot = None
        for index, part in enumerate(turn.parts):
            if isinstance(part, Call):
                if slot is None:
                    slot = Turn("user", [])
                    self._turns.append(slot)
                self._waiting[part.id] = (part, slot)
                self._called.add(part.id)
            elif isinstance(part, Opaque):
                self._left_alone.update(_calls_within(part))
            elif isinstance(part, Result):
                texts = [each.text for each in self._as_text(part) if isinstance(each, Text)]
                turn.parts[index] = Text("\n\n".join(texts))

    def _add_other_turn(self, turn: Turn) -> None:
        """Move a turn's results to their slots. The rest joins them if their slot is the latest turn."""
        rest: list[Part] = []
        slot = None
        for part in turn.parts:
            if isinstance(part, Call):
                rest.append(_call_as_text(part))
            elif not isinstance(part, Result):
                rest.append(part)
            elif part.call_id in self._waiting:
                call, slot = self._waiting.pop(part.call_id)
                part.tool, part.kind = call.tool, call.tool.kind
                slot.parts.append(part)
                if part.is_interim and part.original:
                    self._left_alone.add(part.call_id)
            elif part.call_id in self._left_alone:
                rest.append(part)
            else:
                rest += self._as_text(part)

        if slot is not None and slot is self._turns[-1] and turn.role == "user" and not slot.original:
            slot.original = turn.original
            if rest:
                self._others.append((slot, rest))
        elif rest or not turn.parts:
            turn.parts = rest
            self._turns.append(turn)

    def _give_up_waiting(self) -> None:
        for call, slot in self._waiting.values():
            slot.parts.append(_missing_result(call, self._request))
        self._waiting.clear()

    def _as_text(self, result: Result) -> list[Part]:
        if result.call_id in self._called:
            return _result_as_text(f"More output of call {result.call_id}:", result)
        return _orphan_as_text(result, self._request)


def pair_in_place(request: Request) -> None:
    """Pair a peer's flat list of items, where a result may come late or twice. Only what has no partner changes."""
    last_answered = {
        part.call_id: place for place, turn in enumerate(request.turns) for part in turn.parts if type(part) is Result
    }
    called: set[str] = set()
    owed: list[Turn] = []  # stand-ins for results, which wait for the end of the assistant's run of items
    turns: list[Turn] = []
    for place, turn in enumerate(request.turns):
        if owed and turn.role != "assistant":
            turns += owed
            owed = []
        parts: list[Part] = []
        for part in turn.parts:
            if isinstance(part, Call):
                called.add(part.id)
                if last_answered.get(part.id, -1) > place or part.is_async:
                    parts.append(part)
                elif part.tool.kind in ("function", "custom"):
                    parts.append(part)
                    owed.append(Turn("user", [_missing_result(part, request)]))
                else:  # its kind of result has no place for words
                    parts.append(_call_as_text(part))
            elif isinstance(part, Result) and part.call_id not in called and not request.is_partial:
                parts += _orphan_as_text(part, request)
            else:
                if isinstance(part, Opaque):
                    called.update(_calls_within(part))
                parts.append(part)
        turn.parts = parts
        turns.append(turn)
    request.turns = turns + owed


def _calls_within(part: Opaque) -> list[str]:
    """The ids of the calls that a peer will find in a part that the bridge does not understand."""
    return [each.id for each in part.stand_in or () if isinstance(each, Call)]


def wrap_broken_arguments(request: Request) -> None:
    """Wrap arguments that are no JSON object in one. Servers parse them for their chat templates."""
    for turn in request.turns:
        for part in turn.parts:
            if isinstance(part, Call) and _is_broken(part):
                _wrap(part, request)


def _is_broken(call: Call) -> bool:
    return not call.is_parsed and call.tool.kind == "function" and as_object(call.arguments) is None


def _wrap(call: Call, request: Request) -> None:
    if call.arguments.strip():
        call.arguments = dumps({"arguments": call.arguments}).decode()
        request.notice("history.arguments", "those that are no JSON object were wrapped in one")
    else:
        call.arguments = "{}"
    call.is_mended = True


def _missing_result(call: Call, request: Request) -> Result:
    request.notice("history.result", "a call with no result was given one that says so")
    return Result(call.id, [Text(NO_RESULT)], kind=call.tool.kind, tool=call.tool)


def _orphan_as_text(result: Result, request: Request) -> list[Part]:
    request.notice("history.call", "a result with no call became text")
    return _result_as_text(f"Output of the tool call {result.call_id}, which is not in this conversation:", result)


def _result_as_text(heading: str, result: Result) -> list[Part]:
    parts: list[Part] = [Text(f"{heading} Error:" if result.error else heading)]
    for part in result.content:
        if isinstance(part, Text):
            parts.append(Text(part.text))
        elif isinstance(part, (Media, Opaque)):
            parts.append(part)
    return parts


def _call_as_text(call: Call) -> Text:
    return Text(f"[A call of the tool {call.tool}, which has no result]\n{call.arguments}")
