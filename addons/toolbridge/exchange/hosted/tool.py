"""The interface of a tool that the bridge runs."""

from abc import ABC, abstractmethod

from toolbridge.exchange.commands import Steps
from toolbridge.model.pages import Fetch
from toolbridge.model.parts import Call, Search
from toolbridge.model.tools import Tool


class BridgeTool(ABC):
    """A tool that the model calls as a function, and that the bridge runs between two rounds."""

    @abstractmethod
    def declaration(self) -> Tool:
        """The function that the model is offered."""

    @abstractmethod
    def run(self, call: Call) -> Steps[Search | Fetch]:
        """Carry out one call, within the client's restrictions.

        What it returns is shown to the client, and `rules.history.replay` makes it the call's result for the model.
        """
