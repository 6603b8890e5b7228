"""What the writers of histories have in common. `rules.history.well_formed` has already arranged the turns."""

from collections.abc import Iterable

from toolbridge.model.json import Json, present
from toolbridge.model.parts import Media, Part, Result, Text
from toolbridge.model.request import Request, Turn


def with_instructions(request: Request) -> list[Turn]:
    """A request's turns, with its instructions as the first."""
    if not request.instructions:
        return request.turns
    return [Turn("system", request.instructions), *request.turns]


def is_as_read(parts: Iterable[Part]) -> bool:
    """Whether no rule has changed the text and media among `parts`, so that the client's own JSON still says it all."""
    return not any(isinstance(part, (Text, Media)) and part.original is None for part in parts)


def inherited_breakpoint(part: Part) -> Json:
    """The `cache_control` field of the image or file that `part` stands for, if that had one."""
    replaced = part.replaced if isinstance(part, (Text, Media)) else None
    return present(cache_control=replaced.get("cache_control")) if replaced else {}


def text_of(parts: Iterable[Part], separator: str = "\n\n") -> str:
    """The texts among `parts`, joined."""
    return separator.join([part.text for part in parts if isinstance(part, Text) and part.text])


def only_text(parts: list[Part]) -> str | None:
    """The joined text of `parts`, or None if any of them is not a text."""
    if len(parts) == 1 and isinstance(parts[0], Text):
        return parts[0].text
    if all(isinstance(part, Text) for part in parts):
        return text_of(parts)
    return None


def content_with_error(result: Result) -> list[Part]:
    """A result's content, beginning with `Error:` if it is one. Some protocols have no error flag."""
    if not result.error:
        return result.content
    return [Text(f"Error: {text_of(result.content)}"), *(part for part in result.content if not isinstance(part, Text))]


def media_after_result(result: Result, media: Iterable[Part]) -> list[Part]:
    """A result's images and files under a heading, for the user's content that follows a result which takes none."""
    return [Text(f"From the result of call {result.call_id}:"), *media]


def split_data_url(url: str) -> tuple[str, str]:
    """The media type and the data of a data: URL."""
    header, _, data = url.partition(",")
    return header.removeprefix("data:").partition(";")[0], data
