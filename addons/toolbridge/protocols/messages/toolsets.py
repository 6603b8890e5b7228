"""Anthropic's toolsets: one entry in `tools` that stands for a family of tools, all of which the client runs.

For another model each member is a function in the family's namespace. A call names that family in `toolset_name`.
"""

from toolbridge.model.json import Json, maybe
from toolbridge.model.tools import Namespace, Tool, ToolName
from toolbridge.protocols.base.schemas import integer, list_of, one_of, record, string
from toolbridge.protocols.messages.predefined import DIRECTION, POINT, REGION, Definition

_KEYS = string("Keys joined by +, as in ctrl+s.")
_HELD = string("Keys to hold meanwhile, as in ctrl+shift.")
_SECONDS = integer("The seconds.")
_STEPS = integer("The steps of the wheel.")
_REPEAT = integer("How many times.")
_CLICKS = {
    "left_click": "Click the left button.",
    "right_click": "Click the right button.",
    "middle_click": "Click the middle button.",
    "double_click": "Click twice.",
    "triple_click": "Click three times.",
}

_COMPUTER: dict[str, Definition] = {
    "screenshot": ("See the screen.", record()),
    "zoom": ("See a part of the screen, enlarged.", record("region", region=REGION)),
    "cursor_position": ("Find where the pointer is.", record()),
    "mouse_move": ("Move the pointer.", record("coordinate", coordinate=POINT)),
    **{name: (what, record(coordinate=POINT, text=_HELD)) for name, what in _CLICKS.items()},
    "left_click_drag": (
        "Drag from one position to another.",
        record("start_coordinate coordinate", start_coordinate=POINT, coordinate=POINT, text=_HELD),
    ),
    "left_mouse_down": ("Press the left button, and keep it down.", record()),
    "left_mouse_up": ("Let go of the left button.", record()),
    "scroll": (
        "Turn the wheel.",
        record(
            "scroll_direction scroll_amount",
            scroll_direction=DIRECTION,
            scroll_amount=_STEPS,
            coordinate=POINT,
            text=_HELD,
        ),
    ),
    "type": ("Type text.", record("text", text=string("The text."))),
    "key": ("Press keys.", record("text", text=_KEYS, repeat=_REPEAT)),
    "hold_key": ("Hold keys down for a time.", record("text duration", text=_KEYS, duration=_SECONDS)),
    "wait": ("Do nothing for a time.", record("duration", duration=_SECONDS)),
}

_TAB = string("The tab's id.")
_X, _Y = integer("Pixels from the left."), integer("Pixels from the top.")
_REF = string("An element's reference, from read_page or find.")
_POSITION = record("type x y", type=one_of("coordinate"), x=_X, y=_Y)
_ELEMENT = record("type ref", type=one_of("ref"), ref=_REF)
_EITHER = record("type", type=one_of("coordinate ref"), x=_X, y=_Y, ref=_REF)


def _in_tab(required: str = "", /, **properties: Json) -> Json:
    return record(required, **properties, tab_id=string("The tab's id. Leave it out for the active tab."))


_BROWSER: dict[str, Definition] = {
    "navigate": ("Open an address.", _in_tab("url", url=string("The address."))),
    "list_tabs": ("List the open tabs.", record()),
    "new_tab": ("Open a tab.", record()),
    "switch_tab": ("Make a tab the active one.", record("tab_id", tab_id=_TAB)),
    "close_tab": ("Close a tab.", record("tab_id", tab_id=_TAB)),
    "screenshot": ("See the page.", _in_tab()),
    "zoom": ("See a part of the page, enlarged.", _in_tab("region", region=REGION)),
    "get_page_text": ("Read the page's text.", _in_tab()),
    "read_page": (
        "List the page's elements, with their references.",
        _in_tab(filter=one_of("all interactive"), depth=integer("How many levels."), ref=_REF),
    ),
    "find": ("Find elements by a description.", _in_tab("query", query=string("What to look for."))),
    "read_console": ("Read the page's console.", _in_tab()),
    "read_network": ("List the page's network requests.", _in_tab()),
    "javascript_exec": ("Run JavaScript in the page.", _in_tab("text", text=string("The code."))),
    **{name: (what, _in_tab("target", target=_EITHER, modifiers=_HELD)) for name, what in _CLICKS.items()},
    "hover": ("Rest the pointer on something.", _in_tab("target", target=_EITHER)),
    "mouse_move": ("Move the pointer.", _in_tab("target", target=_POSITION)),
    "left_mouse_down": ("Press the left button, and keep it down.", _in_tab("target", target=_POSITION)),
    "left_mouse_up": ("Let go of the left button.", _in_tab("target", target=_POSITION)),
    "left_click_drag": (
        "Drag from one position to another.",
        _in_tab("from target", **{"from": _POSITION}, target=_POSITION),
    ),
    "scroll": (
        "Turn the wheel.",
        _in_tab("target scroll_direction", target=_POSITION, scroll_direction=DIRECTION, scroll_amount=_STEPS),
    ),
    "scroll_to": ("Bring an element into view.", _in_tab("target", target=_ELEMENT)),
    "form_input": (
        "Set a form field.",
        _in_tab(
            "target value",
            target=_ELEMENT,
            value={"anyOf": [{"type": "string"}, {"type": "number"}, {"type": "boolean"}]},
        ),
    ),
    "file_upload": (
        "Put files in a file field.",
        _in_tab(
            "target",
            target=_ELEMENT,
            paths=list_of("string", "The files' paths."),
            document_ids=list_of("string", "The documents' ids."),
        ),
    ),
    "type": ("Type text.", _in_tab("text", text=string("The text."))),
    "key": ("Press keys.", _in_tab("text", text=_KEYS, repeat=_REPEAT)),
    "hold_key": ("Hold keys down for a time.", _in_tab("text duration", text=_KEYS, duration=_SECONDS)),
    "wait": ("Do nothing for a time.", _in_tab("duration", duration=_SECONDS)),
}

# Only known versions, since a new one may turn other members off by default.
_TOOLSETS = {
    "computer_toolset_20260801": ("computer", "These tools use a computer's screen, mouse and keyboard.", _COMPUTER),
    "browser_toolset_20260801": ("browser", "These tools use a web browser.", _BROWSER),
}
_OFF_BY_DEFAULT = ("read_console", "read_network", "javascript_exec", "file_upload")


def members(tool_type: str, toolset: Json) -> list[Tool]:
    """The members that a toolset enables. Any other type of tool has none."""
    if tool_type not in _TOOLSETS:
        return []
    family, purpose, definitions = _TOOLSETS[tool_type]
    group = Namespace(family, purpose)
    configs = maybe(toolset, "configs", dict) or {}
    tools = []
    for name, (description, schema) in definitions.items():
        config = maybe(configs, name, dict) or {}
        is_enabled = maybe(config, "enabled", bool)
        if is_enabled is None:
            is_enabled = name not in _OFF_BY_DEFAULT
        if is_enabled:
            tools.append(Tool(ToolName(name, family), description, schema, group=group))
    return tools
