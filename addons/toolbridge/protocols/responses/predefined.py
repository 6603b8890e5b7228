"""Tools that OpenAI defines and the client runs: their declarations, their calls and their results.

OpenAI's models know them from training, so they come with no schema, and each has item types of its own. For any other
model such a tool is a function, whose arguments are the call's `operation`, `action` or `actions`.
"""

from toolbridge.model.json import Json, as_object, as_text, dumps, maybe, objects, present
from toolbridge.model.parts import Media, Part, Text
from toolbridge.model.tools import Kind, ToolName
from toolbridge.protocols.base.schemas import integer, list_of, one_of, record, string

_KINDS: dict[object, Kind] = {
    "apply_patch": "apply_patch",
    "shell": "shell",
    "local_shell": "local_shell",
    "computer": "computer",
    "computer_use": "computer",
    "computer_use_preview": "computer",
}

_TIMEOUT = integer("Give up after this many milliseconds.")
_PATCH = record(
    "type path",
    type=one_of("create_file update_file delete_file"),
    path=string("The file."),
    diff=string(
        "For create_file: every line of the file, each beginning with +. For update_file: hunks, each beginning with a "
        "line @@. In a hunk, a line that stays begins with a space, one that goes with -, and a new one with +. Give "
        "about three lines that stay around each change, and no line numbers or file headers."
    ),
)
_SHELL = record(
    "commands",
    commands=list_of("string", "The command lines, which run in order."),
    timeout_ms=_TIMEOUT,
    max_output_length=integer("The most characters of output to return."),
)
_LOCAL_SHELL = record(
    "command",
    command=list_of("string", 'The program and its arguments, as in ["bash", "-c", "ls"].'),
    env={"type": "object", "additionalProperties": {"type": "string"}, "description": "Variables to set."},
    working_directory=string("The folder to run it in."),
    timeout_ms=_TIMEOUT,
)
_POSITION = {"x": integer("Pixels from the left."), "y": integer("Pixels from the top.")}
_ACTION = record(
    "type",
    type=one_of("screenshot click double_click move drag scroll type keypress wait"),
    **_POSITION,
    button=one_of("left right wheel back forward"),
    path=list_of(record("x y", **_POSITION), "For drag: the positions to pass through."),
    scroll_x=integer("For scroll: pixels to the right."),
    scroll_y=integer("For scroll: pixels down."),
    text=string("For type: the text."),
    keys=list_of("string", 'For keypress: the keys to press together, as in ["CTRL", "S"].'),
)
_COMPUTER = (
    "Use a computer's mouse and keyboard. The result is a screenshot. click, double_click, move and scroll need `x` "
    "and `y`. click also needs `button`, and scroll both `scroll_x` and `scroll_y`."
)


def kind_of(declared: Json) -> Kind | None:
    """The kind that a tool or a `tool_choice` names, if it is one of these."""
    if runs_in_container(declared):
        return None
    return _KINDS.get(maybe(declared, "type", str))


def runs_in_container(tool_or_call: Json) -> bool:
    """Whether a shell is OpenAI's own, and so a hosted tool."""
    environment = tool_or_call.get("environment")
    return isinstance(environment, dict) and environment.get("type") not in (None, "local")


def name_of(kind: Kind) -> ToolName:
    return ToolName(kind, kind=kind)


def define(kind: Kind, tool: Json) -> tuple[str, Json]:
    """The description and the schema that another model gets."""
    match kind:
        case "apply_patch":
            return "Create, change or delete one file.", _PATCH
        case "shell":
            return _shell_description(tool), _SHELL
        case "local_shell":
            return "Run a program on the user's computer.", _LOCAL_SHELL
    if tool["type"] == "computer":
        return _COMPUTER, record("actions", actions=list_of(_ACTION, "The actions, which run in order."))
    width, height = maybe(tool, "display_width", int), maybe(tool, "display_height", int)
    screen = f"The screen is {width} pixels wide and {height} high, and shows: {tool.get('environment')}."
    return f"{_COMPUTER} {screen}", record("action", action=_ACTION)


def _shell_description(tool: Json) -> str:
    lines = ["Run shell commands on the user's computer."]
    skills = objects(maybe(tool, "environment", dict) or {}, "skills")
    if skills:
        lines.append("These skills are installed. To use one, first read the SKILL.md in its folder.")
    lines += [f"- {skill.get('name')}, in {skill.get('path')}: {skill.get('description')}" for skill in skills]
    return "\n".join(lines)


def read_arguments(kind: Kind, call: Json) -> str:
    if kind == "computer":
        arguments = present(action=call.get("action"), actions=call.get("actions"))
    else:
        arguments = present(**maybe(call, "operation" if kind == "apply_patch" else "action", dict) or {})
    if kind == "local_shell":
        arguments.pop("type", None)
    return dumps(arguments).decode()


def write_arguments(kind: Kind, arguments: str) -> Json:
    """The fields of a call's item. Those that the SDKs require are always there."""
    given = as_object(arguments) or {}
    match kind:
        case "apply_patch":
            return {"operation": {"type": "update_file", "path": "", "diff": ""} | given}
        case "shell":
            return {"action": {"commands": [], "timeout_ms": None, "max_output_length": None} | given}
        case "local_shell":
            return {"action": {"command": [], "env": {}} | given | {"type": "exec"}}
    return present(action=given.get("action"), actions=given.get("actions"), pending_safety_checks=[])


def read_output(kind: Kind, item: Json) -> list[Part]:
    output = item.get("output")
    if kind == "shell" and isinstance(output, list):
        return [Text(_command_output(each)) for each in objects(item, "output")]
    if kind == "computer" and isinstance(output, dict):
        url = maybe(output, "image_url", str)
        return [Media("image", url) if url else Text("[The screenshot is stored at OpenAI, and cannot be shown.]")]
    return [Text(as_text(output) or as_text(item.get("status")))]


def _command_output(output: Json) -> str:
    outcome = maybe(output, "outcome", dict) or {}
    ending = "[Timed out]" if outcome.get("type") == "timeout" else f"[Exit code {outcome.get('exit_code')}]"
    errors = as_text(output.get("stderr"))
    return "\n".join(filter(None, [as_text(output.get("stdout")), errors and f"[Standard error]\n{errors}", ending]))
