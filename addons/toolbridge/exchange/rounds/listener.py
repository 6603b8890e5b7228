"""Sorting a round's events: which go to the client, and which are calls for the bridge to run."""

from toolbridge.exchange.client import ClientReply
from toolbridge.exchange.rounds.record import Rounds
from toolbridge.model.events import Close, Delta, Event, Open
from toolbridge.model.parts import Call, Reasoning, Text
from toolbridge.rules.search.citations import cite_links


class RoundListener:
    """Takes one round's events as they leave the stages: it keeps the bridge's own calls, and delivers the rest.

    With `holds`, nothing is delivered until `release`. The client then has none of a reply that fails a check.
    """

    def __init__(self, client: ClientReply, rounds: Rounds, holds: bool) -> None:
        self.bridge_calls: list[Call] = []  # of tools that the bridge runs, which the client never sees
        self.texts: list[str] = []  # all that the model has written, for an estimate of its usage
        self.has_delivered = False  # some of this round's content
        self._client = client
        self._rounds = rounds
        self._held: list[Event] | None = [] if holds else None

    def take(self, event: Event) -> None:
        if isinstance(event, (Open, Delta, Close)):
            part = event.part
            if isinstance(event, Close) and isinstance(part, (Text, Reasoning, Call)):
                self.texts.append(part.arguments if isinstance(part, Call) else part.text)
            if isinstance(part, Call) and part.tool.is_hosted:
                if isinstance(event, Close):
                    self.bridge_calls.append(part)
                return
        if self._held is None:
            self._deliver(event)
        else:
            self._held.append(event)

    def release(self) -> None:
        """Deliver what has been held, now that the reply has passed its checks."""
        held, self._held = self._held or [], None
        for event in held:
            self._deliver(event)

    def _deliver(self, event: Event) -> None:
        if isinstance(event, Open):
            self.has_delivered = True
        elif isinstance(event, Close):
            if self._rounds.sources and isinstance(event.part, Text):
                event.part.citations += cite_links(event.part.text, self._rounds.sources)
            self._rounds.said.append(event.part)
        self._client.write(event)
