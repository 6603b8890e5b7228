"""Having the route's `vision` model describe images, for a model that takes none."""

from itertools import batched

from toolbridge.exchange.commands import Steps
from toolbridge.exchange.outgoing import prepare
from toolbridge.exchange.retrying.attempts import Attempt
from toolbridge.exchange.retrying.fallbacks import ask_model
from toolbridge.exchange.routed import RoutedRequest
from toolbridge.exchange.together import together
from toolbridge.model.errors import Code, Failure
from toolbridge.model.events import End, Output
from toolbridge.model.limits import MAX_DESCRIPTION
from toolbridge.model.parts import Media, Text
from toolbridge.model.request import Request, Turn
from toolbridge.profile import Target
from toolbridge.rules.media.content import fingerprint
from toolbridge.rules.media.fitting import Item, assess
from toolbridge.rules.media.pdf import Extract
from toolbridge.rules.media.wording import DESCRIBE, DESCRIPTION_IS_CUT
from toolbridge.rules.plan import Situation
from toolbridge.rules.tokens import BYTES_PER_TOKEN

_AT_ONCE = 4
_UNDESCRIBED = Extract(problem="no description of it could be had")


def describe(items: list[Item], target: Target, routed: RoutedRequest) -> Steps[dict[Item, Extract]]:
    """A description of each image, or the word that there is none. The model is asked only about new images."""
    memory = routed.memory
    keys = {item: (str(target), fingerprint(item.part.url)) for item in items}
    unseen = {
        key: item
        for item, key in reversed(keys.items())  # the newest matter most
        if not (memory.descriptions.get(key, routed.now) or memory.undescribed.get(key, routed.now))
        and not _as_seen_by(target, item.part).obstacle
    }

    is_down = False
    for batch in batched(unseen, _AT_ONCE):
        descriptions = [""] * len(batch)
        if not is_down:
            descriptions = yield from together(_ask(unseen[key].part, target, routed) for key in batch)
            is_down = not any(descriptions)
        for key, description in zip(batch, descriptions, strict=True):
            if not description:
                memory.undescribed.put(key, True, routed.now)
            elif not memory.descriptions.get(key, routed.now):  # another request may have been quicker
                memory.descriptions.put(key, description, routed.now)

    known = {item: memory.descriptions.get(key, routed.now) for item, key in keys.items()}
    return {item: Extract(description) if description else _UNDESCRIBED for item, description in known.items()}


def _as_seen_by(target: Target, image: Media) -> Item:
    """An image by itself, with an obstacle if the describing model cannot take it either."""
    [item] = assess([Media("image", image.url, detail=image.detail)], target.profile, native=False)
    return item


def _ask(image: Media, target: Target, routed: RoutedRequest) -> Steps[str]:
    """One image's description, or "" if it fails. The model sees no conversation, so any turn can use it."""
    item = _as_seen_by(target, image)

    def ask(attempt: Attempt) -> Steps[tuple[list[Output], End]]:
        if attempt.target.profile.limits.images is False:  # as its rejection has just taught
            raise Failure(Code.unsupported_content, "it does not take the image.")
        turn = Turn("user", [item.corrected(native=False) or item.part, Text(DESCRIBE)])
        request = Request(target.profile.traits, target.model, stream=True, turns=[turn])
        request.max_tokens = MAX_DESCRIPTION // BYTES_PER_TOKEN
        return routed.upstream.collect(prepare(request, attempt, Situation(for_bridge=True)))

    try:
        said, end = yield from ask_model(routed, target, ask)
    except Failure as failure:
        routed.report.notices["vision"] = f"{target} failed with {failure.label}"
        return ""
    description = "".join(part.text for part in said if isinstance(part, Text)).strip()
    if end.stop == "refusal" or not description:
        routed.report.notices["vision"] = f"{target} gave no description"
        return ""
    if end.stop == "length" or len(description) > MAX_DESCRIPTION:
        return f"{description[:MAX_DESCRIPTION]}\n{DESCRIPTION_IS_CUT}"
    return description
