"""`/alpha/search`, which Codex's newer models call from inside `exec` in place of hosted search."""

import re

from toolbridge.model.json import Json, maybe, need, objects, strings, without
from toolbridge.model.request import Request
from toolbridge.model.search_commands import Click, Find, OpenPage, PageCommand, Query, SearchCommands
from toolbridge.model.tools import WebSearch
from toolbridge.protocols.responses import search
from toolbridge.protocols.responses.traits import TRAITS

_SERVED = ("search_query", "open", "find", "click", "response_length")
_RESULT_HEADING = re.compile(r"\((https?://[^\s(]+)\)\n\ue200cite")  # "TITLE (URL)", above the result's reference


def read_commands(body: Json) -> SearchCommands:
    commands = need(body, "commands", dict)
    return SearchCommands(
        _restrictions(maybe(body, "settings", dict) or {}),
        [_query(query) for query in objects(commands, "search_query")],
        _on_pages(commands),
        [name for name, given in commands.items() if given and name not in _SERVED],
        maybe(body, "max_output_tokens", int),
    )


def _restrictions(settings: Json) -> WebSearch:
    """Read the settings as a hosted search tool, whose fields they are."""
    tool = without(settings, "image_settings")
    is_live = settings.get("external_web_access") in (None, True, "live")
    return search.read_tool(tool | {"type": "web_search", "external_web_access": is_live}, Request(TRAITS, ""))


def _query(query: Json) -> Query:
    return Query(need(query, "q", str), strings(query, "domains"), maybe(query, "recency", int))


def _on_pages(commands: Json) -> list[PageCommand]:
    """Read the commands on pages. The bridge hands out no references, so each `ref_id` is taken for a URL."""
    return [
        *(OpenPage(need(each, "ref_id", str), maybe(each, "lineno", int) or 0) for each in objects(commands, "open")),
        *(Find(need(each, "ref_id", str), need(each, "pattern", str)) for each in objects(commands, "find")),
        *(Click(need(each, "ref_id", str), need(each, "id", int)) for each in objects(commands, "click")),
    ]


def read_pages(reply: Json) -> list[str]:
    listed = [maybe(result, "url", str) or "" for result in objects(reply, "results")]
    return listed + _RESULT_HEADING.findall(maybe(reply, "output", str) or "")
