"""Deciding which images and files can go to a model, and why the others cannot.

A history only grows at its end, and nothing here takes back an earlier decision when it does. So the upstream's prompt
cache holds from turn to turn, except when old images have to make room.
"""

import re
from dataclasses import dataclass
from typing import Literal

from toolbridge.model.limits import MB
from toolbridge.model.parts import Media
from toolbridge.profile import Profile
from toolbridge.profile.sections import ModelLimits
from toolbridge.rules.media.content import PDF, Content

_TEXT_TYPE = re.compile(r"text/.*|.*[/+](json|xml|yaml)")
_NO_IMAGES = "this model takes no images"
_TOO_MANY = "the conversation holds more images than this model takes"
_BATCH = 5  # old images give way this many at a time, since each time costs the prompt cache


@dataclass(slots=True, eq=False)
class Item:
    """One image or file of a history, and what is to become of it."""

    part: Media
    content: Content | None  # None if only its address or id was given
    obstacle: str | None = None  # why it cannot be sent, as a clause for the model to read
    side: int = 0  # an image's longest side in pixels, if that matters and is known

    @property
    def is_pdf(self) -> bool:
        return self.content is not None and self.content.media_type == PDF

    @property
    def is_image(self) -> bool:
        """Whether it is one in truth. Clients send PDFs as images, and images as files."""
        if self.content is None:
            return self.part.kind == "image"
        if self.is_pdf or self.content.media_type.endswith("+xml"):  # an SVG drawing is read as text
            return False
        return self.part.kind == "image" or self.content.media_type.startswith("image/")

    @property
    def size(self) -> int:
        return self.content.size if self.content else 0

    def corrected(self, native: bool) -> Media | None:
        """A new part with the true type and kind, or None if nothing is wrong.

        A peer is left to judge the kind, since some take a PDF only in the place of an image.
        """
        kind: Literal["image", "file"] = "image" if self.is_image else "file"
        if self.content and self.content.is_mislabelled:
            return Media(kind, self.content.relabelled(), self.part.name, self.part.detail)
        if kind != self.part.kind and not native:
            return Media(kind, self.part.url, self.part.name, self.part.detail)
        return None


def assess(parts: list[Media], profile: Profile, native: bool) -> list[Item]:
    """An item for each part, with an obstacle if it cannot go to this model."""
    limits = profile.limits
    items = [Item(part, Content(part.url) if part.url.startswith("data:") else None) for part in parts]
    for item in items:
        if item.content and item.is_image and (limits.max_image_side or limits.many_images):
            item.side = item.content.longest_side()
        item.obstacle = _model_obstacle(item, limits) or _protocol_obstacle(item, profile, native)

    images = [item for item in items if item.is_image and not item.obstacle]
    _make_room(images, _most_images(images, limits), _TOO_MANY)
    sent = [item for item in items if not item.obstacle]
    _make_room(sent, _most_by_size(sent, limits), "the conversation's images and files are too large to send together")
    return items


def blame_a_bad_image(items: list[Item]) -> None:
    """Give the true reason where images are held back only because the upstream has rejected one of them."""
    for item in items:
        if item.obstacle in (_NO_IMAGES, _TOO_MANY):
            item.obstacle = "it or another image of this conversation was rejected as damaged or too large"


def _model_obstacle(item: Item, limits: ModelLimits) -> str | None:
    if item.content and not item.size:
        return "it is empty"
    if not item.is_image:
        return "this model takes no files" if limits.files is False else None
    if limits.images is False:
        return _NO_IMAGES
    if limits.max_image_side and item.side > limits.max_image_side:
        return f"it is larger than the {limits.max_image_side} pixels on a side that this model takes"
    if limits.max_image_mb and item.size > limits.max_image_mb * MB:
        return f"it is larger than the {limits.max_image_mb:g} MB that this model takes"
    return None


def _protocol_obstacle(item: Item, profile: Profile, native: bool) -> str | None:
    traits = profile.traits.media
    if not item.part.url:
        return None if native else "it is stored with another provider"
    if item.content is None:
        return None if native or item.is_image or traits.file_addresses else "this model takes no file by its address"
    types = traits.image_types if item.is_image else traits.file_types
    if types is not None and item.content.media_type not in types:
        return "this model takes none of its type"
    if not native and _TEXT_TYPE.fullmatch(item.content.media_type):
        return "it is plain text"  # which every model reads, while few servers take it as a file
    return None


def _most_images(images: list[Item], limits: ModelLimits) -> int:
    """How many of the newest images fit in one request."""
    most = min(len(images), limits.max_images or len(images))
    if limits.many_images is None:
        return most
    few, small_side = limits.many_images
    newest_small = next((index for index, image in enumerate(reversed(images)) if image.side > small_side), most)
    return min(most, max(few, newest_small))


def _most_by_size(items: list[Item], limits: ModelLimits) -> int:
    """How many of the newest images and files fit in one request."""
    if limits.max_media_mb is None:
        return len(items)
    room = limits.max_media_mb * MB
    for count, item in enumerate(reversed(items)):
        room -= item.size
        if room < 0:
            return count
    return len(items)


def _make_room(items: list[Item], most: int, why: str) -> None:
    """Leave out the oldest items, so that no more than `most` remain. Where few fit, none more go than must."""
    excess = len(items) - most
    if most >= 2 * _BATCH:
        excess += -excess % _BATCH
    for item in items[:excess]:
        item.obstacle = why
