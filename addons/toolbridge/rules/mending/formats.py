"""The forms in which open-weight models write calls, which arrive as text from a server that fails to parse them.

The sources are the chat templates in llama.cpp's `models/templates`, unless another is named. Patterns are kept as
text, so that they are compiled only if a model ever writes a call this way.
"""

from dataclasses import dataclass
from enum import Enum, auto


class Body(Enum):
    """What follows the head of a call."""

    ARGUMENTS = auto()  # a JSON object
    NAMED = auto()  # a JSON object with the name and the arguments, or a list of such objects
    NAMED_LINES = auto()  # the same, one after another
    PYTHON = auto()  # `(key=value, ...)`
    ELEMENTS = auto()  # an element for each argument, and for each item and field inside one


@dataclass(frozen=True, slots=True)
class Parameters:
    """A body in which each argument is raw text between two tags."""

    opening: str  # its group `key` is the argument's name. If its group `json` matches, the value is JSON.
    closing: str
    end: str  # what follows the last argument
    is_padded: bool = False  # a line break on each side of a value belongs to the tags


@dataclass(frozen=True, slots=True)
class Format:
    """One way to write a call. Tags around a group of calls are an optional part of `head` and `tail`."""

    openers: tuple[str, ...]  # a first call begins with one of these
    head: str  # its group `name` is the tool's name, unless the body holds that
    body: Body | Parameters
    tail: str = ""  # it may be missing, as servers remove the token that ends a reply
    is_bare: bool = False  # it has no markup, so it counts only where it begins the text and fits the tool's schema


_NAME = r"(?P<name>[\w.:/-]+)"
_KEY = r'(?P<key>[^<>"\n]+)'
_CALL_IN_JSON = (
    r'(?=(?:\[\s*)?\{\s*(?:"type":\s*"function",\s*)?"name"\s*:\s*"[^"]+"\s*,\s*"(?:parameters|arguments)"\s*:)'
)
_LLAMA_END = r"<\|eo[mt](?:_id)?\|>"
_BAR = "\N{FULLWIDTH VERTICAL LINE}"
_DSML = f"{_BAR}DSML{_BAR} ?"
_DSML_CALLS = f"{_DSML}(?:function_|tool_)?calls>"
_DEEPSEEK_CALL = rf"(?:<{_BAR}tool▁calls▁begin{_BAR}>\s*)?<{_BAR}tool▁call▁begin{_BAR}>\s*"
_DEEPSEEK_STOP = f"(?:<{_BAR}end▁of▁sentence{_BAR}>)?"
_DEEPSEEK_END = rf"<{_BAR}tool▁call▁end{_BAR}>(?:\s*<{_BAR}tool▁calls▁end{_BAR}>)?{_DEEPSEEK_STOP}"
_DEEPSEEK_OPENERS = (f"<{_BAR}tool▁calls▁begin{_BAR}>", f"<{_BAR}tool▁call▁begin{_BAR}>")
_KIMI_3_CALL = (
    r"(?:<\|close\|>response<\|sep\|>)?(?:<\|open\|>tools<\|sep\|>)?"
    rf'<\|open\|>call tool="{_NAME}"(?: index="\d+")?<\|sep\|>'
)
_HARMONY_CHANNEL = r"<\|channel\|>(?:commentary|analysis)"
_HARMONY_CALL = (
    rf"(?:<\|start\|>assistant)?(?:{_HARMONY_CHANNEL})?\s*to={_NAME}\s*(?:{_HARMONY_CHANNEL})?"
    r"\s*(?:<\|constrain\|>)?\s*(?:json)?\s*<\|message\|>"
)
# A tag that ends one call, in any of the formats that have one.
END_OF_CALL = rf"</(?:{_DSML})?(?:tool_call|function|invoke)>|<\|tool_call_end\|>|<\|call\|>|{_DEEPSEEK_END}"
MINIMAX_TAG = r"\]<\]minimax\[>\[<"

