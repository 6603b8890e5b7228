"""The interface of a protocol, filled in for Chat."""

from collections.abc import Iterable
from typing import ClassVar

from toolbridge.model.errors import Failure
from toolbridge.model.json import Json
from toolbridge.model.request import Request
from toolbridge.profile import Target
from toolbridge.protocols.base.interface import Action, Endpoint, Fold, Layout, WireProtocol
from toolbridge.protocols.base.joining import Joiner
from toolbridge.protocols.base.reading import ReplyReader
from toolbridge.protocols.base.writing import ReplyWriter, Restorer
from toolbridge.protocols.chat import outcomes
from toolbridge.protocols.chat.fields import TABLES
from toolbridge.protocols.chat.fold import ChatFold, unfold
from toolbridge.protocols.chat.joining import ChatJoiner
from toolbridge.protocols.chat.read_reply import ChatReader
from toolbridge.protocols.chat.read_request import read_request
from toolbridge.protocols.chat.relay import ChatRelay
from toolbridge.protocols.chat.traits import TRAITS, ChatDialect
from toolbridge.protocols.chat.write_reply import ChatWriter
from toolbridge.protocols.chat.write_request import write_request
from toolbridge.protocols.openai_shared.errors import write_error
from toolbridge.protocols.openai_shared.models import write_models


class Chat(WireProtocol):
    traits = TRAITS
    dialect = ChatDialect
    fields = TABLES
    types = outcomes.TABLES
    paths: ClassVar = {Action.ANSWER: "/chat/completions", Action.LIST_MODELS: "/models"}
    layout = Layout(history=("messages",), answer=("error", "choices"))
    key_header = "authorization"

    def read_request(self, body: Json, endpoint: Endpoint) -> Request:
        return read_request(body)

    def reply_writer(self, request: Request) -> ReplyWriter:
        return ChatWriter(request)

    def relay(self, request: Request, restorer: Restorer) -> ReplyWriter:
        return ChatRelay(request, restorer)

    def fold(self) -> Fold:
        return ChatFold()

    def joiner(self) -> Joiner:
        return ChatJoiner()

    def write_error(self, failure: Failure) -> tuple[int, Json]:
        return write_error(failure)

    def write_request(self, request: Request, target: Target, stream: bool) -> Json:
        return write_request(request, target, stream)

    def unfold(self, reply: Json) -> Iterable[Json]:
        return unfold(reply)

    def reply_reader(self, request: Request, relaying: bool, awaits_citations: bool) -> ReplyReader:
        return ChatReader(request, relaying, awaits_citations)

    def write_models(self, names: list[str]) -> Json:
        return write_models(names)
