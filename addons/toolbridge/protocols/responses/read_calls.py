"""Reads the calls of a Responses stream: those that the client runs, and the upstream's own searches."""

from toolbridge.model.json import Json, dumps
from toolbridge.model.parts import Call, Search
from toolbridge.protocols.base.reading import ReplyReader
from toolbridge.protocols.openai_shared.arguments import unsaid_arguments
from toolbridge.protocols.responses import calls, search
from toolbridge.protocols.responses.items import Item


class CallReader:
    """Is given what each frame says of an item, and opens, extends and closes parts of `reply`."""

    def __init__(self, reply: ReplyReader) -> None:
        self.any_cut = False  # the upstream marked a call as incomplete
        self._reply = reply

    def describe(self, item: Item, fields: Json) -> None:
        """Note fields of a call, and open it once its name is known. That can be after its arguments."""
        item.snapshot["type"] = item.type
        item.snapshot |= {key: value for key, value in fields.items() if value}
        if item.part is None and (item.snapshot.get("name") or calls.is_nameless(item.type)):
            call = calls.read_call(item.snapshot)
            item.part = self._reply.open(Call(call.id, call.tool))
            self._reply.delta(item.part, item.said.read())

    def arguments_delta(self, item: Item, text: str) -> None:
        """Add to a call's arguments. Until it has a name they are only kept."""
        item.said.add(text)
        if item.part is None:
            self._reply.charge_bytes(len(text) + 1)
        elif self._reply.is_open(item.part):
            self._reply.delta(item.part, text)

    def arguments_done(self, item: Item, arguments: str) -> None:
        """Read the snapshot of a call's arguments."""
        item.piece_done = True
        self._read_snapshot(item, arguments)

    def _read_snapshot(self, item: Item, arguments: str) -> None:
        if item.type == "function_call":
            self.arguments_delta(item, unsaid_arguments(item.said, arguments, self._reply.relaying))
        else:
            self.arguments_delta(item, item.said.unsaid(arguments))

    def call_done(self, item: Item, snapshot: Json) -> None:
        """Read the snapshot of a whole call, unless the call has closed already."""
        if item.part is not None and not self._reply.is_open(item.part):
            return
        self.describe(item, snapshot)
        call = item.part
        if not isinstance(call, Call):
            return
        self._read_snapshot(item, calls.read_call(item.snapshot).arguments)
        call.cut = snapshot.get("status") == "incomplete"
        if call.cut:
            self.any_cut = True
        else:
            self._reply.finish(call)

    def is_half_built(self, item: Item) -> bool:
        """Whether the item is a call that the upstream never finished, and whose arguments are incomplete."""
        if item.is_finished or not isinstance(item.part, Call):
            return False
        return self._reply.is_open(item.part) and not self._reply.is_whole(item.part)

    def search_state(self, item: Item, snapshot: Json, spare_id: str) -> None:
        """Read a state of a search, and close it if it is over. What only an earlier state gave is kept."""
        if not isinstance(item.part, Search):
            item.part = self._reply.open(Search(item.id or spare_id))
        part = item.part
        state = search.read_item(snapshot, Search(part.id))
        for url in state.urls:
            self._reply.mention(url)
        is_open = self._reply.is_open(part)
        if is_open or (self._reply.awaits_citations and part.names_no_page):
            self._reply.charge_bytes(len(dumps(snapshot)))
            part.action = state.action or part.action
            part.sources = state.sources or part.sources
            part.error = state.error
        if is_open and snapshot.get("status") not in ("in_progress", "searching"):
            self._reply.close(part)
