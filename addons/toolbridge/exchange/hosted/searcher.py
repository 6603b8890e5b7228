from abc import ABC, abstractmethod

from toolbridge.exchange.commands import Steps
from toolbridge.model.parts import Search
from toolbridge.model.tools import WebSearch
from toolbridge.model.traits import SearchAbility
from toolbridge.rules.search.ability import check_lists, check_translatable


class Searcher(ABC):
    """Something that runs one web search at a time for the bridge, which itself counts the uses."""

    def __init__(self, name: str, ability: SearchAbility) -> None:
        self.name = name  # of its upstream
        self.ability = ability

    def check(self, restrictions: WebSearch) -> None:
        """Refuse restrictions that it could not honour, before anything is sent."""
        check_translatable(restrictions, self.name)
        check_lists(restrictions, self.ability, self.name)

    @abstractmethod
    def find(self, query: str, restrictions: WebSearch) -> Steps[Search]:
        """Search once, and return the sources and findings.

        A passing fault fails only this search, in its `error`. A wrong key or a broken restriction raises Failure.
        """
