"""Learning from a rejection: adjust the request, ask again, and remember what worked."""

import logging
from collections.abc import Callable
from dataclasses import replace

from toolbridge.exchange.commands import Steps
from toolbridge.exchange.memory import Subject, as_settings
from toolbridge.exchange.retrying.adjustments import Adjustment, adjustments_for
from toolbridge.exchange.retrying.attempts import Attempt, Candidate
from toolbridge.exchange.routed import RoutedRequest
from toolbridge.model.errors import Code, Failure
from toolbridge.profile import Target

logger = logging.getLogger(__name__)


def ask_and_learn[T](
    routed: RoutedRequest,
    candidate: Candidate[Target],
    ask: Callable[[Attempt], Steps[T]],
    start_over: Callable[[], bool] = lambda: True,
) -> Steps[T]:
    """Make an attempt on a model, and make it again for as long as its rejections say what to change.

    `start_over` gets ready for the next attempt, and returns False if there can be none.
    """
    target = routed.memory.informed(candidate.provider, candidate.clients_key or candidate.key, routed.now)
    attempt = Attempt(target, candidate.key, candidate.clients_key)
    while True:
        try:
            result = yield from ask(attempt)
        except Failure as failure:
            may_ask_again = not failure.settled and start_over()
            adjusted = adjust(routed, attempt, failure) if may_ask_again else None
            if adjusted is None:
                raise
            attempt = adjusted
        else:
            remember(routed, attempt)
            return result


def adjust(routed: RoutedRequest, attempt: Attempt, failure: Failure) -> Attempt | None:
    """The attempt to make after a rejection, or None if the bridge cannot act on it.

    If the user's settings or an empty budget stand in the way, the failure is given the setting to try.
    """
    profile = attempt.target.profile
    wanted = list(adjustments_for(failure, profile))
    permitted = [_without(adjustment, profile.set_by_user) for adjustment in wanted]
    adjustment = next((each for each in permitted if each.values), None)
    if adjustment is None or not routed.spending.spend_retry():
        if wanted:
            _advise(failure, attempt, wanted[0])
        return None

    routed.note_failure(str(attempt.target), attempt.key, failure, adjustment.values)
    target = replace(attempt.target, profile=profile.with_values(adjustment.values))
    lessons, stopgaps = attempt.lessons | adjustment.facts, attempt.stopgaps | adjustment.once
    return replace(attempt, target=target, lessons=lessons, stopgaps=stopgaps)


def remember(routed: RoutedRequest, attempt: Attempt) -> None:
    """Keep what made an attempt work, and log the setting that would keep it for good."""
    if not attempt.lessons:
        return
    routed.report.learned.setdefault(str(attempt.target), {}).update(attempt.lessons)
    subject = Subject.of(attempt.target, attempt.clients_key or attempt.key)
    known = routed.memory.learned.get(subject, routed.now) or {}
    learned = known | attempt.lessons
    if learned == known:
        return  # another request was quicker
    routed.memory.learned.put(subject, learned, routed.now)
    logger.warning(f"toolbridge: learned from a rejection. To keep it, add this {as_settings(subject, learned)}")


def _without(adjustment: Adjustment, set_by_user: frozenset[str]) -> Adjustment:
    """An adjustment less the facts that the user has set.

    What only this request needs stays, since it says nothing against the user's word on the model.
    """
    return replace(adjustment, facts={key: value for key, value in adjustment.facts.items() if key not in set_by_user})


def _advise(failure: Failure, attempt: Attempt, adjustment: Adjustment) -> None:
    """Add to a rejection the setting that might get past it."""
    if failure.code is not Code.upstream_error:
        return  # an overflow, on which the client compacts
    failure.add_advice(f"try this setting {as_settings(Subject.of(attempt.target), adjustment.values)}")
    if failure.status >= 500:  # a template's exception, which would be raised again on every retry
        failure.status, failure.scope = 400, "request"
