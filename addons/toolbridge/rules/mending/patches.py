"""The input of Codex's `apply_patch`, which models wrap as they would for a shell."""

import re
from typing import Any

TOOL = "apply_patch"
_BEGIN = "*** Begin Patch"
_WRAPPERS = (
    re.compile(r"apply_patch\s*<<\s*['\"]?(?P<word>\w+)['\"]?\n(?P<patch>.*\n)(?P=word)", re.DOTALL),
    re.compile(r"```\w*\n(?P<patch>.*\n)```", re.DOTALL),
)
# Every line of a file's content begins with a space, `+` or `-`, so a line like this can only be the patch's own.
_STARRED_HEADING = re.compile(r"^(\*\*\* .*\S) \*\*\*(?=\r?$)", re.MULTILINE)


def bare_patch(given: Any) -> str | None:
    """The one patch that some arguments hold, without what is around it. None if they hold anything else as well."""
    if isinstance(given, dict) and len(given) == 1:
        [given] = given.values()
    match given:
        case str(text) | [str(text)] | ["apply_patch", str(text)] | ["bash" | "sh", "-c" | "-lc", str(text)]:
            patch = _unwrapped(text)
        case _:
            return None
    if patch.lstrip().startswith(f"{_BEGIN} ***") or patch.rstrip().endswith("*** End Patch ***"):
        patch = _STARRED_HEADING.sub(r"\1", patch)
    return patch if patch.lstrip().startswith(_BEGIN) else None


def _unwrapped(text: str) -> str:
    for wrapper in _WRAPPERS:
        wrapped = wrapper.fullmatch(text.strip())
        if wrapped:
            return wrapped["patch"]
    return text
