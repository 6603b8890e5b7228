"""The same two calls, as each family of models writes them."""

BAR = "\N{FULLWIDTH VERTICAL LINE}"
RUN = {
    "type": "object",
    "properties": {
        "command": {"type": "string"},
        "timeout": {"type": "integer"},
        "wait": {"type": "number"},
        "quiet": {"type": "boolean"},
        "paths": {"type": "array", "items": {"type": "string"}},
        "label": {"type": ["string", "integer"]},
    },
    "required": ["command"],
    "additionalProperties": False,
}
TOOLS = {"run": RUN, "ls": {"type": "object", "properties": {}}}
CALLS = [("run", {"command": "42", "timeout": 5, "paths": ["a", "b"]}), ("ls", {})]

ARGUMENTS = '{"command": "42", "timeout": 5, "paths": ["a", "b"]}'
HERMES = f'<tool_call>\n{{"name": "run", "arguments": {ARGUMENTS}}}\n</tool_call>'
_LIST = f'[{{"name": "run", "arguments": {ARGUMENTS}}}, {{"name": "ls", "arguments": {{}}}}]'
_LINES = f'{{"name": "run", "arguments": {ARGUMENTS}}}\n{{"name": "ls", "arguments": {{}}}}'
_PYTHON = "[run(command='42', timeout=5, paths=['a', \"b\"]), ls()]"
_VALUES = {"command": "42", "timeout": "5", "paths": '["a", "b"]'}


def _each(template):
    kinds = {"command": "string", "timeout": "number", "paths": "array"}
    return "".join(
        template.format(key=key, value=value, kind=kinds[key], is_string=str(key == "command").lower())
        for key, value in _VALUES.items()
    )


def _dsml(space, group):
    parameters = _each('<@parameter name="{key}" string="{is_string}">{value}</@parameter>\n')
    calls = f'<@invoke name="run">\n{parameters}</@invoke>\n<@invoke name="ls">\n</@invoke>'
    return f"<@{group}>\n{calls}\n</@{group}>".replace("@", f"{BAR}DSML{BAR}{space}")


def _deepseek(template):
    calls = [template.format(name=name, arguments=text) for name, text in [("run", ARGUMENTS), ("ls", "{}")]]
    inner = "\n".join(f"<|tool▁call▁begin|>{call}<|tool▁call▁end|>" for call in calls)
    return f"<|tool▁calls▁begin|>{inner}<|tool▁calls▁end|>".replace("|", BAR)


MARKED = {
    "Hermes": f'{HERMES}\n<tool_call>\n{{"arguments": {{}}, "name": "ls"}}\n</tool_call>',
    "Hermes, with its last tag removed": f'{HERMES}\n<tool_call>{{"name": "ls", "arguments": "{{}}"}}',
    "Qwen's XML": "<tool_call>\n<function=run>\n"
    + _each("<parameter={key}>\n{value}\n</parameter>\n")
    + "</function>\n</tool_call>\n<function=ls></function>",
    "GLM": "<tool_call>run\n"
    + _each("<arg_key>{key}</arg_key>\n<arg_value>{value}</arg_value>\n")
    + "</tool_call>\n<tool_call>ls</tool_call>",
    "DeepSeek V3": _deepseek("function<|tool▁sep|>{name}\n```json\n{arguments}\n```"),
    "DeepSeek V3.1": _deepseek("{name}<|tool▁sep|>{arguments}"),
    "DeepSeek V3.2": _dsml("", "function_calls"),
    "DeepSeek V4.1": _dsml(" ", "calls"),
    "Kimi K2": "<|tool_calls_section_begin|><|tool_call_begin|>functions.run:0<|tool_call_argument_begin|>"
    f"{ARGUMENTS}<|tool_call_end|><|tool_call_begin|>functions.ls:1<|tool_call_argument_begin|>{{}}<|tool_call_end|>"
    "<|tool_calls_section_end|>",
    "Kimi K3": '<|open|>tools<|sep|><|open|>call tool="run" index="1"<|sep|>'
    + _each('<|open|>argument key="{key}" type="{kind}"<|sep|>{value}<|close|>argument<|sep|>')
    + '<|close|>call<|sep|><|open|>call tool="ls" index="2"<|sep|><|close|>call<|sep|><|close|>tools<|sep|>',
    "MiniMax M2": '<minimax:tool_call>\n<invoke name="run">\n'
    + _each('<parameter name="{key}">{value}</parameter>\n')
    + '</invoke>\n<invoke name="ls">\n</invoke>\n</minimax:tool_call>',
    "MiniMax M3": (
        '<tool_call>\n<invoke name="run"><command>42</command><timeout>5</timeout>'
        '<paths><item>a</item><item>b</item></paths></invoke>\n<invoke name="ls"></invoke>\n</tool_call>'
    ).replace("<", "]<]minimax[>[<"),
    "MiniMax M1": f"<tool_calls>\n{_LINES}\n</tool_calls>",
    "Mistral Nemo": f"[TOOL_CALLS]{_LIST}",
    "Mistral": f"[TOOL_CALLS]run[CALL_ID]a1b2c3d4e[ARGS]{ARGUMENTS}[TOOL_CALLS]ls[ARGS]{{}}",
    "Llama 3": f'<|python_tag|>{{"name": "run", "parameters": {ARGUMENTS}}}; {{"name": "ls", "parameters": {{}}}}',
    "Llama's custom tools": f"<function=run>{ARGUMENTS}</function><function=ls>{{}}</function>",
    "Llama 4": f"<|python_start|>{_PYTHON}<|python_end|>",
    "gpt-oss": f"<|channel|>commentary to=functions.run <|constrain|>json<|message|>{ARGUMENTS}<|call|>"
    "<|start|>assistant to=functions.ls<|channel|>commentary json<|message|>{}",
}
BARE = {"a list in JSON": _LIST, "a list in Python": _PYTHON}
WRITTEN = MARKED | BARE
