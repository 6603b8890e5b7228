"""Every type of block, item, tool and event has one declared outcome when the other side speaks another protocol.

Each protocol declares them in tables, from which the docs are made. A test holds the tables to the unions of the
vendors' SDKs and to what the bridge does, so it fails when an SDK gains a type.
"""

from dataclasses import dataclass
from enum import Enum


class TypeOutcome(Enum):
    """Each value is how the docs say it."""

    TRANSLATED = "Translated"
    TEXT = "Labelled text"
    FUNCTION = "A function, which comes back as its own kind"
    WITHHELD = "Withheld, or refused if forced or alone"
    REFUSED = "Refused"
    WORDS = "Dropped with a notice, except for any words to the user"
    IGNORED = "Ignored"


@dataclass(frozen=True, slots=True)
class Types:
    """The outcomes of one union of types."""

    title: str
    groups: dict[TypeOutcome, str]  # the types that have each outcome, with spaces between them

    @property
    def outcomes(self) -> dict[str, TypeOutcome]:
        return {name: outcome for outcome, names in self.groups.items() for name in names.split()}
