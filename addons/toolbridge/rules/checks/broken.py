"""The failure that a check raises when asking the model once more may help."""

from dataclasses import dataclass, field
from typing import ClassVar

from toolbridge.model.errors import Code, Failure
from toolbridge.model.events import End


@dataclass(eq=False)
class BrokenRestriction(Failure):
    """A reply that breaks a restriction, and that the model may get right if it is asked once more."""

    reminder: str = ""  # what the model is told when it is asked again
    end: End = field(default_factory=End)
    notice: ClassVar[str] = "the first reply broke a restriction"


def broken(problem: str, reminder: str, end: End) -> BrokenRestriction:
    """The failure for a broken restriction. The client is told `problem`, and the model `reminder`."""
    return BrokenRestriction(Code.bad_reply, problem, scope="model", reminder=reminder, end=end)
