"""What the user has told a client, in its arguments and its settings."""

from collections.abc import Callable, Sequence
from pathlib import Path

from toolbridge.model.json import Json


def value_of(arguments: Sequence[str], *flags: str) -> str | None:
    """The last value that the user gave one of these flags."""
    places = _places(arguments, flags)
    if not places:
        return None
    index, prefix = places[-1]
    return arguments[index].removeprefix(prefix)


def with_value(arguments: Sequence[str], value: str, *flags: str) -> list[str]:
    """The arguments, with this value wherever one of these flags has one."""
    changed = list(arguments)
    for index, prefix in _places(arguments, flags):
        changed[index] = f"{prefix}{value}"
    return changed


def _places(arguments: Sequence[str], flags: Sequence[str]) -> list[tuple[int, str]]:
    """The index of each argument that holds a value of these flags, and what comes before the value in it."""
    places = []
    for index, argument in enumerate(arguments):
        if argument == "--":
            break
        name, joined, _ = argument.partition("=")
        if name in flags and joined:
            places.append((index, f"{name}="))
        elif name in flags and index + 1 < len(arguments):
            places.append((index + 1, ""))
    return places


def read_settings(parse: Callable[[str], Json], source: str | Path) -> Json:
    """A client's settings, from a file or given inline. What is wrong with them is for the client to report."""
    is_inline = str(source).lstrip().startswith("{")
    try:
        text = str(source) if is_inline else Path(source).read_text(encoding="utf-8")
        return {**parse(text)}
    except (OSError, ValueError, TypeError):
        return {}


def table(settings: Json, name: str) -> Json:
    """A table in the settings, or an empty one if there is something else under that name."""
    found = settings.get(name)
    return found if isinstance(found, dict) else {}
