"""Mending the replies of models, and of servers, that make slips.

The stages run in this order, while tools still have their wire names. All but the last come before the check on
`tool_choice`.

- `split_text` joins a text that reasoning has split.
- `reasoning` takes marked reasoning out of the text. `marks` is its table, and `sealing` lets a peer send it back.
- `written_calls` turns calls written as text into calls. `formats` is its table, `finder` watches the stream, `markup`
  reads a call, and `enclosures` and `quotations` tell a call that is only being shown.
- `calls` mends names through `toolbox`, and arguments through `arguments`.
- `silence` has an empty reply asked for again.

A wrong mend would run a command that the model never gave. So where two readings fit, nothing is mended.
"""

from toolbridge.model.events import Stage
from toolbridge.model.request import Request
from toolbridge.model.tools import Choice
from toolbridge.profile import Profile
from toolbridge.rules.mending.calls import MendCalls
from toolbridge.rules.mending.marks import THINK
from toolbridge.rules.mending.mender import Mender
from toolbridge.rules.mending.reasoning import InlineReasoning
from toolbridge.rules.mending.record import MendLog
from toolbridge.rules.mending.silence import SilenceCheck
from toolbridge.rules.mending.toolbox import Toolbox
from toolbridge.rules.mending.written_calls import WrittenCalls
from toolbridge.rules.tools.names import Names


class Mending:
    """Chooses the stages for one reply. It is made before the rules loosen the request's choice and format."""

    def __init__(self, request: Request, profile: Profile) -> None:
        self._request = request
        self.is_on = not request.native if profile.server.mend is None else profile.server.mend
        self._has_think_tags = profile.server.think_tags
        self._choice = request.choice or Choice()
        self._has_format = request.format is not None
        self._log = MendLog(request)
        self.mends = self._log.mends

    def mender(self, names: Names) -> Mender | None:
        """The stage that mends the reply, or None if mending is off."""
        if not self.is_on:
            return None
        toolbox = Toolbox(self._request, names, self._choice)
        written_calls = None
        if toolbox.given and not self._has_format:  # under a format the text is the answer, whatever it looks like
            written_calls = WrittenCalls(self._request, toolbox, self._log)
        return Mender(written_calls, MendCalls(toolbox, self._log))

    def stages_when_off(self) -> list[Stage]:
        """What a reply that is written afresh needs even if it is not mended."""
        if self.is_on or not self._has_think_tags:
            return []
        return [InlineReasoning([THINK])]

    def silence_check(self) -> SilenceCheck | None:
        """The stage that has an empty reply asked for again.

        There is none if the model is going on with a message of its own, to which it may have nothing to add.
        """
        turns = self._request.turns
        if not self.is_on or (turns and turns[-1].role == "assistant"):
            return None
        return SilenceCheck()
