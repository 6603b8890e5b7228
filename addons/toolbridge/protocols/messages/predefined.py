"""Tools that Anthropic defines and the client runs. Claude knows them from training, so they come with no schema.

Any other model needs a description and a schema. The arguments of memory are those that the SDK's runner reads. The
others are from Anthropic's guides to these tools, and from `computer-use-demo` in anthropics/claude-quickstarts.
"""

from toolbridge.model.json import Json, maybe
from toolbridge.protocols.base.schemas import integer, list_of, one_of, record, string

type Definition = tuple[str, Json]  # a description and a schema

POINT = list_of("integer", "A position as [x, y], in pixels from the top left corner.")
REGION = list_of("integer", "A rectangle as [left, top, right, bottom], in pixels.")
DIRECTION = one_of("up down left right")

_FILE_ARGUMENTS = {
    "path": string("The absolute path of the file or folder."),
    "view_range": list_of("integer", "For view: the first and last line, from 1. A last line of -1 is the end."),
    "file_text": string("For create: the file's whole content."),
    "old_str": string("For str_replace: the text to replace. It must occur exactly once."),
    "new_str": string("For str_replace: the text to put in its place."),
    "insert_line": integer("For insert: the line after which the text goes. 0 is the beginning."),
}
_INSERT_TEXT = string("For insert: the text.")
_FIRST_ACTIONS = (
    "screenshot cursor_position key type mouse_move left_click right_click middle_click double_click left_click_drag"
)
_LATER_ACTIONS = "triple_click left_mouse_down left_mouse_up scroll hold_key wait"


def define(tool_type: str, tool: Json) -> Definition | None:
    """What another model is told of a tool, or None if it is not one of these. A new version reads as the last."""
    family, _, version = tool_type.rpartition("_")
    match family:
        case "bash":
            return _bash()
        case "text_editor":
            return _text_editor(version)
        case "memory":
            return _memory()
        case "computer":
            return _computer(version, tool)
        case "wait":
            return _wait(tool)
    return None


def _bash() -> Definition:
    description = "Run a command in a bash shell. The shell lives on between calls, with its folder and its variables."
    restart = {"type": "boolean", "description": "True to start a fresh shell, in place of running a command."}
    return description, record(command=string("The command to run."), restart=restart)


def _text_editor(version: str) -> Definition:
    description = "View a file or a folder, create a file, or edit one by replacing or inserting text."
    commands = "view create str_replace insert"
    if version < "20250429":
        commands += " undo_edit"
    schema = record("command path", command=one_of(commands), **_FILE_ARGUMENTS)
    if version < "20250728":
        schema["properties"]["new_str"] = string("For str_replace: the new text. For insert: the text to insert.")
    else:
        schema["properties"]["insert_text"] = _INSERT_TEXT
    return description, schema


def _memory() -> Definition:
    description = (
        "Your notes, which outlive this conversation. They are files under /memories. View that folder before you "
        "begin a task, and write down what you will need later. Every command but rename needs `path`."
    )
    return description, record(
        "command",
        command=one_of("view create str_replace insert delete rename"),
        **_FILE_ARGUMENTS,
        insert_text=_INSERT_TEXT,
        old_path=string("For rename: the present path."),
        new_path=string("For rename: the new path."),
    )


def _computer(version: str, tool: Json) -> Definition:
    width, height = maybe(tool, "display_width_px", int), maybe(tool, "display_height_px", int)
    description = (
        f"Use a computer's mouse and keyboard. Its screen is {width} pixels wide and {height} high. "
        "Take a screenshot to see where things are."
    )
    actions = _FIRST_ACTIONS
    text = string("For type: the text. For key and hold_key: keys as xdotool names them, such as Return or ctrl+s.")
    arguments = {"coordinate": POINT, "text": text}
    if version < "20250124":
        description += " Only mouse_move and left_click_drag take `coordinate`. A click acts where the pointer is."
    else:
        description += " left_click_drag goes from `start_coordinate` to `coordinate`."
        actions += f" {_LATER_ACTIONS}"
        arguments["start_coordinate"] = POINT
        arguments["scroll_direction"] = DIRECTION
        arguments["scroll_amount"] = integer("The steps of the wheel.")
        arguments["duration"] = {"type": "number", "description": "For wait and hold_key: the seconds."}
    if tool.get("enable_zoom"):
        actions += " zoom"
        arguments["region"] = REGION
    return description, record("action", action=one_of(actions), **arguments)


def _wait(tool: Json) -> Definition:
    description = "Wait until a tool call that is still running has a result. Use it when you have nothing else to do."
    longest = maybe(tool, "max_wait_seconds", int)
    if longest:
        description += f" One wait lasts at most {longest} seconds."
    return description, record(timeout_seconds=integer("Stop waiting after this many seconds."))
