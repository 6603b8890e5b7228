"""The step before the rules: each image or file that the model cannot take gives way to words.

A PDF becomes its text, an image its description if the route has `vision`, and anything else a line that says what is
missing. The client sends them all again on every turn, so texts and descriptions are remembered by their content.
"""

from collections import Counter

from toolbridge.exchange.calls.jobs import compute
from toolbridge.exchange.commands import Steps
from toolbridge.exchange.media.vision import describe
from toolbridge.exchange.retrying.attempts import Attempt
from toolbridge.exchange.routed import RoutedRequest
from toolbridge.exchange.together import together
from toolbridge.model.limits import MAX_FILE_TEXT, MAX_MEDIA_READ, MAX_PDF, MB
from toolbridge.model.parts import Media, Opaque, Part, Text
from toolbridge.model.request import Request
from toolbridge.profile import Profile
from toolbridge.rules.media import wording
from toolbridge.rules.media.content import fingerprint
from toolbridge.rules.media.fitting import Item, assess, blame_a_bad_image
from toolbridge.rules.media.pdf import Extract, attached_pdf_text
from toolbridge.rules.media.places import Attachment, attachments_in, substitute


def fit_media(routed: RoutedRequest, request: Request, attempt: Attempt) -> Steps[None]:
    """Change `request` so that it holds only the images and files that the attempt's model takes."""
    attachments = attachments_in(request)
    if not attachments:
        return
    profile = attempt.target.profile
    native = request.native and request.client.name == profile.protocol
    items = assess([part for part in attachments if isinstance(part, Media)], profile, native)
    if attempt.stopgaps.keys() & {"images", "max_images"}:
        blame_a_bad_image(items)
    extracts = yield from _words_for([item for item in items if item.obstacle], routed, profile)

    stand_ins: dict[Attachment, list[Part]] = {}
    outcomes: Counter[str] = Counter()
    for item in items:
        if item.obstacle:
            outcome, stand_in = _stand_in(item, extracts.get(item), profile)
        elif corrected := item.corrected(native):
            outcome, stand_in = "relabelled", corrected
        else:
            continue
        outcomes[outcome] += 1
        stand_ins[item.part] = [Text(item.part.caption), stand_in] if item.part.caption else [stand_in]
    for part in attachments:
        if isinstance(part, Opaque) and native and profile.limits.files is False:
            outcomes["as text"] += 1
            stand_ins[part] = part.stand_in or []

    if stand_ins:
        substitute(request, stand_ins, native)
        routed.report.media = dict(outcomes)
        request.notice("media", "; ".join(f"{count} {outcome}" for outcome, count in outcomes.items()))


def _stand_in(item: Item, extract: Extract | None, profile: Profile) -> tuple[str, Part]:
    """What becomes of an item that cannot be sent: the word for it in the report, and what the model reads."""
    if extract is None or extract.problem:
        return "left out", wording.missing(item, extract.problem if extract else None)
    if item.is_image:
        return "described", wording.described(item, extract.text)
    return "as text", wording.as_text(item, extract.text, _most_characters(extract.text, profile))


def _most_characters(text: str, profile: Profile) -> int:
    """How much of a file's text the model is given. One that overflowed the window would do so on every turn.

    As many bytes as the window has tokens fill about a quarter of it. As many Chinese characters would fill it all.
    """
    window = profile.limits.context_window
    if window is None:
        return MAX_FILE_TEXT
    fitting = text[:window].encode(errors="replace")[:window].decode(errors="ignore")
    return min(len(fitting), MAX_FILE_TEXT)


def _words_for(items: list[Item], routed: RoutedRequest, profile: Profile) -> Steps[dict[Item, Extract]]:
    """The text or description of each item that has one. Of those that take time, only the newest are read."""
    extracts: dict[Item, Extract] = {}
    for item in items:
        if item.content and not (item.is_image or item.is_pdf) and (text := item.content.text(MAX_FILE_TEXT + 1)):
            extracts[item] = Extract(text)

    pdfs = [item for item in items if item.is_pdf and item.size]
    extracts |= yield from _read_pdfs(pdfs[-MAX_MEDIA_READ:], routed)
    if routed.destination.vision and profile.limits.images is False:
        images = [item for item in items if item.is_image]
        extracts |= yield from describe(images[-MAX_MEDIA_READ:], routed.destination.vision, routed)
    return extracts


def _read_pdfs(items: list[Item], routed: RoutedRequest) -> Steps[dict[Item, Extract]]:
    keys = {item: fingerprint(item.part.url) for item in items}
    distinct = {key: item for item, key in keys.items()}
    extracts = yield from together(_read_pdf(item, key, routed) for key, item in distinct.items())
    by_key = dict(zip(distinct, extracts, strict=True))
    return {item: by_key[key] for item, key in keys.items()}


def _read_pdf(item: Item, key: bytes, routed: RoutedRequest) -> Steps[Extract]:
    """One PDF's text, from memory or else from a worker.

    A worker's failure is remembered for a short while: a slow file must not hold up each turn, but the failure may
    pass.
    """
    if item.size * 3 // 4 > MAX_PDF:
        return Extract(problem=f"it is larger than the {MAX_PDF // MB} MB whose text can be read")
    memory = routed.memory
    known = memory.file_texts.get(key, routed.now) or memory.unread_files.get(key, routed.now)
    if known:
        return known
    job = yield from compute(routed.upstream.in_flight, attached_pdf_text, item.part.url, MAX_FILE_TEXT + 1)
    extract: Extract = job.value or Extract(problem=f"its text could not be read, as {job.problem}")
    store = memory.file_texts if job.value else memory.unread_files
    store.put(key, extract, routed.now)
    return extract
