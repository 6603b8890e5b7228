"""An answer that was meant to come from a search, and did not."""

from toolbridge.exchange.rounds.record import Rounds
from toolbridge.exchange.routed import RoutedRequest
from toolbridge.model.errors import Code, Failure
from toolbridge.model.events import End
from toolbridge.model.parts import Call, Text
from toolbridge.model.tools import WEB_SEARCH
from toolbridge.rules.search.wording import NOT_SEARCHED


def remark_if_unsearched(routed: RoutedRequest, rounds: Rounds, end: End) -> str | None:
    """The text that tells the client so, if no search stands behind the answer."""
    if end.stop in ("pause", "refusal"):
        return None
    request = routed.request.peek()
    was_cut_in_call = any(isinstance(part, Call) and part.cut for part in rounds.said)
    if was_cut_in_call or rounds.rests_on_search(request):
        return None
    routed.report.notices["search"] = "the model answered without searching"
    if request.format is None:
        has_text = any(isinstance(part, Text) and part.text for part in rounds.said)
        return f"\n\n{NOT_SEARCHED}" if has_text else NOT_SEARCHED
    if request.choice and request.choice.forces(WEB_SEARCH):  # a remark would break the format
        problem = "the model answered without the search that `tool_choice` requires."
        raise Failure(Code.bad_reply, problem, scope="model")
    return None