# The first format whose head matches is the one that is read.
FORMATS = (
    # Hermes, Qwen 2.5 and Qwen 3: Qwen-Qwen3-0.6B.jinja.
    Format(("<tool_call>",), r"<tool_call>\s*(?=[{\[])", Body.NAMED, "</tool_call>"),
    # MiniMax M1: MiniMax-M1.jinja
    Format(("<tool_calls>",), r"<tool_calls>\s*(?=[{\[])", Body.NAMED_LINES, "</tool_calls>"),
    # Llama 3.1's custom tools, as in meetkai-functionary-medium-v3.1.jinja
    Format(
        ("<function=",),
        rf"(?:<tool_call>\s*)?<function={_NAME}>\s*(?=\{{)",
        Body.ARGUMENTS,
        r"</function>(?:\s*</tool_call>)?",
    ),
    # Qwen's XML: Qwen3-Coder.jinja
    Format(
        ("<tool_call>", "<function="),
        rf"(?:<tool_call>\s*)?<function={_NAME}>",
        Parameters(rf"<parameter={_KEY}>", "</parameter>", "</function>", is_padded=True),
        "</tool_call>",
    ),
    # GLM: GLM-4.6.jinja. Later models leave out the line breaks.
    Format(
        ("<tool_call>",),
        rf"<tool_call>\s*{_NAME}\s*(?=<arg_key>|</tool_call>)",
        Parameters(rf"<arg_key>{_KEY}</arg_key>\s*<arg_value>", "</arg_value>", "</tool_call>"),
    ),
    # DeepSeek V3 and R1: deepseek-ai-DeepSeek-R1-Distill-Qwen-32B.jinja
    Format(
        _DEEPSEEK_OPENERS,
        rf"{_DEEPSEEK_CALL}function<{_BAR}tool▁sep{_BAR}>{_NAME}\s*```json",
        Body.ARGUMENTS,
        rf"```(?:\s*{_DEEPSEEK_END})?",
    ),
    # DeepSeek V3.1: deepseek-ai-DeepSeek-V3.1.jinja
    Format(_DEEPSEEK_OPENERS, rf"{_DEEPSEEK_CALL}{_NAME}<{_BAR}tool▁sep{_BAR}>", Body.ARGUMENTS, _DEEPSEEK_END),
    # DeepSeek V3.2 and V4: deepseek-ai-DeepSeek-V3.2.jinja. deepseek-ai-DeepSeek-V4.1-Flash.jinja has a space in tags.
    Format(
        (f"<{_BAR}DSML{_BAR}",),
        rf'(?:<{_DSML_CALLS}\s*)?<{_DSML}invoke name="{_NAME}">',
        Parameters(
            rf'<{_DSML}parameter name="{_KEY}"(?: string="(?:true|(?P<json>false))")?>',
            f"</{_DSML}parameter>",
            f"</{_DSML}invoke>",
        ),
        f"</{_DSML_CALLS}{_DEEPSEEK_STOP}",
    ),
    # Kimi K2: Kimi-K2-Thinking.jinja. The name is written as a call's id, `functions.NAME:0`.
    Format(
        ("<|tool_calls_section_begin|>", "<|tool_call_begin|>"),
        rf"(?:<\|tool_calls_section_begin\|>\s*)?<\|tool_call_begin\|>\s*{_NAME}\s*<\|tool_call_argument_begin\|>",
        Body.ARGUMENTS,
        r"<\|tool_call_end\|>(?:\s*<\|tool_calls_section_end\|>)?",
    ),
    # Kimi K3: Kimi-K3.jinja
    Format(
        ("<|close|>response<|sep|>", "<|open|>tools<|sep|>"),
        _KIMI_3_CALL,
        Parameters(
            rf'<\|open\|>argument key="{_KEY}" type="(?:string|(?P<json>\w+))"<\|sep\|>',
            r"<\|close\|>argument<\|sep\|>",
            r"<\|close\|>call<\|sep\|>",
        ),
        r"<\|close\|>tools<\|sep\|>(?:<\|close\|>message<\|sep\|>)?",
    ),
    # MiniMax M2: MiniMax-M2.jinja
    Format(
        ("<minimax:tool_call>", '<invoke name="'),
        rf'(?:<minimax:tool_call>\s*)?<invoke name="{_NAME}">',
        Parameters(rf'<parameter name="{_KEY}">', "</parameter>", "</invoke>"),
        "</minimax:tool_call>",
    ),
    # MiniMax M3: MiniMax-M3.jinja
    Format(
        ("]<]minimax[>[",),
        rf'(?:{MINIMAX_TAG}tool_call>\s*)?{MINIMAX_TAG}invoke name="{_NAME}">',
        Body.ELEMENTS,
        f"{MINIMAX_TAG}/tool_call>",
    ),
    # Mistral's earlier models: mistralai-Mistral-Nemo-Instruct-2407.jinja
    Format(("[TOOL_CALLS]",), r"\[TOOL_CALLS\]\s*(?=[{\[])", Body.NAMED),
    # Mistral: Mistral-Small-3.2-24B-Instruct-2506.jinja. Servers may remove the id, and `[ARGS]` too.
    Format(("[TOOL_CALLS]",), rf"\[TOOL_CALLS\]\s*{_NAME}(?:\[CALL_ID\]\w+)?(?:\[ARGS\])?", Body.ARGUMENTS),
    # Llama 3: meta-llama-Llama-3.1-8B-Instruct.jinja. Calls may have `;` between them.
    Format(("<|python_tag|>",), r"<\|python_tag\|>\s*(?=\{)", Body.NAMED, f";|{_LLAMA_END}"),
    Format(("{", "[{"), _CALL_IN_JSON, Body.NAMED, f";|{_LLAMA_END}", is_bare=True),
    # Llama 3.2 and 4: vLLM's `llama4_pythonic` parser. Without markup, `[` opens a call only before a tool's name.
    Format(
        ("<|python_start|>",),
        rf"<\|python_start\|>\s*\[{_NAME}(?=\()",
        Body.PYTHON,
        rf"<\|python_end\|>(?:{_LLAMA_END})?",
    ),
    Format((), rf"\[{_NAME}(?=\()", Body.PYTHON, is_bare=True),
    # gpt-oss: openai-gpt-oss-120b.jinja. The model itself names the channel first.
    Format(
        ("<|start|>assistant", "<|channel|>commentary", "<|channel|>analysis to="),
        _HARMONY_CALL,
        Body.ARGUMENTS,
        r"<\|call\|>",
    ),
    Format(("to=functions.",), _HARMONY_CALL, Body.ARGUMENTS, r"<\|call\|>", is_bare=True),
)
